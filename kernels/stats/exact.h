/* The exact state of one output, and its one rounding. */
#ifndef CLR_KERNELS_STATS_EXACT_H
#define CLR_KERNELS_STATS_EXACT_H

#include "kernels/arith/bignum.h"

/* States merge by adding `count`, `sum` and `squares` and or-ing `specials`. While `specials` is
 * nonzero, `sum` and `squares` have no meaning. A complex output has a state per component. */
typedef struct {
    i64 count;
    unsigned specials; /* SPECIAL_ bits */
    clr_big sum;
    clr_big squares; /* zero unless a variance was asked for */
} clr_exact;

/* Adds a double's bits to the sum, and leaves the count. */
EXACT_FUNCTION void clr_exact_add(clr_exact *exact, u64 bits);

/* The bits of the sum, its root and the mean in a float `type`. The sum may also have an integer
 * type, in which it wraps. `notes` gains the bits 1 << NOTE_ that apply. */
EXACT_FUNCTION u64 clr_exact_sum(const clr_exact *exact, int type);
EXACT_FUNCTION u64 clr_exact_root(const clr_exact *exact, int type);
EXACT_FUNCTION u64 clr_exact_mean(const clr_exact *exact, int type, unsigned *notes);

/* The bits of the variance or, with `root`, the deviation over `components` adjacent states. `ddof`
 * is a finite double's bits. With no degrees of freedom left, the result is what NumPy gives: NaN
 * with `skip_nan`, else x / 0. */
EXACT_FUNCTION u64 clr_exact_var(const clr_exact *states, int components, u64 ddof, bool skip_nan,
                                 bool root, int type, unsigned *notes);

#if EXACT_IN_KERNEL
#include "kernels/stats/exact_formulas.h"
#endif

#endif

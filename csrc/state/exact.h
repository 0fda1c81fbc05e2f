/* Exact states on the host. */
#ifndef CLR_STATE_EXACT_H
#define CLR_STATE_EXACT_H

#include "kernels/arith/bignum.h"

/* States merge by adding `count`, `sum` and `squares` and or-ing `specials`. While `specials` is
 * nonzero, `sum` and `squares` have no meaning. A complex output has a state per component. */
typedef struct {
    i64 count;
    unsigned specials; /* SPECIAL_ bits */
    clr_big sum;       /* of the products, for a dot product */
    clr_big squares;   /* zero unless a variance was asked for */
} clr_exact;

/* Takes the states of a reduction in place of its results. `take` is called for each output that
 * has elements and each component, in any order, from several threads at once, and without Python's
 * GIL. If an output is computed over again, it is called again with the same state. `index` is the
 * output's position in C order times the components, plus the component. It returns false if it is
 * out of memory. */
typedef struct {
    bool (*take)(void *context, int64_t index, const clr_exact *state);
    void *context;
} clr_sink;

#endif

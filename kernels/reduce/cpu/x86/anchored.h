/* The short cuts to sums of squares and of float64 products, whose exponents spread too far, or
 * whose bits are too many, to cut into pieces.
 *
 * Each sum starts at an anchor so large that a step stays within a factor of 2 of the one before.
 * What the step has taken of a product is then known exactly (Sterbenz), and one fused operation
 * gives the rest. */
#ifndef CLR_KERNELS_REDUCE_CPU_X86_ANCHORED_H
#define CLR_KERNELS_REDUCE_CPU_X86_ANCHORED_H

#include "kernels/reduce/cpu/x86/watched.h"

/* The compiler drops what is not read. */
typedef struct {
    reals sum, rests;
    reals taken_sizes, rest_sizes; /* sums of magnitudes */
} anchored;

/* Of the products, or else of the squares of the elements less `centre`. */
INLINE void sum_anchored(anchored sums[CHAINS], stretch t, bool products, reals centre,
                         reals anchor) {
    const anchored start = {anchor, REALS(0), REALS(0), REALS(0)};
    UNROLL
    for (int k = 0; k < CHAINS; k++) sums[k] = start;
    for (i64 step = 0; step < t.steps; step++) {
        UNROLL
        for (int load = 0; load < STEP_LOADS; load++) {
            anchored *a = &sums[load % CHAINS];
            const reals x = widen(load_of(t, t.x, step, load)) - centre;
            const reals y = products ? widen(load_of(t, t.y, step, load)) : x;
            const reals before = a->sum, after = FUSED(x, y, before), taken = after - before;
            const reals rest = product_minus(x, y, taken);
            a->sum = after;
            a->rests += rest;
            a->taken_sizes += size_of(taken);
            a->rest_sizes += size_of(rest);
        }
    }
}

/* The terms of each of those sums. */
INLINE f64 chain_terms(stretch t) { return (f64)(t.steps * (STEP_LOADS / CHAINS)); }

#endif

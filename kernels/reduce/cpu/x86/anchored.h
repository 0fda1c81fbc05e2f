/* Sums of a stretch's squares or float64 products. Squares have exponents that spread too far to
 * cut into pieces, and float64 products too many bits.
 *
 * Each sum starts at an anchor: a number so large that each running sum is within a factor of 2 of
 * the one before. What an addition has taken of a product is then known exactly (Sterbenz), and one
 * fused operation gives the rest. */
#ifndef CLR_KERNELS_REDUCE_CPU_X86_ANCHORED_H
#define CLR_KERNELS_REDUCE_CPU_X86_ANCHORED_H

#include "kernels/reduce/cpu/stretch.h"

/* The compiler drops what is not read. */
typedef struct {
    reals sum, rests;
    reals taken_sizes, rest_sizes; /* sums of magnitudes */
} anchored_chain;

INLINE f64 chain_terms(stretch t) { return (f64)(t.steps * STEP_LOADS) / CHAINS; }

/* Sums the `products` of x and y, or else the squares of x less `centre`. */
INLINE void sum_anchored(anchored_chain chains[CHAINS], stretch t, bool products, reals centre,
                         reals anchor) {
    const anchored_chain start = {anchor, REALS(0), REALS(0), REALS(0)};
    UNROLL
    for (int k = 0; k < CHAINS; k++) chains[k] = start;
    for (i64 step = 0; step < t.steps; step++) {
        UNROLL
        for (int load = 0; load < STEP_LOADS; load++) {
            anchored_chain *chain = &chains[load % CHAINS];
            const reals x = widen(load_of(t, t.x, step, load)) - centre;
            const reals y = products ? widen(load_of(t, t.y, step, load)) : x;
            const reals before = chain->sum, after = FUSED(x, y, before), taken = after - before;
            const reals rest = product_minus(x, y, taken);
            chain->sum = after;
            chain->rests += rest;
            chain->taken_sizes += size_of(taken);
            chain->rest_sizes += size_of(rest);
        }
    }
}

#endif

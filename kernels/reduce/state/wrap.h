/* Sums and dot products of integers, modulo 2^64. */
#ifndef CLR_KERNELS_REDUCE_STATE_WRAP_H
#define CLR_KERNELS_REDUCE_STATE_WRAP_H

#include "kernels/base/deliver.h"

typedef ulongs state;

INLINE void state_init(state *s) { *s = SPLAT(u64, 0); }

INLINE void state_add(state *s, const terms *block, int n, const job *j) {
    (void)j;
#if ELEMENT == TYPE_U8
    VECTOR(u16) sum = SPLAT(u16, 0); /* a block has at most 16 terms */
    UNROLL
    for (int k = 0; k < n; k++) sum += CONVERT(u16, block[k].x);
    *s += CONVERT(u64, sum);
#else
    UNROLL
    for (int k = 0; k < n; k++) {
        const ulongs x = widen_integers(block[k].x);
        *s += TWO_OPERANDS ? x * widen_integers(block[k].y) : x;
    }
#endif
}

/* Adds `count` terms, given their sum, to the first lane. */
INLINE void state_add_sum(state *s, i64 count, u64 sum) {
    (void)count;
    *s += PICK(u64, LANE_NUMBERS(i64) == 0, SPLAT(u64, sum), SPLAT(u64, 0));
}

INLINE void state_merge(state *s, const state *other) { *s += *other; }

#if STATE_HAS(STATE, MAY_SETTLE)
/* For a dot product of bools, which is whether any pair is true. */
INLINE bool state_is_settled(const state *s, const job *j) {
    (void)j;
    return ANY(*s != SPLAT(u64, 0));
}
#endif

INLINE void state_finish(const state *s, outlet out) {
    deliver(out, FORMULA_SUM, *s + out.job->reduction.initial[0]);
}

#endif

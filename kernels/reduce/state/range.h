/* Minima, maxima and the infinity norm. */
#ifndef CLR_KERNELS_REDUCE_STATE_RANGE_H
#define CLR_KERNELS_REDUCE_STATE_RANGE_H

#include "kernels/reduce/state/extremes.h"

#define WORD KEY

typedef struct {
    keys least, greatest;
} state;

INLINE void state_init(state *s) {
    s->least = SPLAT(KEY, KEY_MAX);
    s->greatest = SPLAT(KEY, KEY_MIN);
}

INLINE void state_add(state *s, const terms *block, int n, const job *j) {
    (void)j;
    range_add(&s->least, &s->greatest, block, n);
}

INLINE void state_merge(state *s, const state *other) {
    s->least = LEAST(KEY, s->least, other->least);
    s->greatest = GREATEST(KEY, s->greatest, other->greatest);
}

/* For bytes that stand for truths. */
INLINE bool state_is_settled(const state *s, const job *j) {
    const keys zero = order_keys(SPLAT(KEY, 0));
    return j->reduction.result_type[FORMULA_MAX] >= 0 ? ANY(s->greatest > zero)
                                                      : ANY(s->least == zero);
}

INLINE void state_finish(const state *s, outlet out) { range_finish(s->least, s->greatest, out); }

#endif

/* Counting elements, and those that are not zero: any, all, and sums of booleans too. */
#ifndef CLR_KERNELS_REDUCE_STATE_TALLY_H
#define CLR_KERNELS_REDUCE_STATE_TALLY_H

#include "kernels/base/deliver.h"

typedef struct {
    longs count, nonzero;
} state;

INLINE void state_init(state *s) { s->count = s->nonzero = SPLAT(i64, 0); }

INLINE void state_add(state *s, const terms *block, int n, const job *j) {
    (void)j;
    keys nonzero = SPLAT(KEY, 0);
    UNROLL
    for (int k = 0; k < n; k++) {
        const items x = block[k].x;
        const keys size = TYPE_IS_FLOAT(ELEMENT) ? magnitudes_of(x) : CONVERT(KEY, x);
        nonzero -= TRUTH(size != SPLAT(KEY, 0));
    }
    s->count += count_valid(block, n);
    s->nonzero += CONVERT(i64, nonzero);
}

/* Adds `count` terms, given how many are not zero, to the first lane. */
INLINE void state_add_sum(state *s, i64 count, u64 nonzero) {
    const longs first = TRUTH(LANE_NUMBERS(i64) == 0);
    s->count += first & count;
    s->nonzero += first & (i64)nonzero;
}

INLINE void state_merge(state *s, const state *other) {
    s->count += other->count;
    s->nonzero += other->nonzero;
}

INLINE bool state_is_settled(const state *s, const job *j) {
    return ANY(s->nonzero !=
               (j->reduction.result_type[FORMULA_ALL] >= 0 ? s->count : SPLAT(i64, 0)));
}

INLINE void state_finish(const state *s, outlet out) {
    note_if(out, NOTE_EMPTY, TRUTH(s->count == 0));
    int result = FORMULA_COUNT;
    longs value = s->count;
    if (wants(out, FORMULA_ALL)) {
        result = FORMULA_ALL;
        value = -TRUTH(s->nonzero == s->count);
    } else if (!wants(out, FORMULA_COUNT)) {
        result = wants(out, FORMULA_SUM) ? FORMULA_SUM : FORMULA_NONZERO;
        value = s->nonzero;
    }
    deliver(out, result, CONVERT(u64, value) + out.job->reduction.initial[0]);
}

#endif

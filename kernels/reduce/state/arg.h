/* The position of the first least or greatest element. Equal ranks go to the lower index, so the
 * order in which terms arrive does not matter. */
#ifndef CLR_KERNELS_REDUCE_STATE_ARG_H
#define CLR_KERNELS_REDUCE_STATE_ARG_H

#include "kernels/base/deliver.h"

#define NO_INDEX ((i64)(SIGN_BIT(TYPE_I64) - 1))

typedef struct {
    longs rank, index;
} state;

INLINE void state_init(state *s) {
    s->rank = SPLAT(i64, KEY_MIN);
    s->index = SPLAT(i64, NO_INDEX);
}

/* The greatest rank wins. Both zeros have one rank, and all NaNs the greatest. `turn` is all ones
 * to seek the least element. */
INLINE keys rank_of(const terms *t, keys turn) {
#if TYPE_IS_FLOAT(ELEMENT)
    const keys turned = CONVERT(KEY, t->x) ^ (turn & SPLAT(KEY, KEY_MIN));
    const keys rank = PICK(KEY, nan_lanes(t->x) != 0, SPLAT(KEY, KEY_MAX),
                           order_keys(turned) - (turned >> (8 * TYPE_BYTES(ELEMENT) - 1)));
#else
    const keys rank = order_keys(CONVERT(KEY, t->x)) ^ turn;
#endif
    return (rank & t->valid) | (SPLAT(KEY, KEY_MIN) & ~t->valid);
}

INLINE void state_merge(state *s, const state *other) {
    const longs first = LEAST(i64, s->index, other->index);
    s->index = PICK(i64, other->rank > s->rank, other->index, s->index);
    s->index = PICK(i64, other->rank == s->rank, first, s->index);
    s->rank = GREATEST(i64, s->rank, other->rank);
}

INLINE bool seeks_least(const job *j) { return j->reduction.result_type[FORMULA_ARGMIN] >= 0; }

INLINE void state_add(state *s, const terms *block, int n, const job *j) {
    const keys turn = SPLAT(KEY, seeks_least(j) ? -1 : 0);
    keys ranks[2 * BLOCK], best = SPLAT(KEY, KEY_MIN);
    UNROLL
    for (int k = 0; k < n; k++) {
        ranks[k] = rank_of(&block[k], turn);
        best = GREATEST(KEY, best, ranks[k]);
    }
    if (!ANY(best >= CONVERT(KEY, s->rank))) return; /* as for most blocks */

    state found = {CONVERT(i64, best), SPLAT(i64, NO_INDEX)};
    const longs offsets = LANE_NUMBERS(i64) * j->index.inner;
    UNROLL_ON_GPU
    for (int k = 0; k < n; k++) {
        const keys hit = TRUTH(ranks[k] == best) & block[k].valid;
        const longs first = LEAST(i64, found.index, block[k].index + offsets);
        found.index = PICK(i64, CONVERT(i64, hit) != 0, first, found.index);
    }
    state_merge(s, &found);
}

#if !ON_DEVICE
/* One term for each lane, at these positions. */
INLINE void state_add_at(state *s, const terms *t, longs positions, const job *j) {
    const state found = {CONVERT(i64, rank_of(t, SPLAT(KEY, seeks_least(j) ? -1 : 0))),
                         PICK(i64, CONVERT(i64, t->valid) != 0, positions, SPLAT(i64, NO_INDEX))};
    state_merge(s, &found);
}
#endif

/* Once a rank that none can pass has come up. Later elements must have greater indices. */
INLINE bool state_is_settled(const state *s, const job *j) {
    const i64 top = ELEMENT != TYPE_BOOL ? KEY_MAX : seeks_least(j) ? -1 : 1;
    return ANY(s->rank == top);
}

INLINE void state_finish(const state *s, outlet out) {
    note_if(out, NOTE_EMPTY, TRUTH(s->index == NO_INDEX));
    deliver(out, wants(out, FORMULA_ARGMIN) ? FORMULA_ARGMIN : FORMULA_ARGMAX,
            CONVERT(u64, PICK(i64, s->index == NO_INDEX, SPLAT(i64, 0), s->index)));
}

#endif

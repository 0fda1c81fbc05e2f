/* The winner of a segment: a part of a row that fills at least a vector. One pass finds the
 * winning rank, and a second can find its place. Reading an element twice changes neither result,
 * so vectors may overlap. */
#ifndef CLR_KERNELS_REDUCE_CPU_PICKS_SEGMENTS_H
#define CLR_KERNELS_REDUCE_CPU_PICKS_SEGMENTS_H

#include "kernels/reduce/cpu/picks/ranks.h"

typedef struct {
    KEY rank;
    bool found;
} rank_or_none;

typedef struct {
    const ITEM *x;
    const i8 *mask;
    i64 items;
} segment;

/* Raises `top` to the ranks of the vector `at`. Returns all ones for the elements that count. */
INLINE keys raise_top(keys *top, const ranking *o, segment t, i64 at, bool indexed, bool filtered) {
    const keys keeps = load_keeps(o, t.mask, at, filtered);
    const keys ranks = ranks_of(o, load_flipped(o, t.x + at, filtered), indexed);
    *top = greater_ranks(*top, PICK(KEY, keeps, ranks, SPLAT(KEY, KEY_MIN)));
    return keeps;
}

/* Loads that cross cache lines take twice as long, so only the first and the last vector are
 * unaligned. Nothing is prefetched: on Zen 4, floats in memory would take half as long again. */
INLINE rank_or_none compare_ranks(const ranking *o, segment t, bool indexed, bool filtered) {
    enum { ROUND = 4 };
    keys tops[ROUND], seen = SPLAT(KEY, filtered ? 0 : -1);
    UNROLL
    for (int k = 0; k < ROUND; k++) tops[k] = SPLAT(KEY, KEY_MIN);
    const i64 last = t.items - LANES;
    i64 next = (i64)(-(size_t)t.x % sizeof(items) / sizeof(ITEM));
    for (; next + (i64)(ROUND - 1) * LANES <= last; next += (i64)ROUND * LANES) {
        UNROLL
        for (int k = 0; k < ROUND; k++)
            seen |= raise_top(&tops[k], o, t, next + (i64)k * LANES, indexed, filtered);
    }
    for (i64 at = 0;; at = lesser(next, last), next += LANES) {
        seen |= raise_top(&tops[0], o, t, at, indexed, filtered);
        if (at == last) break;
    }
    UNROLL
    for (int k = 1; k < ROUND; k++) tops[0] = greater_ranks(tops[0], tops[k]);
    const KEY top = greatest_lane(tops[0]);
    return (rank_or_none){top, top >= o->lowest && (!filtered || ANY(seen))};
}

INLINE rank_or_none top_of(const ranking *o, segment t, bool indexed) {
    if (o->filtered) return compare_ranks(o, t, indexed, true);
    return indexed ? compare_ranks(o, t, true, false) : compare_ranks(o, t, false, false);
}

INLINE i64 seek(const ranking *o, segment t, KEY rank, bool backwards, bool filtered) {
    const i64 last = t.items - LANES;
    const items sought = elements_of(o, SPLAT(KEY, rank), true) ^ o->flip;
    for (i64 done = 0; done < t.items; done += LANES) {
        const i64 at = backwards ? greater(last - done, 0) : lesser(done, last);
        const items x = load_flipped(o, t.x + at, filtered);
#ifdef FLOAT /* Floats compare in fewer steps than their ranks take. */
        keys hits = AS(FLOAT, x) == AS(FLOAT, sought);
        if (rank == o->nan && rank < KEY_MAX) hits = AS(FLOAT, x) != AS(FLOAT, x);
#else
        keys hits = ranks_of(o, x, true) == ranks_of(o, sought, true);
#endif
        hits &= load_keeps(o, t.mask, at, filtered);
        if (!ANY(hits)) continue;
        const KEY flip = backwards ? 0 : LANES - 1;
        return at + (greatest_lane(hits & (LANE_NUMBERS(KEY) ^ flip)) ^ flip);
    }
    return 0; /* Another thread has changed the elements meanwhile. */
}

/* The place of the first element of this rank or, going `backwards`, of the last. */
OUTLINE i64 place_of_rank(const ranking *o, const ITEM *x, const i8 *mask, i64 items, KEY rank,
                          bool backwards) {
    const segment t = {x, mask, items};
    return o->filtered || backwards ? seek(o, t, rank, backwards, true)
                                    : seek(o, t, rank, false, false);
}

#endif

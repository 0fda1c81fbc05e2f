/* The winner of a stretch of a row, which fills at least a vector. One pass finds its rank, and a
 * second can find its place. Reading an element twice changes neither, so vectors may overlap. */
#ifndef CLR_KERNELS_REDUCE_CPU_PICKS_STRETCHES_H
#define CLR_KERNELS_REDUCE_CPU_PICKS_STRETCHES_H

#include "kernels/reduce/cpu/picks/ranks.h"

typedef struct {
    KEY rank;
    bool found;
} rank_or_none;

typedef struct {
    const ITEM *x;
    const i8 *mask;
    i64 items;
} stretch;

/* Runs the statement for each `vector` of a round, with `at` its place. Loads that cross cache
 * lines take twice as long, so the rounds between the first and the last are aligned. Nothing is
 * fetched ahead: on Zen 4, floats in memory then take half as long again. */
#define EACH_VECTOR(t, ...)                                                                        \
    do {                                                                                           \
        const i64 last = (t).items - LANES;                                                        \
        i64 next = (i64)(-(size_t)(t).x % sizeof(items) / sizeof(ITEM));                           \
        for (; next + (i64)(ROUND - 1) * LANES <= last; next += (i64)ROUND * LANES) {              \
            UNROLL                                                                                 \
            for (int vector = 0; vector < ROUND; vector++) {                                       \
                const i64 at = next + (i64)vector * LANES;                                         \
                __VA_ARGS__;                                                                       \
            }                                                                                      \
        }                                                                                          \
        for (i64 at = 0;; at = lesser(next, last), next += LANES) {                                \
            const int vector = 0;                                                                  \
            __VA_ARGS__;                                                                           \
            if (at == last) break;                                                                 \
        }                                                                                          \
    } while (0)

enum { ROUND = 4 };

INLINE rank_or_none compare_ranks(const order *o, stretch t, bool indexed, bool filtered) {
    keys tops[ROUND], seen = SPLAT(KEY, filtered ? 0 : -1);
    UNROLL
    for (int k = 0; k < ROUND; k++) tops[k] = SPLAT(KEY, KEY_MIN);
    EACH_VECTOR(t, {
        const keys keeps = load_keeps(o, t.mask, at, filtered);
        const keys ranks = ranks_of(o, load_turned(o, t.x + at, filtered), indexed);
        tops[vector] = greater_ranks(tops[vector], PICK(KEY, keeps, ranks, SPLAT(KEY, KEY_MIN)));
        seen |= keeps;
    });
    UNROLL
    for (int k = 1; k < ROUND; k++) tops[0] = greater_ranks(tops[0], tops[k]);
    const KEY top = greatest_lane(tops[0]);
    return (rank_or_none){top, top >= o->lowest && (!filtered || ANY(seen))};
}

/* For what has no loop of its own. */
OUTLINE rank_or_none compare_any_ranks(const order *o, const ITEM *x, const i8 *mask, i64 items,
                                       bool indexed) {
    return compare_ranks(o, (stretch){x, mask, items}, indexed, true);
}

#ifdef FLOAT

/* The processor compares floats in fewer steps than their ranks take. It passes over NaNs and the
 * signs of zeros, so those are watched apart. `best` is the rank to beat. */
INLINE rank_or_none compare_floats(const order *o, stretch t, KEY best, bool indexed,
                                   bool filtered) {
    const items lowest = SPLAT(ITEM, SIGN_BIT(ELEMENT) | INFINITY_BITS(ELEMENT));
    VECTOR(FLOAT) tops[ROUND];
    keys nans = SPLAT(KEY, 0), signs = ~nans;
    UNROLL
    for (int k = 0; k < ROUND; k++) tops[k] = AS(FLOAT, lowest);
    EACH_VECTOR(t, {
        const keys keeps = load_keeps(o, t.mask, at, filtered);
        const VECTOR(FLOAT) x =
            AS(FLOAT, PICK(ITEM, keeps, load_turned(o, t.x + at, filtered), lowest));
        tops[vector] = GREATEST(FLOAT, x, tops[vector]);
        signs &= AS(KEY, x);
        nans |= x != x;
    });
    if (o->nan < KEY_MAX && ANY(nans)) return (rank_or_none){o->nan, true};
    UNROLL
    for (int k = 1; k < ROUND; k++) tops[0] = GREATEST(FLOAT, tops[k], tops[0]);
    const KEY top = greatest_lane(ranks_of(o, AS(ITEM, tops[0]), indexed)), zero = (KEY)o->bias[0];
    const bool may_lack_zero = top == zero - 1 && !indexed && best < zero && ANY(signs >= 0);
    if (top == o->lowest || may_lack_zero)
        return compare_any_ranks(o, t.x, t.mask, t.items, indexed);
    return (rank_or_none){top, true};
}

#endif

INLINE rank_or_none top_of(const order *o, stretch t, KEY best, bool indexed) {
#ifdef FLOAT
    return o->filtered ? compare_floats(o, t, best, indexed, true)
                       : compare_floats(o, t, best, indexed, false);
#else
    (void)best;
    return o->filtered ? compare_any_ranks(o, t.x, t.mask, t.items, indexed)
                       : compare_ranks(o, t, indexed, false);
#endif
}

INLINE i64 seek(const order *o, stretch t, KEY rank, bool backwards, bool filtered) {
    const i64 last = t.items - LANES;
    const items sought = elements_of(o, SPLAT(KEY, rank), true) ^ o->turn;
    for (i64 done = 0; done < t.items; done += LANES) {
        const i64 at = backwards ? greater(last - done, 0) : lesser(done, last);
        const items x = load_turned(o, t.x + at, filtered);
#ifdef FLOAT
        keys hits = AS(FLOAT, x) == AS(FLOAT, sought);
        if (rank == o->nan && rank < KEY_MAX) hits = AS(FLOAT, x) != AS(FLOAT, x);
#else
        keys hits = ranks_of(o, x, true) == ranks_of(o, sought, true);
#endif
        hits &= load_keeps(o, t.mask, at, filtered);
        if (!ANY(hits)) continue;
        const KEY turn = backwards ? 0 : LANES - 1;
        return at + (greatest_lane(hits & (LANE_NUMBERS(KEY) ^ turn)) ^ turn);
    }
    return 0; /* Another thread has changed the elements meanwhile. */
}

/* The place of the first element of this rank, or else of the last. */
OUTLINE i64 place_of_rank(const order *o, const ITEM *x, const i8 *mask, i64 items, KEY rank,
                          bool backwards) {
    const stretch t = {x, mask, items};
    return o->filtered || backwards ? seek(o, t, rank, backwards, true)
                                    : seek(o, t, rank, false, false);
}

#endif

/* Elements as ranks: signed integers of their width, of which the greatest wins. */
#ifndef CLR_KERNELS_REDUCE_CPU_PICKS_RANKS_H
#define CLR_KERNELS_REDUCE_CPU_PICKS_RANKS_H

#include "kernels/base/element.h"
#include "kernels/reduce/cpu/picks/picks.h"

#define SIGN_SHIFT (8 * TYPE_BYTES(ELEMENT) - 1)

/* A contest, as the loops need it.
 *
 * In the order of their bits, NaNs lie beyond both infinities. Adding `bias` wraps one kind around,
 * so that all rank above the numbers, or else below them if they are skipped. */
typedef struct {
    items turn;      /* reverses the order, or makes unsigned integers signed */
    items bias;      /* of floats */
    keys magnitudes; /* all ones, or zero */
    keys hides;      /* the same: whether a mask's true bytes leave their elements out */
    KEY lowest, nan; /* the rank of -infinity, and the least of a NaN that wins */
    bool masked, truths;
    bool filtered; /* elements need more than to be loaded. Loops are compiled for both cases */
} order;

INLINE order order_of(const clr_contest *c) {
    const u64 room = (u64)KEY_MAX - (TYPE_IS_FLOAT(ELEMENT) ? INFINITY_BITS(ELEMENT) : 0);
    const bool skips = c->job->reduction.skip_nan;
    const u64 bias = skips ? room : -room - c->indexed, infinity = (u64)KEY_MAX - room;
    const u64 reverse = TYPE_IS_FLOAT(ELEMENT) ? SIGN_BIT(ELEMENT) : ~(u64)0;
    const order o = {SPLAT(ITEM, (c->least ? reverse : 0) ^
                                     (TYPE_IS_UNSIGNED(c->element) ? SIGN_BIT(ELEMENT) : 0)),
                     SPLAT(ITEM, bias),
                     SPLAT(KEY, -c->magnitudes),
                     SPLAT(KEY, -(c->job->masked == MASK_HIDES)),
                     TYPE_IS_FLOAT(ELEMENT) ? (KEY)(bias - infinity - !c->indexed) : KEY_MIN,
                     TYPE_IS_FLOAT(ELEMENT) && !skips ? (KEY)(bias + infinity + 1) : KEY_MAX,
                     c->job->masked != 0,
                     c->element == TYPE_BOOL,
                     c->job->masked || c->magnitudes || c->element == TYPE_BOOL};
    return o;
}

/* A vector of elements, turned so that the greatest wins. */
INLINE items load_turned(const order *o, const ITEM *x, bool filtered) {
    items bits = LOAD(ITEM, x);
    if (filtered && TYPE_IS_FLOAT(ELEMENT)) {
        bits |= AS(ITEM, o->magnitudes & KEY_MIN);
    } else if (filtered && TYPE_BYTES(ELEMENT) == 1 && o->truths) {
        bits = AS(ITEM, bits != 0) & 1;
    } else if (filtered) {
        const items negate = AS(ITEM, (AS(KEY, bits) > 0) & o->magnitudes);
        bits = (bits ^ negate) - negate;
    }
    return bits ^ o->turn;
}

/* All ones for the elements that the mask keeps, if there is one. */
INLINE keys load_keeps(const order *o, const i8 *mask, i64 at, bool filtered) {
    if (!filtered || !o->masked) return SPLAT(KEY, -1);
    return (CONVERT(KEY, LOAD(i8, mask + at)) == 0) ^ ~o->hides;
}

/* With `indexed`, both zeros have one rank, and so have all NaNs that win. */
INLINE keys ranks_of(const order *o, items turned, bool indexed) {
    if (!TYPE_IS_FLOAT(ELEMENT)) return AS(KEY, turned);
    const items sign = AS(ITEM, AS(KEY, turned) >> SIGN_SHIFT);
    const items ordered = turned ^ (sign & KEY_MAX);
    if (!indexed) return AS(KEY, ordered + o->bias);
    const keys ranks = AS(KEY, ordered - sign + o->bias);
    return LEAST(KEY, ranks, SPLAT(KEY, o->nan));
}

INLINE items elements_of(const order *o, keys ranks, bool indexed) {
    if (!TYPE_IS_FLOAT(ELEMENT)) return AS(ITEM, ranks) ^ o->turn;
    const items ordered = AS(ITEM, ranks) - o->bias;
    const items sign = AS(ITEM, AS(KEY, ordered) >> SIGN_SHIFT);
    return (indexed ? ordered + sign : ordered) ^ (sign & KEY_MAX) ^ o->turn;
}

INLINE keys greater_ranks(keys a, keys b) { return GREATEST(KEY, a, b); }

INLINE KEY greatest_lane(keys ranks) {
    UNROLL
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        ranks = greater_ranks(ranks, SWAP_LANES(KEY, ranks, distance));
    return ranks[0];
}

#endif

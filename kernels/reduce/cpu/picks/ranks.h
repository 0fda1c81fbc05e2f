/* Elements as ranks: signed integers of their width, of which the greatest wins. */
#ifndef CLR_KERNELS_REDUCE_CPU_PICKS_RANKS_H
#define CLR_KERNELS_REDUCE_CPU_PICKS_RANKS_H

#include "kernels/base/element.h"
#include "kernels/reduce/cpu/picks/picks.h"

#define SIGN_SHIFT (8 * TYPE_BYTES(ELEMENT) - 1)

/* How a pick job turns elements into ranks.
 *
 * In the order of their bits, NaNs lie beyond both infinities. Adding `bias` wraps the NaNs of one
 * sign around, so that all NaNs rank above the numbers, or all below if NaNs are skipped. */
typedef struct {
    items flip;      /* xored in, to reverse the order or to make unsigned integers signed */
    items bias;      /* of floats */
    keys magnitudes; /* all ones if elements stand as minus their magnitudes, else zero */
    keys hides;      /* all ones if a mask's true bytes leave their elements out, else zero */
    KEY lowest, nan; /* the rank of -infinity, and the least rank of a NaN that wins */
    bool masked, truths;
    bool filtered; /* by a mask, magnitudes or truths. Loops are compiled for both cases */
} ranking;

INLINE ranking ranking_of(const clr_pick_job *c) {
    const u64 room = (u64)KEY_MAX - (TYPE_IS_FLOAT(ELEMENT) ? INFINITY_BITS(ELEMENT) : 0);
    const bool skips = c->job->reduction.skip_nan;
    const u64 bias = skips ? room : -room - c->indexed, infinity = (u64)KEY_MAX - room;
    const u64 reverse = TYPE_IS_FLOAT(ELEMENT) ? SIGN_BIT(ELEMENT) : ~(u64)0;
    const ranking o = {SPLAT(ITEM, (c->least ? reverse : 0) ^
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

/* A vector of elements, flipped so that the greatest wins. */
INLINE items load_flipped(const ranking *o, const ITEM *x, bool filtered) {
    items bits = LOAD(ITEM, x);
    if (filtered && TYPE_IS_FLOAT(ELEMENT)) {
        bits |= AS(ITEM, o->magnitudes & KEY_MIN);
    } else if (filtered && TYPE_BYTES(ELEMENT) == 1 && o->truths) {
        bits = AS(ITEM, bits != 0) & 1;
    } else if (filtered) {
        const items negate = AS(ITEM, (AS(KEY, bits) > 0) & o->magnitudes);
        bits = (bits ^ negate) - negate;
    }
    return bits ^ o->flip;
}

/* All ones for the elements that the mask keeps, if there is one. */
INLINE keys load_keeps(const ranking *o, const i8 *mask, i64 at, bool filtered) {
    if (!filtered || !o->masked) return SPLAT(KEY, -1);
    return (CONVERT(KEY, LOAD(i8, mask + at)) == 0) ^ ~o->hides;
}

/* With `indexed`, both zeros have one rank, and so have all NaNs that win. */
INLINE keys ranks_of(const ranking *o, items flipped, bool indexed) {
    if (!TYPE_IS_FLOAT(ELEMENT)) return AS(KEY, flipped);
    const items sign = AS(ITEM, AS(KEY, flipped) >> SIGN_SHIFT);
    const items ordered = AS(ITEM, order_keys(AS(KEY, flipped)));
    if (!indexed) return AS(KEY, ordered + o->bias);
    const keys ranks = AS(KEY, ordered - sign + o->bias);
    return LEAST(KEY, ranks, SPLAT(KEY, o->nan));
}

INLINE items elements_of(const ranking *o, keys ranks, bool indexed) {
    if (!TYPE_IS_FLOAT(ELEMENT)) return AS(ITEM, ranks) ^ o->flip;
    const items ordered = AS(ITEM, ranks) - o->bias;
    const items sign = AS(ITEM, AS(KEY, ordered) >> SIGN_SHIFT);
    return (indexed ? ordered + sign : ordered) ^ (sign & KEY_MAX) ^ o->flip;
}

INLINE keys greater_ranks(keys a, keys b) { return GREATEST(KEY, a, b); }

INLINE KEY greatest_lane(keys ranks) {
    UNROLL
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        ranks = greater_ranks(ranks, SWAP_LANES(KEY, ranks, distance));
    return ranks[0];
}

#endif

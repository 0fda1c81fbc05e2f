/* Where a quantile lies among n elements in order. It is exact, and takes only integers. */
#ifndef CLR_KERNELS_STATS_POSITION_H
#define CLR_KERNELS_STATS_POSITION_H

#include "kernels/arith/quotient.h"

/* A q from 0 to 1: numerator / (divisor * 2^shift). */
typedef struct {
    i64 numerator, divisor, shift;
    i64 place; /* of its results among those of the other q, since fractions are kept sorted */
} fraction;

/* The percentile of a fraction with a denominator of a million, and that of the least double. */
enum { GREATEST_DIVISOR = 100000000, GREATEST_SHIFT = 1074 + 2 };

/* What a method makes of a place between two elements. */
enum {
    TAKE_BETWEEN,
    TAKE_LOWER,
    TAKE_HIGHER,
    TAKE_NEAREST_EVEN, /* of two that are as near, the one with an even rank */
    TAKE_NEAREST_ODD,
    TAKE_MIDDLE,
    TAKE_HIGHER_OR_MIDDLE /* at an element itself, the middle of it and the next */
};
#define TAKE_NAMES                                                                                 \
    "between", "lower", "higher", "nearest even", "nearest odd", "middle", "higher or middle"

/* The place is (q * (scale * n + added) + offset) / scale, and the least element is at 0. */
typedef struct {
    i32 scale, added, offset;
    i32 take;
} quantile_method;

enum { GREATEST_METHOD_SCALE = 8 };

/* The quantile lies (part + tail / 2^shift) / whole of the way from the element of this rank to the
 * next. Only a q of very many binary digits leaves a tail. */
typedef struct {
    i64 rank;
    u64 part, whole;
    u64 tail_low, tail_high;
    int shift;
    u64 weight; /* 2^64 * part / whole, and too small by less than 6 */
} position;

/* Seven wholes then fit a word, as interpolation needs. */
#define WHOLE_BITS 60

INLINE bool has_tail(position at) { return (at.tail_low | at.tail_high) != 0; }

/* Whether the next element counts. */
INLINE bool is_between(position at) { return at.part != 0 || has_tail(at); }

INLINE i64 upper_rank(position at) { return at.rank + is_between(at); }

/* Sets the tail to the bits of the number high : low that lie below `at->shift`, and shifts those
 * out of it. */
INLINE void split_off_tail(u64 *high, u64 *low, position *at) {
    const int shift = at->shift;
    at->tail_low = shift < 64 ? *low & (((u64)1 << shift) - 1) : *low;
    at->tail_high = shift < 64 ? 0 : shift < 128 ? *high & (((u64)1 << (shift - 64)) - 1) : *high;
    if (shift >= 64) {
        *low = shift < 128 ? *high >> (shift - 64) : 0;
        *high = 0;
    } else if (shift > 0) {
        *low = *low >> shift | *high << (64 - shift);
        *high >>= shift;
    }
}

INLINE position exact_place(fraction q, quantile_method method, i64 n) {
    position at = {0, 0, (u64)(method.scale * q.divisor), 0, 0, (int)q.shift, 0};
    const u64 length = (u64)method.scale * (u64)n + (u64)(i64)method.added;
    u64 high = product_high(q.numerator, length), low = (u64)q.numerator * length;
    split_off_tail(&high, &low, &at);
    u64 rank = 0;
    if (high) { /* It is below `whole`, which is below 2^32. */
        const u64 upper = high << 32 | low >> 32;
        rank = upper / at.whole << 32;
        low = upper % at.whole << 32 | (u32)low;
    }
    at.rank = (i64)(rank + low / at.whole);
    const i64 part = (i64)(low % at.whole) + method.offset * q.divisor;
    at.rank -= part < 0;
    at.part = (u64)part + (part < 0 ? at.whole : 0);

    if (has_tail(at) && 64 - leading_zeros(at.whole) + at.shift <= WHOLE_BITS) {
        at.part = at.part << at.shift | at.tail_low;
        at.whole <<= at.shift;
        at.tail_low = 0;
    }
    return at;
}

/* The sign of the place's way to the next element, less one half. The methods that ask have a scale
 * of 1, so the whole is odd wherever there is a tail. */
INLINE int side_of_middle(position at) {
    const i64 ahead = (i64)(2 * at.part - at.whole);
    if (ahead != -1 || !has_tail(at)) return (ahead > 0) - (ahead < 0);
    if (at.shift > 128) return -1;
    const u64 half_high = at.shift > 64 ? (u64)1 << (at.shift - 65) : 0;
    const u64 half_low = at.shift > 64 ? 0 : (u64)1 << (at.shift - 1);
    if (at.tail_high != half_high) return at.tail_high > half_high ? 1 : -1;
    return (at.tail_low > half_low) - (at.tail_low < half_low);
}

/* An element, or the middle of it and the next. */
INLINE position position_at(i64 rank, bool is_middle) {
    const position at = {rank, is_middle, 2, 0, 0, 0, (u64)is_middle << 63};
    return at;
}

INLINE position taken_by(int take, position at) {
    const bool between = is_between(at);
    if (take == TAKE_LOWER) return position_at(at.rank, false);
    if (take == TAKE_HIGHER) return position_at(at.rank + between, false);
    if (take == TAKE_MIDDLE) return position_at(at.rank, between);
    if (take == TAKE_HIGHER_OR_MIDDLE) return position_at(at.rank + between, !between);
    const int side = side_of_middle(at), tie_goes_up = (at.rank & 1) == (take == TAKE_NEAREST_EVEN);
    return position_at(at.rank + (side > 0 || (side == 0 && tie_goes_up)), false);
}

/* Its `rank` and upper_rank() are among the n elements, or 0 if there are none. Neither falls as q
 * grows. */
INLINE position position_of(fraction q, quantile_method method, i64 n) {
    if (n <= 1) return position_at(0, false);
    position at = exact_place(q, method, n);
    if (method.take != TAKE_BETWEEN) at = taken_by(method.take, at);
    if (at.rank < 0 || at.rank >= n - 1) return position_at(at.rank < 0 ? 0 : n - 1, false);
    if (2 * at.part == at.whole) {
        at.weight = (u64)1 << 63;
    } else if (at.part) {
        const int part_room = leading_zeros(at.part), whole_room = leading_zeros(at.whole);
        const u64 leading = leading_quotient(at.part << part_room, at.whole << whole_room);
        const int excess = part_room - whole_room - 2;
        at.weight = excess < 0 ? leading << -excess : leading >> excess;
    }
    return at;
}

#endif

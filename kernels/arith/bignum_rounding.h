/* Defines clr_big_round(). It estimates the result to 60 bits from the leading bits alone. Only an
 * estimate next to a rounding boundary takes all the digits, for one exact comparison. */
#ifndef CLR_KERNELS_ARITH_BIGNUM_ROUNDING_H
#define CLR_KERNELS_ARITH_BIGNUM_ROUNDING_H

#include "kernels/arith/bignum.h"
#include "kernels/arith/quotient.h"

/* An estimate is at least 2^60 units, and less than this many from the truth. */
#define ESTIMATE_SLACK 4
STATIC_ASSERT(2 * ESTIMATE_SLACK < 1 << (60 - FRACTION_BITS(TYPE_F64) - 1),
              "an estimate has at most one rounding boundary within reach");

/* The leading 64 bits of a nonzero number. The last is set if any after it is, so they are less
 * than a unit from the number. */
INLINE number leading_bits(const clr_big *big) {
    const int top = big->count - 1, room = leading_zeros(big->digits[top]) - 32;
    const u64 upper = (u64)big->digits[top] << 32 | (top > 0 ? big->digits[top - 1] : 0);
    const u64 lower = (u64)(top > 1 ? big->digits[top - 2] : 0) << room;
    const number n = {upper << room | lower >> 32 | (top > 2 || (u32)lower != 0),
                      32 * (big->place + top - 1) - room, 0, big->negative};
    return n;
}

INLINE bool square_exceeds(u64 root, u64 a) {
    const u64 high = product_high(root, root);
    return high > a >> 4 || (high == a >> 4 && root * root > a << 60);
}

/* The whole part of the root of a * 2^60, for an a from 2^62. Newton's steps for the inverse root
 * need no division. They only make the last two loops short, which are right from any start. */
INLINE u64 leading_root(u64 a) {
    u64 inverse = 0x8851eb851eb851ebU - product_high(a, 0x4d70a3d70a3d70a3U); /* 2.13 - 1.21 a */
    for (int step = 0; step < 4; step++) {
        const u64 nearly_one = product_high(product_high(a, inverse), inverse) << 2;
        inverse = product_high(inverse, ((u64)3 << 62) - nearly_one) << 1;
    }
    u64 root = product_high(a, inverse) - 32;
    root += product_high(product_rest(a, 60, root, root, 32), inverse) >> 29;
    while (square_exceeds(root, a)) root--;
    while (!square_exceeds(root + 1, a)) root++;
    return root;
}

/* The sign of |numerator / denominator| - boundary, or with `root`, - boundary^2. */
EXACT_FUNCTION int clr_big_side(const clr_big *numerator, const clr_big *denominator, bool root,
                                u64 boundary, int exponent);

/* The whole part of magnitude * 2^exponent, or `limit` if that is less. */
INLINE u64 whole_part(u64 magnitude, int exponent, u64 limit) {
    if (exponent <= -64) return 0;
    if (exponent >= leading_zeros(magnitude)) return limit;
    const u64 whole = exponent < 0 ? magnitude >> -exponent : magnitude << exponent;
    return whole < limit ? whole : limit;
}

/* An integer can have more bits than an estimate, so a bisection finds the last few. It ends at
 * 2^63 for all that is too large, and those are the bits of NaT with either sign. */
INLINE u64 round_to_time(const clr_big *numerator, const clr_big *denominator, bool root,
                         number estimate) {
    const u64 halved = estimate.magnitude / 2;
    u64 low = whole_part(halved - ESTIMATE_SLACK, estimate.exponent + 1, NAT_BITS);
    u64 high = whole_part(halved + ESTIMATE_SLACK, estimate.exponent + 1, NAT_BITS - 1) + 1;
    while (low < high) {
        const u64 middle = low + (high - low) / 2;
        const int side = clr_big_side(numerator, denominator, root, 2 * middle + 1, -1);
        if (side > 0 || (side == 0 && middle % 2))
            low = middle + 1;
        else
            high = middle;
    }
    return estimate.negative ? 0 - low : low;
}

/* NOLINTBEGIN(misc-definitions-in-headers): one file of the host includes this */

EXACT_FUNCTION int clr_big_side(const clr_big *numerator, const clr_big *denominator, bool root,
                                u64 boundary, int exponent) {
    clr_big both[2];
    clr_big *power = &both[0], *spare = &both[1];
    clr_big_set(power, false, boundary, exponent);
    if (root) {
        clr_big_multiply(spare, power, power);
        power = &both[1];
        spare = &both[0];
    }
    if (denominator) clr_big_multiply(spare, denominator, power);
    return clr_big_compare(numerator, denominator ? spare : power);
}

/* Each operand's leading bits err by 2^-63 of it, and the quotient by 1.01 units of at least 2^61,
 * which makes less than 3.1 units, or 2^-60.4 of it. Its root is below 2^62 and errs by half that
 * share, and by a unit of its own: less than 2.6 units. */
EXACT_FUNCTION u64 clr_big_round(const clr_big *numerator, const clr_big *denominator, bool root,
                                 int type) {
    if (numerator->count == 0) return 0;
    number n = leading_bits(numerator);
    if (denominator) {
        const number d = leading_bits(denominator);
        n.magnitude = leading_quotient(n.magnitude, d.magnitude);
        n.exponent -= d.exponent + 62;
        n.negative = n.negative != d.negative;
    }
    if (root) {
        const int room = leading_zeros(n.magnitude), odd = (n.exponent - room) & 1;
        n.magnitude = leading_root(n.magnitude << room >> odd);
        n.exponent = (n.exponent - room + odd - 60) / 2;
    }
    if (type == TYPE_TIME) return round_to_time(numerator, denominator, root, n);
    if (denominator || root) {
        /* The result changes at multiples of half its last place only. */
        const u64 grid = (u64)1 << (62 - leading_zeros(n.magnitude) - FRACTION_BITS(type));
        const u64 boundary = (n.magnitude + ESTIMATE_SLACK) & ~(grid - 1);
        if (boundary + ESTIMATE_SLACK > n.magnitude)
            n.magnitude =
                boundary + (u64)clr_big_side(numerator, denominator, root, boundary, n.exponent);
    }
    return round_to_float(n, type);
}

/* NOLINTEND(misc-definitions-in-headers) */

#endif

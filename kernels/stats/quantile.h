/* From the two elements around a position to the quantile: the exact point between them, rounded
 * once. It takes only integers, so it is the same on every device. */
#ifndef CLR_KERNELS_STATS_QUANTILE_H
#define CLR_KERNELS_STATS_QUANTILE_H

#include "kernels/arith/bignum.h"
#include "kernels/base/order.h"
#include "kernels/stats/position.h"

/* The CLR_BIG_DIGITS that a kernel needs: for the range of its elements, for q's `shift`, and for
 * the factors and the rounding. */
#define QUANTILE_DIGITS(type, shift) (((type) == TYPE_F64 ? 66 : 10) + ((shift) + 31) / 32 + 12)

/* The quantile of a slice with a NaN, or of none. Integers have no such value. */
INLINE u64 no_quantile(int type) {
    return TYPE_IS_FLOAT(type) ? NAN_BITS(type) : type == TYPE_TIME ? NAT_BITS : 0;
}

/* whole * result = whole * lower + (part + tail / 2^shift) * (upper - lower). */
SELDOM u64 interpolate_in_full(number lower, number upper, position at, int result_type) {
    clr_big total, step, factor, product;
    clr_big_set(&total, lower.negative, lower.magnitude, lower.exponent);
    clr_big_set(&step, upper.negative, upper.magnitude, upper.exponent);
    clr_big_subtract(&step, &total);
    clr_big_set(&factor, false, at.part, 0);
    clr_big_set(&product, false, at.tail_high, 64 - at.shift);
    clr_big_add(&factor, &product);
    clr_big_set(&product, false, at.tail_low, -at.shift);
    clr_big_add(&factor, &product);
    clr_big_multiply(&product, &step, &factor);
    clr_big_scale(&total, at.whole);
    clr_big_add(&total, &product);
    clr_big_set(&factor, false, at.whole, 0);
    return clr_big_round(&total, &factor, false, result_type);
}

/* The whole units of distance * part / whole, and the rest, which is below `whole`. */
INLINE u64 share_of(u64 distance, position at, u64 *rest) {
    u64 units = product_high(distance, at.weight);
    *rest = distance * at.part - units * at.whole;
    const bool is_short = *rest >= at.whole; /* which is too common for a branch */
    units += is_short;
    *rest -= is_short ? at.whole : 0;
    for (; *rest >= at.whole; *rest -= at.whole) units++;
    return units;
}

INLINE u64 interpolate_times(u64 lower, u64 upper, position at) {
    u64 rest = 0;
    const u64 below = lower + share_of(upper - lower, at, &rest);
    return below + (2 * rest > at.whole || (2 * rest == at.whole && (below & 1)));
}

/* The exponent of the least power of two above it. */
INLINE int top_of(number n) { return n.exponent + 64 - leading_zeros(n.magnitude | 1); }

INLINE i64 in_units(number n, int unit) {
    const i64 size = (i64)(n.magnitude << ((n.exponent - unit) & 63));
    return n.negative ? -size : size;
}

/* Most neighbours are whole numbers of one unit within 62 bits. The point between them is then such
 * a number and a rest, which is enough to round by unless they nearly cancel. */
INLINE u64 interpolate_finite(number lower, number upper, position at, int result_type) {
    const int unit = (int)greater(top_of(lower), top_of(upper)) - 62;
    if ((lower.exponent < unit && lower.magnitude) || (upper.exponent < unit && upper.magnitude))
        return interpolate_in_full(lower, upper, at, result_type);
    u64 rest = 0;
    const i64 start = in_units(lower, unit);
    const i64 below = start + (i64)share_of((u64)(in_units(upper, unit) - start), at, &rest);
    const u64 size = (u64)(below < 0 ? -below - (rest != 0) : below);
    if (size >> (FRACTION_BITS(result_type) + 2) == 0 && rest)
        return interpolate_in_full(lower, upper, at, result_type);
    const number point = {size | (rest != 0), unit, 0, below < 0};
    return round_to_float(point, result_type);
}

/* The bits of the result. The elements, of the `type`, come as their order keys, of which `upper`
 * counts only if is_between(). The result is a float then, or a time for times. */
INLINE u64 interpolate(i64 lower_key, i64 upper_key, position at, int type, int result_type) {
    const u64 lower_bits = bits_of_key(lower_key, type), upper_bits = bits_of_key(upper_key, type);
    if (!is_between(at) || lower_bits == upper_bits)
        return type == result_type ? lower_bits : encode(decode(lower_bits, type), result_type);
    const number lower = decode(lower_bits, type), upper = decode(upper_bits, type);
    if (lower.special | upper.special)
        return special_bits(lower.special | upper.special, result_type);
    if (has_tail(at)) return interpolate_in_full(lower, upper, at, result_type);
    return type == TYPE_TIME ? interpolate_times(lower_bits, upper_bits, at)
                             : interpolate_finite(lower, upper, at, result_type);
}

#endif

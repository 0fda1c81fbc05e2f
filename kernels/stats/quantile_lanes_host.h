/* The host's short cut for quantile.h: points between neighbours in vectors of doubles. */
#ifndef CLR_KERNELS_STATS_QUANTILE_LANES_HOST_H
#define CLR_KERNELS_STATS_QUANTILE_LANES_HOST_H

#include "kernels/arith/ball.h"
#include "kernels/stats/known_position_host.h"

SELDOM void learn_position(known_position *known, fraction q, quantile_method method, i64 count) {
    const position at = position_of(q, method, count);
    const f64 part = (f64)at.part, whole = (f64)at.whole, high = part / whole;
    const f64 low = -FIRST_LANE(product_minus(REALS(high), REALS(whole), REALS(part))) / whole;
    const bool fits = !has_tail(at) && at.whole <= (u64)1 << 53;
    *known = (known_position){count, at.rank, upper_rank(at), high, fits ? low : __builtin_nan(""),
                              whole, at};
}

/* Of a known_position in each lane. */
typedef struct {
    reals high, low, whole;
} ways;

/* The middle is rounded once: halving rounds only a subnormal result, and so small a sum is exact.
 * A double has more than twice the digits of a float32, so a sum of two of those may be rounded to
 * both in turn. */
INLINE reals middle_of(reals a, reals b, longs *is_proven) {
    const reals middle = (a + b) * 0.5;
    *is_proven = size_of(middle) < UNBOUNDED;
    return middle;
}

INLINE ulongs rounded_bits(reals x, int result_type) {
    return result_type == TYPE_F64 ? AS(u64, x) : CONVERT(u64, AS(u32, CONVERT(f32, x)));
}

/* The point part / whole of the way from a to b, which are exact. The result is a float64, or a
 * float32 if the numbers are. Let P be the power of two at or below the larger size. Two doubles
 * get the point to within 2^-98 P, since that takes about ten roundings of terms below 2^-49 P. So
 * it is proven if both ends of a margin round alike.
 *
 * Ties are common, and need another proof. whole * point is a multiple of the numbers' last places.
 * So the point either is a tie, or is more than 2^-54 * s / whole from one, where s is the least
 * size among the point and those numbers that are not 0, and at most 2^53 for integers. If s
 * exceeds `least`, that gap is 2^-90 P. Rounding the lower double to units of 2^-96 P then restores
 * a tie, and takes no other point to one or across one. For float32 numbers the gap is 2^-25 * s /
 * whole, and has to exceed the last place of the double, which is rounded once more. */
INLINE reals point_between(ball a, ball b, ways way, bool are_floats, int result_type,
                           longs *is_proven) {
    const reals high = way.high;
    reals step = b.high, point = a.high;
    const reals step_rest = add_and_rest(&step, -a.high) + (b.low - a.low);
    const ball share = exact_product(step, high);
    const reals small = share.low + (step * way.low + step_rest * high) + a.low;
    const reals low = add_and_rest(&point, share.high) + small;

    const reals of_a = size_of(a.high), of_b = size_of(b.high);
    const reals most = PICK(f64, of_a > of_b, of_a, of_b);
    const reals power = AS(f64, AS(u64, most) & INFINITY_BITS(TYPE_F64));
    const reals margin = power * (result_type == TYPE_F64 ? 0x1p-95 : 0x1p-50);
    const longs is_clear = rounded_bits(point + (low - margin), result_type) ==
                           rounded_bits(point + (low + margin), result_type);

    const reals anchor = power * 0x1.8p-44;
    const reals least = most * way.whole * (result_type == TYPE_F64 ? 0x1p-36 : 0x1p-24);
    point += (low + anchor) - anchor;
    longs has_gap = (size_of(point) > least) & ((of_a > least) | (of_a == 0.0)) &
                    ((of_b > least) | (of_b == 0.0));
    if (!are_floats) has_gap &= least < 0x1p53;
    *is_proven = (most > 0x1p-800) & (most < 0x1p800) & (point == point) & (is_clear | has_gap);
    return point;
}

#endif

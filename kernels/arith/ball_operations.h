/* The operations on whole balls that formulas are made of. */
#ifndef CLR_KERNELS_ARITH_BALL_OPERATIONS_H
#define CLR_KERNELS_ARITH_BALL_OPERATIONS_H

#include "kernels/arith/ball.h"

INLINE longs is_exactly_zero(ball b) { return (b.high + b.low == 0.0) & (b.error == 0.0); }

INLINE longs is_clear_of_zero(ball b) { return b.error * 8.0 < size_of(b.high + b.low); }

INLINE longs is_surely_positive(ball b) { return b.error * 8.0 < b.high + b.low; }

/* Leaves the other lanes unproven. */
INLINE ball ball_only_where(ball b, longs holds) {
    b.error = PICK(f64, holds, b.error, UNBOUNDED);
    return b;
}

INLINE ball ball_where(longs holds, ball a, ball otherwise) {
    const ball b = {PICK(f64, holds, a.high, otherwise.high),
                    PICK(f64, holds, a.low, otherwise.low),
                    PICK(f64, holds, a.error, otherwise.error)};
    return b;
}

INLINE ball ball_negated(ball b) {
    const ball negated = {-b.high, -b.low, b.error};
    return negated;
}

INLINE ball ball_difference(ball a, ball b) {
    ball_merge(&a, ball_negated(b));
    return a;
}

/* For an integer factor that is not negative, with which nothing underflows. */
INLINE ball ball_times(ball b, reals factor) {
    ball_normalise(&b);
    const reals high = b.high * factor, low = b.low * factor;
    ball product = {high, product_minus(b.high, factor, high),
                    b.error * factor + size_of(product_minus(b.low, factor, low))};
    ball_add_low(&product, low);
    return product;
}

/* The caller allows for underflow in the products of the parts. */
INLINE ball ball_multiply(ball a, ball b) {
    ball_normalise(&a);
    ball_normalise(&b);
    const reals high = a.high * b.high, across = a.high * b.low, back = a.low * b.high;
    const longs has_zero = (size_of(a.high) + a.error == 0.0) | (size_of(b.high) + b.error == 0.0);
    ball p = {high, product_minus(a.high, b.high, high), size_of(a.low * b.low)};
    ball_add_low(&p, across);
    ball_add_low(&p, back);
    p.error += size_of(product_minus(a.high, b.low, across)) +
               size_of(product_minus(a.low, b.high, back)) +
               a.error * (size_of(b.high) + 2.0 * b.error) + b.error * size_of(a.high) +
               kept(REALS(UNDERFLOW_LOSS), (a.error + b.error != 0.0) & NOT(has_zero));
    return p;
}

/* For a positive divisor of at most 50 bits. A quotient that is right to 2 ulps then leaves a
 * remainder of at most 52 bits, so every remainder here is exact, and with an integer divisor none
 * underflows. The second quotient is refined once, so that it is exact whenever it can be. */
INLINE ball ball_divide(ball b, reals divisor) {
    ball_normalise(&b);
    const reals inverse = 1.0 / divisor, first = b.high * inverse;
    reals rest = -product_minus(first, divisor, b.high);
    const reals lost = size_of(add_and_rest(&rest, b.low));
    reals second = rest * inverse;
    second -= product_minus(second, divisor, rest) * inverse;
    const reals left = size_of(product_minus(second, divisor, rest));
    const ball quotient = {first, second, scale_error(b.error + lost + left, inverse)};
    return quotient;
}

/* `doubt` bounds a - (first + second) * b, but for underflow. The quotient is exact if that is
 * zero, and nothing is small enough to have underflowed. */
INLINE ball ball_quotient(ball a, ball b) {
    ball_normalise(&a);
    ball_normalise(&b);
    const reals first = a.high / b.high, across = first * b.low, size = size_of(b.high);
    reals rest = -product_minus(first, b.high, a.high);
    reals doubt = a.error + size_of(add_and_rest(&rest, a.low));
    doubt += size_of(add_and_rest(&rest, -across)) + size_of(across) * 0x1p-52;
    const reals second = rest / b.high;
    doubt += size_of(product_minus(second, b.high, rest)) + size_of(second * b.low) +
             (size_of(first) + size_of(second)) * b.error;
    const longs is_exact = (doubt + size_of(b.low) + b.error == 0.0) & (size > LEAST_SAFE_SIZE) &
                           (size_of(first) > LEAST_SAFE_SIZE) &
                           ((rest == 0.0) | (size_of(second) > 0x1p-500));
    reals error = (doubt + UNDERFLOW_LOSS) * 2.0 / size + UNDERFLOW_LOSS;
    error = kept(error, NOT(is_exact | is_exactly_zero(a)));
    const ball quotient = {first, second, PICK(f64, b.error * 8.0 < size, error, UNBOUNDED)};
    return quotient;
}

/* For a number known not to be negative. One Newton step from the rounded root r is right to
 * 2^-101 r, and moving the argument by e moves the root by at most e / r. */
INLINE ball ball_root(ball b) {
    ball_normalise(&b);
    const reals root = ROOT(b.high), rest = b.low - product_minus(root, root, b.high);
    const reals inverse = 1.0 / root;
    ball r = {root, rest * 0.5 * inverse, scale_error(b.error, inverse)};
    r.error += PICK(f64, rest == 0.0, REALS(0), root * 0x1p-100);
    r.error = PICK(f64, b.high >= 0x1p-900, r.error, UNBOUNDED);

    r.low = PICK(f64, b.high == 0.0, REALS(0), r.low);
    r.error = PICK(f64, (b.high == 0.0) & (b.error == 0.0), REALS(0), r.error);
    return r;
}

/* The nearest integer, ties to even. Beside its multiples of 2^32, the rest is small enough to be
 * rounded as its sum with INTEGER_ANCHOR is. */
INLINE ulongs ball_round_to_integer(ball b, longs *unproven) {
    ball_normalise(&b);
    const reals upper = (b.high * 0x1p-32 + INTEGER_ANCHOR) - INTEGER_ANCHOR;
    ball rest = {REALS(INTEGER_ANCHOR), REALS(0), b.error};
    ball_add(&rest, b.high - upper * 0x1p32);
    ball_add(&rest, b.low);
    const ulongs bits = ball_round(rest, TYPE_F64);
    *unproven |= (bits == UNPROVEN_BITS(TYPE_F64)) | NOT(size_of(b.high) < 0x1.ffp62);
    return (integer_of(upper) << 32) + (bits - AS(u64, REALS(INTEGER_ANCHOR)));
}

#endif

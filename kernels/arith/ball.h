/* Ball arithmetic, the ground of the fast tier.
 *
 * A ball stands for a real number that lies within `error` of high + low. Every operation keeps
 * that true, and leaves `error` at zero for as long as it has lost nothing, so ties and exact zeros
 * are known as such. `error` is itself rounded, but it only ever adds and scales positive terms, so
 * over fewer than 2^50 steps it falls short by less than a factor of 2, which ball_round() allows
 * for. An overflow leaves an infinity or a NaN in the ball, and such a ball proves nothing.
 *
 * All this takes rounding to nearest and gradual underflow; mode_is_standard() checks them. */
#ifndef CLR_KERNELS_ARITH_BALL_H
#define CLR_KERNELS_ARITH_BALL_H

#include "kernels/base/lanes.h"
#include "kernels/base/number.h"

typedef VECTOR(f64) reals;

typedef struct {
    reals high, low, error;
} ball;

#define REALS(x) SPLAT(f64, x)
#define UNBOUNDED AS(f64, SPLAT(u64, INFINITY_BITS(TYPE_F64)))
#define NOT_A_NUMBER AS(f64, SPLAT(u64, NAN_BITS(TYPE_F64)))

/* More than a few operations can lose by underflow, which is 2^-1075 each. */
#define UNDERFLOW_LOSS 0x1p-1000

/* An output has fewer than 2^COUNT_BITS terms. */
#define COUNT_BITS 50
STATIC_ASSERT(COUNT_BITS <= 53 - 3,
              "rounding takes less than half of `error`, and no remainder rounds");

INLINE reals size_of(reals x) {
#if ON_DEVICE && LANES == 1
    return fabs(x); /* free on a GPU */
#else
    return AS(f64, AS(i64, x) & SPLAT(i64, SIGN_BIT(TYPE_F64) - 1));
#endif
}

/* Zero where the comparison does not hold. */
INLINE reals kept(reals x, longs holds) {
#if LANES == 1
    return holds ? x : 0.0;
#else
    return AS(f64, AS(i64, x) & holds);
#endif
}

/* Between doubles and integers below 2^51, for which AVX2 has no instruction. */
#define INTEGER_ANCHOR 0x1.8p52

INLINE reals real_of(longs whole) {
    return AS(f64, whole + AS(i64, REALS(INTEGER_ANCHOR))) - INTEGER_ANCHOR;
}

INLINE ulongs integer_of(reals whole) {
    return AS(u64, whole + INTEGER_ANCHOR) - AS(u64, REALS(INTEGER_ANCHOR));
}

/* a - b. Where adders and multipliers are separate units, as in AMD's processors, sending some
 * subtractions through the multipliers nearly doubles the rate of a sum in cache. */
INLINE reals subtract_aside(reals a, reals b) {
#if defined __x86_64__ && defined __FMA__ && LANES > 1 && LANES <= (4 + 4 * defined __AVX512F__)
    reals minus_one = REALS(-1);
    __asm__("" : "+v"(minus_one)); /* or the compiler makes it a subtraction again */
    return FUSED(b, minus_one, a);
#else
    return a - b;
#endif
}

/* Adds x to *sum, and returns exactly what the rounding left out (Knuth's two-sum). */
INLINE reals add_and_rest(reals *sum, reals x) {
    const reals before = *sum, after = before + x, taken = after - before;
    *sum = after;
    return subtract_aside(before, subtract_aside(after, taken)) + subtract_aside(x, taken);
}

#if !HAS_FMA
/* The leading 26 bits (Veltkamp's splitting). */
INLINE reals upper_half(reals x) {
    const reals scaled = x * 134217729.0;
    return scaled - (scaled - x);
}
#endif

/* a * b - near, where `near` is within a few ulps of the product. Exact if that is a double. */
INLINE reals product_minus(reals a, reals b, reals near) {
#if HAS_FMA
    const reals negated = -near;
    return FUSED(a, b, negated);
#else
    const reals a1 = upper_half(a), a2 = a - a1, b1 = upper_half(b), b2 = b - b1, p = a * b;
    return (p - near) + ((((a1 * b1 - p) + a1 * b2) + a2 * b1) + a2 * b2);
#endif
}

/* error * factor, which underflow cannot make too small. */
INLINE reals scale_error(reals error, reals factor) {
    return PICK(f64, error == 0.0, REALS(0), error * factor + UNDERFLOW_LOSS);
}

INLINE ball ball_of(reals x) {
    const ball b = {x, REALS(0), REALS(0)};
    return b;
}

/* The product must not underflow, nor its rest. */
INLINE ball exact_product(reals x, reals y) {
    const reals high = x * y;
    const ball b = {high, product_minus(x, y, high), REALS(0)};
    return b;
}

/* For an x far smaller than the ball. */
INLINE void ball_add_low(ball *b, reals x) { b->error += size_of(add_and_rest(&b->low, x)); }

/* `high` stays the plain floating-point sum of all that is added this way. */
INLINE void ball_add(ball *b, reals x) { ball_add_low(b, add_and_rest(&b->high, x)); }

INLINE void ball_merge(ball *b, ball other) {
    ball_add(b, other.high);
    ball_add_low(b, other.low);
    b->error += other.error;
}

/* The same holds for the product as in exact_product(). */
INLINE void ball_add_product(ball *b, reals x, reals y) {
    const reals product = x * y;
    ball_add(b, product);
    ball_add_low(b, product_minus(x, y, product));
}

/* Cheaper than ball_add_low(), for sums that cannot cancel. An addition errs by at most 2^-53 of
 * its result, so it is enough to sum the results, in `lows`. Small integers still leave no error.
 */
INLINE void ball_add_low_loosely(ball *b, reals *lows, reals x) {
    b->low += x;
    *lows += size_of(b->low);
}

INLINE void ball_add_loosely(ball *b, reals *lows, reals x) {
    ball_add_low_loosely(b, lows, add_and_rest(&b->high, x));
}

/* Ends a few loose additions. Underflow rounds the bound to a multiple of 2^-1074, as the error is.
 */
INLINE void ball_account(ball *b, reals lows) { b->error += lows * 0x1p-53; }

/* Makes `high` the rounded sum of both parts. */
INLINE void ball_normalise(ball *b) { b->low = add_and_rest(&b->high, b->low); }

/* As narrow() for a type of two bytes and no NaN, without a call. Adding a power of two that is
 * large enough rounds a number to the type's bits, and leaves them at the end of the sum. */
INLINE ulongs narrow_to_half(reals x, int type) {
    const int fraction = FRACTION_BITS(type);
    const u64 first_field = (u64)1023 + (u64)LEAST_EXPONENT(type) + (u64)fraction;
    const u64 last_field = first_field + (INFINITY_BITS(type) >> fraction) - 1;
    const reals normal = AS(f64, SPLAT(u64, first_field << 52));
    const reals too_large = AS(f64, SPLAT(u64, last_field << 52));
    const reals size = PICK(f64, size_of(x) < too_large, size_of(x), too_large);
    const ulongs field = AS(u64, PICK(f64, size < normal, normal, size)) >> 52;
    const ulongs anchor = (field + (u64)(52 - fraction)) << 52;
    const reals rounded = size + AS(f64, anchor);
    const ulongs units = AS(u64, rounded) - anchor;
    return (AS(u64, x) >> 63 << 15) | (((field - first_field) << fraction) + units);
}

#if !ON_DEVICE && LANES > 1
OUTLINE void narrow_halves(u64 *each, int type) {
    const reals x = AS(f64, LOAD(u64, each));
    STORE(u64, PICK(u64, x != x, SPLAT(u64, NAN_BITS(type)), narrow_to_half(x, type)), each);
}
#endif

/* Doubles in another type. A NaN may keep a payload. */
INLINE ulongs narrow(reals x, int type) {
    if (type == TYPE_F64) return AS(u64, x);
    if (type == TYPE_F32) return CONVERT(u64, AS(u32, CONVERT(f32, x)));
    u64 each[LANES];
    STORE(u64, AS(u64, x), each);
#if !ON_DEVICE && LANES > 1
    narrow_halves(each, type);
#else
    NO_UNROLL
    for (int lane = 0; lane < LANES; lane++) each[lane] = convert_bits(each[lane], TYPE_F64, type);
#endif
    return LOAD(u64, each);
}

/* Of `high` and its neighbour on the side of `rest`, the odd one; `high` if there is no rest. In a
 * narrower type, that rounds as every number between the two does. */
INLINE reals round_to_odd(reals high, reals rest) {
    const longs bits = AS(i64, high), toward_zero = bits + ((bits ^ AS(i64, rest)) >> 63);
    return AS(f64, PICK(i64, rest == 0.0, bits, toward_zero | SPLAT(i64, 1)));
}

/* high + low, rounded once. */
INLINE ulongs round_pair(reals high, reals low, int type) {
    if (type == TYPE_F64) return AS(u64, high + low);
    const reals rest = add_and_rest(&high, low);
    return narrow(round_to_odd(high, rest), type);
}

/* The bits of the number in a float type, or UNPROVEN_BITS. Rounding is monotonic, so the result is
 * proven if both ends of the ball give it. The margin also covers the rounding of low +- margin. */
INLINE ulongs ball_round(ball b, int type) {
    const ulongs unproven = SPLAT(u64, UNPROVEN_BITS(type));
    const reals reach = size_of(b.high) + size_of(b.low) + b.error;
    b.low += 0.0; /* so that an exact zero is +0.0 */
    ulongs bits;
    if (ANY(b.error != 0.0)) {
        ball_normalise(&b);
        const reals margin =
            PICK(f64, b.error == 0.0, REALS(0), b.error * 4.0 + size_of(b.low) * 0x1p-50);
        bits = round_pair(b.high, b.low + margin, type);
        bits = PICK(u64, bits == round_pair(b.high, b.low - margin, type), bits, unproven);
    } else {
        bits = round_pair(b.high, b.low, type);
    }
    return PICK(u64, reach < 0x1p1020, bits, unproven);
}

#if ON_DEVICE
/* Whether this work-item rounds to nearest and keeps subnormals, coming in and going out. */
INLINE bool mode_is_standard(int one) {
    const double least = as_double((long)one), widened = as_float(one), unit = one;
    return as_long(least + least) == 2 && as_int((float)(widened + widened)) == 2 &&
           unit + 0x1.8p-53 > unit && unit + 0x1p-54 == unit;
}
#endif

#endif

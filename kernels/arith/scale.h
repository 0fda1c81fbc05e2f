/* Scales, which keep the fast tier's float64 states clear of overflow and underflow, and so of the
 * slow steps that processors take for subnormals.
 *
 * A state holds its sums in units of 2^scale, with a scale for each lane. Terms are usual if they
 * are zero or within its safe range, from 2^-range_bits to 2^range_bits. While all are, the scale
 * is 0 and costs only that check. Any other block first fits the scale to the largest number in
 * sight. Then its terms are scaled, and those that fall below the safe range are left to the error.
 */
#ifndef CLR_KERNELS_ARITH_SCALE_H
#define CLR_KERNELS_ARITH_SCALE_H

#include "kernels/arith/ball.h"

#define SUM_RANGE_BITS 800
#define FACTOR_RANGE_BITS 300 /* of elements that are multiplied */
#define PRODUCT_RANGE_BITS (2 * FACTOR_RANGE_BITS)
STATIC_ASSERT(SUM_RANGE_BITS + 2 + COUNT_BITS < 1023 - 27,
              "no sum overflows, even when product_minus() splits it");
STATIC_ASSERT(PRODUCT_RANGE_BITS + 4 + 2 * COUNT_BITS < 1023 - 27,
              "nor does a sum of products, times its count");
STATIC_ASSERT(PRODUCT_RANGE_BITS + 2 * 52 < 960, "the rest of every product is a double");

/* Terms of more than two factors get no scale. Their elements have to lie within 2^+-this, as
 * float32 do. */
#define UNSCALED_RANGE_BITS 180
STATIC_ASSERT(-UNSCALED_RANGE_BITS - 52 >= LEAST_SAFE_UNIT_OF_FOUR, "no product underflows");

/* The exponent of zero. Halved, or with a scale or another exponent added, it stays below
 * LEAST_TOP, as no other does. */
#define NO_EXPONENT (-(1 << 20))
#define LEAST_TOP (NO_EXPONENT / 4)

INLINE reals power_of_two(longs exponent) { return AS(f64, AS(u64, exponent + 1023) << 52); }

#define POWER_OF_TWO(exponent) power_of_two(SPLAT(i64, exponent))

/* The greatest magnitude of some numbers, and the least that is not zero. Either may be too small
 * by up to 2^32 of its last places. A NaN may count or not. */
typedef struct {
    reals most, least;
} sizes;

/* One less than a zero wraps around, to the greatest integer or to a NaN, and is never the least.
 */
INLINE sizes sizes_of(const reals *x, int n) {
#if ON_DEVICE && LANES == 1
    /* The upper words do, and spare a GPU its double-precision units. */
    u32 most = 0, least = 0xffe00000U;
    UNROLL
    for (int k = 0; k < n; k++) {
        const u64 bits = AS(u64, x[k]);
        const u32 size = (u32)(bits >> 32) << 1 | ((u32)bits != 0);
        most = GREATEST(u32, most, size);
        least = LEAST(u32, least, size - 1);
    }
    const sizes found = {AS(f64, (u64)(most >> 1) << 32), AS(f64, (u64)(least >> 1) << 32)};
#else
    sizes found = {REALS(0), UNBOUNDED};
    UNROLL
    for (int k = 0; k < n; k++) {
        const reals size = size_of(x[k]), below = AS(f64, AS(i64, size) - 1);
        found.most = GREATEST(f64, size, found.most);
        found.least = LEAST(f64, below, found.least);
    }
#endif
    return found;
}

/* A NaN may pass, since nothing else then matters. */
INLINE bool are_usual(sizes found, longs scale, int range_bits) {
    return !RARELY(ANY((found.most >= POWER_OF_TWO(range_bits)) |
                       (found.least < POWER_OF_TWO(-range_bits)) | (scale != 0)));
}

INLINE longs exponent_field(reals x) { return AS(i64, AS(u64, x) << 1 >> 53); }

/* x is mantissa_of(x) * 2^exponent_of(x). A mantissa is below 2, and a multiple of 2^-52. What is
 * not finite is its own mantissa. */
INLINE longs exponent_of(reals x) {
    return PICK(i64, x == 0.0, SPLAT(i64, NO_EXPONENT),
                GREATEST(i64, exponent_field(x), SPLAT(i64, 1)) - 1023);
}

INLINE reals mantissa_of(reals x) {
    const ulongs bits = AS(u64, x), one = (bits & SIGN_BIT(TYPE_F64)) | AS(u64, REALS(1));
    const reals led = AS(f64, (bits & ~INFINITY_BITS(TYPE_F64)) | one);
    const reals finite = led - PICK(f64, exponent_field(x) == 0, AS(f64, one), REALS(0));
    return PICK(f64, exponent_field(x) == 2047, x, finite);
}

/* 2^exponent, or zero below the safe range. Then, unless it is that of zero, it sets `*dropped`. */
INLINE reals factor_within(longs exponent, int range_bits, longs *dropped) {
    *dropped |= TRUTH((exponent < -range_bits) & (exponent > LEAST_TOP));
    return PICK(f64, exponent < -range_bits, REALS(0),
                power_of_two(LEAST(i64, exponent, SPLAT(i64, 1023))));
}

/* x * 2^by: exactly, or dropped. What is not finite stays as it is. */
INLINE reals shifted(reals x, longs by, int range_bits, longs *dropped) {
    const reals factor = factor_within(exponent_of(x) + by, range_bits, dropped);
    return PICK(f64, exponent_field(x) == 2047, x, mantissa_of(x) * factor);
}

/* Allows for a block of dropped terms, or of products of two mantissas. */
INLINE void ball_allow_drops(ball *b, longs dropped, int range_bits) {
    b->error += PICK(f64, dropped != 0, POWER_OF_TWO(5 - range_bits), REALS(0));
}
STATIC_ASSERT(2 * BLOCK <= 16, "a block drops less than 2^5 times the foot of the safe range");

/* Multiplies by 2^by, and leaves the parts that are then below the safe range to the error. */
OUTLINE void ball_shift(ball *b, longs by, int range_bits) {
    longs dropped = SPLAT(i64, 0);
    b->high = shifted(b->high, by, range_bits, &dropped);
    b->low = shifted(b->low, by, range_bits, &dropped);
    b->error = shifted(b->error, by, range_bits, &dropped);
    ball_allow_drops(b, dropped, range_bits);
}

/* The exponent of what a state holds. Once that is not finite, no scale can change it. */
INLINE longs held_exponent(reals size) {
    return PICK(i64, size < UNBOUNDED, exponent_of(size), SPLAT(i64, NO_EXPONENT));
}

INLINE longs ball_exponent(const ball *b) {
    return held_exponent(GREATEST(f64, size_of(b->low) + b->error, size_of(b->high)));
}

/* The exponent of the largest. An infinity's is above all others. */
INLINE longs top_exponent(sizes found) {
    return PICK(i64, found.least < UNBOUNDED,
                GREATEST(i64, exponent_field(found.most), SPLAT(i64, 1)) - 1023,
                SPLAT(i64, NO_EXPONENT));
}

/* The scale nearest to 0 that puts the exponent `top` into the upper two thirds of the safe range.
 * What is then dropped lies 200 bits or more below it. Scales go in large even steps, so that they
 * seldom change, and lanes mostly agree. The least brings even the least subnormal, or its square,
 * that far. */
#define SCALE_STEP 256
#define LEAST_SCALE (-1000)
STATIC_ASSERT(SCALE_STEP <= FACTOR_RANGE_BITS, "a step stays in that part of the safe range");
STATIC_ASSERT(LEAST_EXPONENT(TYPE_F64) - 1 - LEAST_SCALE >= -FACTOR_RANGE_BITS / 3,
              "no scale has to be less");

INLINE longs scale_for(longs top, int range_bits) {
    const longs zero = SPLAT(i64, 0),
                least =
                    SPLAT(i64, range_bits == PRODUCT_RANGE_BITS ? 2 * LEAST_SCALE : LEAST_SCALE);
    const longs above = GREATEST(i64, top - range_bits + (SCALE_STEP - 1), zero) & -SCALE_STEP;
    const longs below = LEAST(i64, top + range_bits / 3, zero) & -SCALE_STEP;
    return PICK(i64, top > LEAST_TOP, GREATEST(i64, above + below, least), zero);
}

/* Brings a sum to a scale that is `by` less. Lanes that keep their scale keep all their parts. */
OUTLINE void rescale(ball *sum, longs by, int range_bits) {
    ball moved = *sum;
    ball_shift(&moved, by, range_bits);
    sum->high = PICK(f64, by == 0, sum->high, moved.high);
    sum->low = PICK(f64, by == 0, sum->low, moved.low);
    sum->error = PICK(f64, by == 0, sum->error, moved.error);
}

/* Gives a sum the scale that suits both it and terms with exponents up to `top`. */
INLINE void fit_scale(ball *sum, longs *scale, longs top, int range_bits) {
    const longs fitted = scale_for(GREATEST(i64, ball_exponent(sum) + *scale, top), range_bits);
    if (ANY(fitted != *scale)) rescale(sum, *scale - fitted, range_bits);
    *scale = fitted;
}

OUTLINE void share_scale(ball *a, longs *a_scale, ball *b, longs *b_scale, int range_bits) {
    fit_scale(a, a_scale, ball_exponent(b) + *b_scale, range_bits);
    rescale(b, *b_scale - *a_scale, range_bits);
    *b_scale = *a_scale;
}

/* Brings elements into a safe range. A scale that was fitted to them lies between -1000 and 1000.
 */
typedef struct {
    reals foot; /* what is smaller is dropped */
    reals factor;
} scaling;

INLINE scaling scaling_for(longs scale, int range_bits) {
    const scaling by = {
        PICK(f64, scale - range_bits < -1022, REALS(0), power_of_two(scale - range_bits)),
        power_of_two(-scale)};
    return by;
}

/* Exact, or dropped. A subnormal is multiplied with a leading one, which is then taken off. */
INLINE reals scaled(reals x, scaling by) {
    const ulongs bits = AS(u64, x), least_normal = AS(u64, REALS(0x1p-1022));
    const ulongs kept = PICK(u64, size_of(x) < by.foot, SPLAT(u64, 0), bits);
    const ulongs lead = PICK(u64, (size_of(x) < 0x1p-1022) & (by.foot == 0.0),
                             (bits & SIGN_BIT(TYPE_F64)) | least_normal, SPLAT(u64, 0));
    return AS(f64, kept | lead) * by.factor - AS(f64, lead) * by.factor;
}

/* Scales a block and its sizes. */
INLINE void scale_block(reals *x, int n, sizes *found, longs scale, int range_bits) {
    const scaling by = scaling_for(scale, range_bits);
    UNROLL
    for (int k = 0; k < n; k++) x[k] = scaled(x[k], by);
    found->most = scaled(found->most, by);
    found->least = scaled(found->least, by);
}

INLINE longs drops_any(sizes found, longs scale, int range_bits) {
    return TRUTH(found.least < scaling_for(scale, range_bits).foot);
}

/* As ball_round(), for b * 2^scale.
 *
 * The ball is brought to between 1 and 2. For a narrow type, all beyond 2^200 is infinite and all
 * below 2^-200 is zero, so a smaller power stands for the true one. A normal float64 is rounded
 * first and scaled after. A subnormal one is rounded as its sum with the least normal, whose last
 * place it has; if the ball's middle is on the other side of that number than the truth, both ends
 * can agree only on the number itself. All this takes a ball that is clear of zero, or is zero. */
OUTLINE ulongs ball_round_scaled(const ball *given, longs scale, int type) {
    ball b = *given;
    ball_normalise(&b);
    const longs own = PICK(i64, b.high == 0.0, SPLAT(i64, 0), exponent_of(b.high));
    const longs true_exponent = PICK(i64, b.high == 0.0, own, own + scale);
    const int limit = type == TYPE_F64 ? 1100 : 200;
    const longs exponent =
        LEAST(i64, GREATEST(i64, true_exponent, SPLAT(i64, -limit)), SPLAT(i64, limit));
    ball_shift(&b, -own, PRODUCT_RANGE_BITS);
    const longs clear =
        TRUTH(((size_of(b.high) >= 1.0) & (size_of(b.high) < 2.0) & (b.error < 0.125)) |
              ((b.high == 0.0) & (b.error == 0.0)));
    const ulongs unproven = SPLAT(u64, UNPROVEN_BITS(type)),
                 sign = AS(u64, b.high) & SIGN_BIT(TYPE_F64);

    const ulongs least_normal =
        PICK(u64, exponent < -1022, AS(u64, power_of_two(-1022 - exponent)), SPLAT(u64, 0));
    if (type == TYPE_F64) {
        ball_add(&b, AS(f64, least_normal | sign));
    } else {
        b.high *= power_of_two(exponent);
        b.low *= power_of_two(exponent);
        b.error *= power_of_two(exponent);
    }
    ulongs bits = ball_round(b, type);
    /* Far beyond the range, even a ball that straddles a boundary is an infinity. */
    const longs proven = clear & TRUTH((bits != unproven) | (exponent > 1024));
    if (type == TYPE_F64) {
        const ulongs infinity = SPLAT(u64, INFINITY_BITS(TYPE_F64)),
                     rounded = bits & ~SIGN_BIT(TYPE_F64);
        const ulongs size = PICK(u64, exponent < -1022, rounded - least_normal,
                                 rounded + (AS(u64, exponent) << 52));
        bits = sign | PICK(u64, exponent > 1023, infinity, size);
    }
    return PICK(u64, proven != 0, bits, unproven);
}

/* By value, or the caller's ball would stay in memory on the usual way too. */
INLINE ulongs round_scaled(ball b, longs scale, int type) {
    return ball_round_scaled(&b, scale, type);
}

#endif

/* The plain variance's own finish. It was measured at 2.4 ns an output against 5.5 for the general
 * formula, whose balls have no third double. The spread is n * sum(x^2) - sum(x)^2.
 *
 * A rough spread proves most results. Where it does not, a close one is taken, which is exact
 * unless the elements lie some 25 binades apart. Ties are common then: half the distance of two
 * floats often has one bit too many. So a result that is still in doubt is compared with the
 * boundary beside it.
 *
 * No product here underflows. The parts of a sum are multiples of the last place at the foot of the
 * safe range. */
#ifndef CLR_KERNELS_REDUCE_STATE_VARIANCE_H
#define CLR_KERNELS_REDUCE_STATE_VARIANCE_H

#include "kernels/arith/triple.h"
#include "kernels/reduce/state/moments.h"

INLINE triple squares_of(const state *s) {
#if WIDE_SQUARES
    const triple squares = {s->head, s->squares};
#else
    const triple squares = {s->squares.high, {s->squares.low, REALS(0), s->squares.error}};
#endif
    return squares;
}

/* The error of the squares, which the loose additions overstate. Every square, and so every sum of
 * them, rounded or not, is a multiple of the square of the least element's ulp: an error below that
 * is none. */
INLINE reals squares_error(const state *s) {
#if TYPE_IS_FLOAT(ELEMENT)
    longs dropped = SPLAT(i64, 0);
    const reals finest = IS_SCALED
                             ? shifted(s->finest, -SCALE_OF(&s->total), FACTOR_RANGE_BITS, &dropped)
                             : s->finest;
    const reals ulp = finest * POWER_OF_TWO(-1 - FRACTION_BITS(ELEMENT)), grain = ulp * ulp;
#else
    const reals grain = REALS(1);
#endif
    return PICK(f64, s->squares.error * 2.0 < grain, REALS(0), s->squares.error);
}

/* What the error of the sum does to its square. */
INLINE reals error_of_square(ball sum) {
    return scale_error(sum.error, (size_of(sum.high) + size_of(sum.low) + sum.error) * 4.0);
}

/* All ones where the spread is not zero. The keys of -0.0 and +0.0 are -1 and 0. */
INLINE longs varying_lanes(const state *s) {
    const longs least = s->range.least, greatest = s->range.greatest;
    const longs differ = TRUTH(least != greatest);
    return TYPE_IS_FLOAT(ELEMENT) ? differ & TRUTH((least != -1) | (greatest != 0)) : differ;
}

INLINE ball kept_ball(ball b, longs holds) {
    const ball some = {kept(b.high, holds), kept(b.low, holds), kept(b.error, holds)};
    return some;
}

/* The leading products cancel exactly. The others are added plainly: `small` bounds them all, and
 * they meet six roundings of at most 2^-53 of it. */
INLINE ball rough_spread(const state *s) {
    const reals n = real_of(s->total.count);
    const ball sum = s->total.sum;
    const triple squares = squares_of(s);
    const reals plus = n * squares.top, minus = sum.high * sum.high;
    const reals rests =
        product_minus(n, squares.top, plus) - product_minus(sum.high, sum.high, minus);
    const reals more = n * (squares.rest.high + squares.rest.low),
                less = (sum.high * 2.0 + sum.low) * sum.low;
    const reals small = (plus + minus) * 0x1p-52 + size_of(more) + size_of(less);
    ball spread = {plus, REALS(0), small * 0x1p-50 + n * s->squares.error + error_of_square(sum)};
    spread.low = add_and_rest(&spread.high, -minus) + ((rests + more) - less);
    return kept_ball(spread, varying_lanes(s));
}

INLINE triple close_spread(const state *s) {
    const reals n = real_of(s->total.count);
    ball sum = s->total.sum;
    ball_normalise(&sum);
    const triple squares = squares_of(s);
    const reals plus = n * squares.top, minus = sum.high * sum.high, lows = sum.low * sum.low;
    triple spread = {plus, ball_of(REALS(0))};
    spread.rest.high = add_and_rest(&spread.top, -minus);
    ball_add(&spread.rest, product_minus(n, squares.top, plus));
    ball_add(&spread.rest, -product_minus(sum.high, sum.high, minus));
    ball_add_product(&spread.rest, n, squares.rest.high);
    ball_add_product(&spread.rest, sum.high * -2.0, sum.low);
    ball_add_low(&spread.rest, -lows);
    ball_add_low(&spread.rest, -product_minus(sum.low, sum.low, lows));
    if (WIDE_SQUARES) {
        const reals last = n * squares.rest.low;
        ball_add_low(&spread.rest, last);
        ball_add_low(&spread.rest, product_minus(n, squares.rest.low, last));
    }
    spread.rest.error += n * squares_error(s) + error_of_square(sum);
    spread.top = kept(spread.top, varying_lanes(s));
    spread.rest = kept_ball(spread.rest, varying_lanes(s));
    return spread;
}

/* The first quotient is right to 2^-52, so its remainder and the two low parts come to less than
 * 2^-50 of the spread. They meet at most eight relative errors of 2^-53. The divisor is at least
 * 2^-53, and one beyond 2^150 could make the quotient underflow. */
INLINE ball variance_of(ball spread, const variance_divisor *d, bool root) {
    ball_normalise(&spread);
    const reals inverse = 1.0 / d->high, first = spread.high * inverse;
    const reals rest = (spread.low - product_minus(first, d->high, spread.high)) - first * d->low;
    const reals error = scale_error(spread.error, inverse) + size_of(first) * 0x1p-99;
    const ball variance = {first, rest * inverse, PICK(f64, d->high < 0x1p150, error, UNBOUNDED)};
    return root ? ball_root(variance) : variance;
}

/* A ball that rounds as the variance or its root does, in any type.
 *
 * Every rounding boundary is a multiple of `step`, a quarter of a double's last place. If the error
 * is small, the truth is less than a step from the nearest multiple, high + near. It then rounds as
 * that does, moved half a step to the truth's side. `near` is zero or a power of two, so products
 * with it are exact. */
OUTLINE void close_variance(ball *result, const state *s, const state *imaginary, int components,
                            const variance_divisor *d, bool root) {
    triple spread = {REALS(0), ball_of(REALS(0))};
    NO_UNROLL
    for (int k = 0; k < components; k++) {
        const state part = k ? *imaginary : *s;
        const triple own = close_spread(&part);
        if (k)
            triple_merge(&spread, &own);
        else
            spread = own;
    }
    triple_normalise(&spread);
    ball value = variance_of(ball_of_triple(&spread), d, root);
    ball_normalise(&value);
    *result = value;

    const reals high = value.high, step = AS(f64, AS(i64, high) & AS(i64, UNBOUNDED)) * 0x1p-54;
    const reals near = (value.low + step * 0x1.8p52) - step * 0x1.8p52;
    const longs in_doubt = d->is_high & TRUTH((size_of(value.low - near) <= value.error * 8.0) &
                                              (value.error * 8.0 < step) & (spread.top > 0x1p-800));
    if (!ANY(in_doubt != 0)) return;

    const reals less = -d->high;
    if (root) {
        const reals square = high * high;
        triple_add_product(&spread, less, square);
        ball_add_product(&spread.rest, less, product_minus(high, high, square));
        ball_add_product(&spread.rest, less, high * near * 2.0);
        ball_add_low(&spread.rest, less * (near * near));
    } else {
        triple_add_product(&spread, less, high);
        ball_add(&spread.rest, less * near);
    }
    const reals side = triple_sign(spread);
    const longs settled = in_doubt & TRUTH(side == side);
    result->low = PICK(f64, settled != 0, near + side * step * 0.5, value.low);
    result->error = PICK(f64, settled != 0, REALS(0), value.error);
}

/* With two `components`, which have one scale, the variance is that of complex numbers. */
OUTLINE void finish_variance(const state *s, const state *imaginary, int components, outlet out) {
    ball spread = rough_spread(s);
    reals special = s->total.sum.high * 0.0;
    longs varies = varying_lanes(s);
    if (components == 2) {
        ball_merge(&spread, rough_spread(imaginary));
        special += imaginary->total.sum.high * 0.0;
        varies |= varying_lanes(imaginary);
    }

    const reals n = real_of(s->total.count);
    const reals dof = n - AS(f64, SPLAT(u64, out.job->reduction.ddof));
    const variance_divisor d = divisor_of(n, out.job->reduction.ddof);
    if (ANY((dof <= 0.0) | (n == 0.0))) {
        note_if(out, NOTE_EMPTY, TRUTH(n == 0.0));
        note_if(out, NOTE_NO_DOF, TRUTH(dof <= 0.0));
        /* As in NumPy, the spread is divided by zero. */
        const reals quotient = out.job->reduction.skip_nan
                                   ? NOT_A_NUMBER
                                   : PICK(f64, varies != 0, UNBOUNDED, NOT_A_NUMBER);
        special += PICK(f64, n == 0.0, NOT_A_NUMBER, PICK(f64, dof <= 0.0, quotient, REALS(0)));
    }

    NO_UNROLL
    for (int result = FORMULA_VAR; result <= FORMULA_STD; result++) {
        if (!wants(out, result)) continue;
        const bool root = result == FORMULA_STD;
        const int type = result_type(out, result);
        const longs scale = root ? SCALE_OF(&s->total) : SCALE_OF(&s->total) + SCALE_OF(&s->total);
        enclosure e = {variance_of(spread, &d, root), scale, special};
        ulongs bits = SPLAT(u64, UNPROVEN_BITS(type));
        NO_UNROLL
        for (int attempt = 0; attempt < 2; attempt++) {
            if (attempt > 0) {
                ball closer;
                close_variance(&closer, s, imaginary, components, &d, root);
                e.value = closer;
            }
            bits = round_enclosure(e, HAS_SCALE(&s->total), type);
            if (!ANY(unproven_lanes(bits, type) != 0)) break;
        }
        deliver_rounded(out, result, bits);
    }
}

/* What only describe() wants. */
OUTLINE void finish_description(const state *s, outlet out) {
    deliver(out, FORMULA_COUNT, CONVERT(u64, s->total.count));
    wide_range_finish(&s->range, out);
#if !TYPE_IS_FLOAT(ELEMENT)
    deliver(out, FORMULA_SUM, s->wrapped);
#endif
    NO_UNROLL
    for (int result = TYPE_IS_FLOAT(ELEMENT) ? FORMULA_SUM : FORMULA_MEAN; result <= FORMULA_MEAN;
         result++)
        total_finish(&s->total, out, result);
}

INLINE void state_finish(const state *s, outlet out) {
    if (wants(out, FORMULA_COUNT)) finish_description(s, out);
    finish_variance(s, s, 1, out);
}

INLINE void state_finish_pair(const state *real, const state *imaginary, outlet out) {
    state a = *real, b = *imaginary;
    match_scales(&a, &b);
    finish_variance(&a, &b, 2, out);
}

#endif

/* The variance and the covariance are a comoment over n * (n - ddof), and the deviation is the root
 * of the variance. For complex elements, the comoments of both components add up.
 *
 * The comoment of a and b is n * sum(ab) - sum(a) * sum(b), which centres do not change. The
 * arguments `a`, `b` and `ab` are the OF_ of those three sums.
 *
 * If n - ddof is not positive, the result is NumPy's: NaN with `skip_nan`, and otherwise the
 * comoment over zero. */
#ifndef CLR_KERNELS_STATS_VARIANCE_H
#define CLR_KERNELS_STATS_VARIANCE_H

#include "kernels/stats/views.h"

#if SEES_BALLS

INLINE ball ball_comoment(const ball_view *v, int a, int b, int ab) {
    ball comoment = ball_times(v->sums[ab], v->count);
    ball_merge(&comoment, ball_negated(ball_multiply(v->sums[a], v->sums[b])));
    return comoment;
}

/* One copy of the code, for all but the variance of x. */
OUTLINE void find_comoment(ball *comoment, const ball_view *v, int a, int b, int ab) {
    *comoment = ball_comoment(v, a, b, ab);
}

/* n * (n - ddof), which is high + low to within 2^-104 of it. If positive, it is at least 2^-53. */
typedef struct {
    reals high, low;
    longs is_high; /* exactly */
} variance_divisor;

INLINE variance_divisor divisor_of(reals n, u64 ddof) {
    reals freedom = n;
    const reals freedom_rest = add_and_rest(&freedom, -AS(f64, SPLAT(u64, ddof)));
    const reals product = n * freedom, rest = product_minus(n, freedom, product);
    const variance_divisor d = {product, rest + n * freedom_rest,
                                TRUTH((rest == 0.0) & (freedom_rest == 0.0))};
    return d;
}

/* ball_divide() takes the divisor's leading 50 bits. With a ddof such as 1 or 0.5, those are all of
 * it, so ties and zeros stay known as such. With one such as 0.1, the excess is less than 2^-49 of
 * the divisor, and a correction of first order errs by less than 2^-96 of the quotient.
 *
 * A remainder could underflow if the comoment is below 2^-800, so such a quotient is not exact
 * either. A divisor beyond 2^100, which takes an absurd ddof, proves nothing. */
INLINE ball divide_comoment(ball comoment, variance_divisor d) {
    const reals leading = AS(f64, AS(i64, d.high) & SPLAT(i64, ~7));
    ball quotient = ball_divide(comoment, leading);
    const longs rounds =
        NOT(d.is_high) | (leading != d.high) | (size_of(comoment.high + comoment.low) < 0x1p-800);
    if (ANY(rounds)) {
        quotient.low -= quotient.high * (((d.high - leading) + d.low) / leading);
        quotient.error += kept(scale_error(size_of(quotient.high), REALS(0x1p-96)), rounds);
    }
    quotient.error = PICK(f64, (d.high > 0.0) & (d.high < 0x1p100), quotient.error, UNBOUNDED);
    return quotient;
}

/* The components of a complex element have one scale. The exact tier divides by zero. */
INLINE enclosure formula_variance(const ball_view *v, formula_call call) {
    const bool is_covariance = asks_for(call, FORMULA_COVARIANCE, FIELD_XY);
    ball comoment = is_covariance ? ball_of(REALS(0)) : ball_comoment(v, OF_X, OF_X, OF_XX);
    if (is_covariance || call.fields & FIELD_YY) {
        ball with_y;
        find_comoment(&with_y, v, is_covariance ? OF_X : OF_Y, OF_Y, is_covariance ? OF_XY : OF_YY);
        ball_merge(&comoment, with_y);
    }
    const variance_divisor d = divisor_of(v->count, call.ddof);
    const longs is_nan =
        (d.high <= 0.0) & (is_exactly_zero(comoment) | SPLAT(i64, call.skip_nan ? -1 : 0));
    enclosure e = {divide_comoment(comoment, d), v->scales[0],
                   nan_if_special(v) + nan_where(is_nan)};
    if (call.formula == FORMULA_STD)
        e.value = ball_root(e.value);
    else
        e.scale += is_covariance ? v->scales[1] : v->scales[0];
    return e;
}

#else

APART void find_comoment(clr_big *comoment, const exact_view *v, int a, int b, int ab) {
    clr_big term;
    clr_big_set(&term, false, (u64)v->count, 0);
    clr_big_multiply(comoment, &term, v->sums[ab]);
    clr_big_multiply(&term, v->sums[a], v->sums[b]);
    clr_big_subtract(comoment, &term);
}

/* Returns whether n - ddof is positive. */
APART bool find_divisor(clr_big *divisor, i64 n, u64 ddof) {
    const number less = decode(ddof, TYPE_F64);
    clr_big count, freedom;
    clr_big_set(&count, false, (u64)n, 0);
    clr_big_set(&freedom, !less.negative, less.magnitude, less.exponent);
    clr_big_add(&freedom, &count);
    clr_big_multiply(divisor, &count, &freedom);
    return freedom.count > 0 && !freedom.negative;
}

APART u64 formula_variance(exact_view *v, formula_call call) {
    const bool is_covariance = call.formula == FORMULA_COVARIANCE;
    const int type = call.type;
    clr_big comoment, divisor;
    find_comoment(&comoment, v, OF_X, is_covariance ? OF_Y : OF_X, is_covariance ? OF_XY : OF_XX);
    if (call.fields & FIELD_YY && !is_covariance) {
        clr_big *imaginary = &divisor; /* which spares the stack a number */
        find_comoment(imaginary, v, OF_Y, OF_Y, OF_YY);
        clr_big_add(&comoment, imaginary);
    }
    const bool has_freedom = find_divisor(&divisor, v->count, call.ddof);
    if (!has_freedom) v->notes |= 1U << NOTE_NO_DOF;
    if (v->count == 0) v->notes |= 1U << NOTE_EMPTY;
    if (v->count == 0 || specials_of_elements(v)) return NAN_BITS(type);
    if (has_freedom) return clr_big_round(&comoment, &divisor, call.formula == FORMULA_STD, type);
    if (call.skip_nan || comoment.count == 0) return NAN_BITS(type);
    return INFINITY_BITS(type) | (comoment.negative ? SIGN_BIT(type) : 0);
}

#endif

#endif

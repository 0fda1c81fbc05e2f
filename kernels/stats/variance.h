/* The variance and the covariance are a comoment over n * (n - ddof), and the deviation is the root
 * of the variance. The standard error is the root of the variance over n. For complex elements, the
 * comoments of both components add up.
 *
 * The comoment of a and b is n * sum(ab) - sum(a) * sum(b), which centres do not change. The
 * arguments `a`, `b` and `ab` are the OF_ of those three sums. With weights, their sum takes the
 * place of n.
 *
 * If n - ddof is not positive, the result is NumPy's: NaN with `skip_nan`, and otherwise the
 * comoment over zero. */
#ifndef CLR_KERNELS_STATS_VARIANCE_H
#define CLR_KERNELS_STATS_VARIANCE_H

#include "kernels/stats/views.h"

INLINE bool takes_root(formula_call call) {
    return call.formula == FORMULA_STD || call.formula == FORMULA_SEM;
}

#if SEES_BALLS

INLINE ball ball_comoment(const ball_view *v, bool weighted, int a, int b, int ab) {
    const ball products =
        weighted ? ball_multiply(v->sums[ab], v->sums[OF_W]) : ball_times(v->sums[ab], v->count);
    return ball_difference(products, ball_multiply(v->sums[a], v->sums[b]));
}

/* One copy of the code, for all but the variance of x. */
OUTLINE void find_comoment(ball *comoment, const ball_view *v, bool weighted, int a, int b,
                           int ab) {
    *comoment = ball_comoment(v, weighted, a, b, ab);
}

/* The comoment of a covariance, or else those of x and of any y. */
INLINE ball spread_of(const ball_view *v, formula_call call, bool weighted) {
    const bool is_covariance = asks_for(call, FORMULA_COVARIANCE, FIELD_XY);
    ball comoment =
        is_covariance ? ball_of(REALS(0)) : ball_comoment(v, weighted, OF_X, OF_X, OF_XX);
    if (is_covariance || call.fields & FIELD_YY) {
        ball with_y;
        find_comoment(&with_y, v, weighted, is_covariance ? OF_X : OF_Y, OF_Y,
                      is_covariance ? OF_XY : OF_YY);
        ball_merge(&comoment, with_y);
    }
    return comoment;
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

/* With a ddof of 0, the deviation of two elements is half their distance. That is often a tie,
 * which no root would prove. So a layout that knows the distance uses this for such a `pair`. */
INLINE ball half_distance_where(longs pair, ball distance, ball otherwise) {
    ball_normalise(&distance);
    const reals half_size = PICK(f64, distance.high < 0.0, REALS(-0.5), REALS(0.5));
    const ball found = {distance.high * half_size, distance.low * half_size, distance.error};
    const longs is_exact = TRUTH((size_of(found.high + found.high) == size_of(distance.high)) &
                                 (size_of(found.low + found.low) == size_of(distance.low)));
    return ball_where((pair & is_exact) != 0, found,
                      otherwise); /* Halving a subnormal may round. */
}

/* The components of a complex element have one scale. The exact tier divides by zero. */
INLINE enclosure formula_variance(const ball_view *v, formula_call call) {
    const bool is_covariance = asks_for(call, FORMULA_COVARIANCE, FIELD_XY);
    const ball comoment = spread_of(v, call, false);
    const variance_divisor d = divisor_of(v->count, call.ddof);
    const longs is_nan =
        (d.high <= 0.0) & (is_exactly_zero(comoment) | SPLAT(i64, call.skip_nan ? -1 : 0));
    enclosure e = {divide_comoment(comoment, d), v->scales[0],
                   nan_if_special(v) + nan_where(is_nan)};
    if (call.formula == FORMULA_SEM) e.value = ball_divide(e.value, v->count);
    if (takes_root(call))
        e.value = ball_root(e.value);
    else
        e.scale += is_covariance ? v->scales[1] : v->scales[0];
    return e;
}

#else

APART void find_comoment(clr_big *comoment, const exact_view *v, bool weighted, int a, int b,
                         int ab) {
    clr_big term;
    clr_big_set(&term, false, (u64)v->count, 0);
    clr_big_multiply(comoment, weighted ? v->sums[OF_W] : &term, v->sums[ab]);
    clr_big_multiply(&term, v->sums[a], v->sums[b]);
    clr_big_subtract(comoment, &term);
}

/* The comoment of a covariance, or else those of x and of any y. `spare` is overwritten. */
INLINE void find_spread(clr_big *comoment, clr_big *spare, const exact_view *v, formula_call call) {
    const bool is_covariance = call.formula == FORMULA_COVARIANCE,
               weighted = is_weighted(call.fields);
    find_comoment(comoment, v, weighted, OF_X, is_covariance ? OF_Y : OF_X,
                  is_covariance ? OF_XY : OF_XX);
    if (call.fields & FIELD_YY && !is_covariance) {
        find_comoment(spare, v, weighted, OF_Y, OF_Y, OF_YY);
        clr_big_add(comoment, spare);
    }
}

/* Returns whether n - ddof is positive. */
APART bool find_divisor(clr_big *divisor, const exact_view *v, formula_call call) {
    const number less = decode(call.ddof, TYPE_F64);
    clr_big count, freedom;
    clr_big_set(&count, false, (u64)v->count, 0);
    const clr_big *n = is_weighted(call.fields) ? v->sums[OF_W] : &count;
    clr_big_set(&freedom, !less.negative, less.magnitude, less.exponent);
    clr_big_add(&freedom, n);
    clr_big_multiply(divisor, n, &freedom);
    if (call.formula == FORMULA_SEM) clr_big_scale(divisor, (u64)v->count);
    return clr_big_is_positive(&freedom);
}

APART u64 formula_variance(exact_view *v, formula_call call) {
    const int type = call.type;
    clr_big comoment, divisor;
    find_spread(&comoment, &divisor, v, call);
    const bool has_freedom = find_divisor(&divisor, v, call);
    if (!has_freedom) v->notes |= 1U << NOTE_NO_DOF;
    if (v->count == 0) v->notes |= 1U << NOTE_EMPTY;
    if (v->count == 0 || specials_of_elements(v)) return NAN_BITS(type);
    if (has_freedom) return clr_big_round(&comoment, &divisor, takes_root(call), type);
    if (call.skip_nan || comoment.count == 0) return NAN_BITS(type);
    return INFINITY_BITS(type) | (comoment.negative ? SIGN_BIT(type) : 0);
}

#endif

#endif

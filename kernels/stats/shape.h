/* Skewness and kurtosis. With Sk for the sum of x^k, these are n^k times the central moments:
 *
 *   M2 = n S2 - S1^2
 *   M3 = n^2 S3 - S1 (3 M2 + S1^2)
 *   M4 = n^3 S4 - S1 (4 M3 + S1 (6 M2 + S1^2))
 *
 * The skewness is M3 / M2^1.5, and without bias, that times sqrt(n (n - 1)) / (n - 2).
 * Fisher's kurtosis is M4 / M2^2 - 3, and without bias,
 * (n - 1) ((n + 1) M4 - 3 (n - 1) M2^2) / ((n - 2) (n - 3) M2^2). Pearson's is 3 more.
 *
 * All are NaN if x is constant, or if there are too few elements for the divisor. */
#ifndef CLR_KERNELS_STATS_SHAPE_H
#define CLR_KERNELS_STATS_SHAPE_H

#include "kernels/stats/variance.h"

INLINE bool is_unbiased(formula_call call) {
    return call.formula == FORMULA_UNBIASED_SKEW || call.formula == FORMULA_UNBIASED_KURTOSIS ||
           call.formula == FORMULA_UNBIASED_PEARSON;
}

INLINE bool is_pearsons(formula_call call) {
    return call.formula == FORMULA_PEARSON || call.formula == FORMULA_UNBIASED_PEARSON;
}

#if SEES_BALLS

/* times * moment + S1 * inner: one step of the brackets above. */
INLINE ball bracket(const ball_view *v, f64 times, ball moment, ball inner) {
    ball sum = ball_times(moment, REALS(times));
    ball_merge(&sum, ball_multiply(v->sums[OF_X], inner));
    return sum;
}

/* M3 or M4, from its outer bracket. */
INLINE ball central_moment(const ball_view *v, int of, ball outer) {
    ball powers = v->sums[of];
    NO_UNROLL
    for (int k = 1; k < degree_of(of, false); k++) powers = ball_times(powers, v->count);
    return ball_difference(powers, ball_multiply(v->sums[OF_X], outer));
}

INLINE ball third_moment(const ball_view *v, ball second) {
    return central_moment(v, OF_XXX, bracket(v, 3, second, v->sums[OF_X]));
}

INLINE enclosure enclose_shape(const ball_view *v, ball value, ball second, int least_count) {
    const longs is_nan = is_exactly_zero(second) | (v->count < (f64)least_count);
    const enclosure e = {value, SPLAT(i64, 0), nan_if_special(v) + nan_where(is_nan)};
    return e;
}

/* As M3 / M2 over the root of M2, which keeps clear of the sixth degree. */
INLINE enclosure formula_skew(const ball_view *v, formula_call call) {
    const reals n = v->count;
    const ball second = ball_comoment(v, false, OF_X, OF_X, OF_XX);
    ball third = third_moment(v, second), rooted = second;
    if (is_unbiased(call)) {
        third = ball_divide(ball_times(third, n - 1.0), n - 2.0);
        rooted = ball_divide(ball_times(second, n - 1.0), n);
    }
    ball value = ball_quotient(ball_quotient(third, second), ball_root(rooted));
    const longs is_symmetric = (n == 2.0) & is_surely_positive(second); /* as no ball would prove */
    value = ball_where(is_symmetric, ball_of(REALS(0)), value);
    return enclose_shape(v, value, second, is_unbiased(call) ? 3 : 1);
}

INLINE enclosure formula_kurtosis(const ball_view *v, formula_call call) {
    const reals n = v->count;
    const ball second = ball_comoment(v, false, OF_X, OF_X, OF_XX);
    const ball outer = bracket(v, 4, third_moment(v, second), bracket(v, 6, second, v->sums[OF_X]));
    ball excess = central_moment(v, OF_XXXX, outer), divisor = ball_multiply(second, second);
    if (is_unbiased(call)) {
        excess = ball_difference(ball_times(excess, n + 1.0), ball_times(divisor, 3.0 * (n - 1.0)));
        excess = ball_times(excess, n - 1.0);
        divisor = ball_times(ball_times(divisor, n - 2.0), n - 3.0);
    } else {
        excess = ball_difference(excess, ball_times(divisor, REALS(3)));
    }
    if (is_pearsons(call)) ball_merge(&excess, ball_times(divisor, REALS(3)));
    return enclose_shape(v, ball_quotient(excess, divisor), second, is_unbiased(call) ? 4 : 1);
}

#else

/* sum += times * term, where `times` has a sign. */
APART void add_multiple(clr_big *sum, i64 times, const clr_big *term) {
    clr_big factor, product;
    clr_big_set(&factor, times < 0, times < 0 ? 0 - (u64)times : (u64)times, 0);
    clr_big_multiply(&product, &factor, term);
    clr_big_add(sum, &product);
}

/* M3 or M4, from its outer bracket. */
APART void find_central_moment(clr_big *moment, const exact_view *v, int of, const clr_big *outer) {
    clr_big powers;
    clr_big_set(&powers, false, 0, 0);
    clr_big_add(&powers, v->sums[of]);
    for (int k = 1; k < degree_of(of, false); k++) clr_big_scale(&powers, (u64)v->count);
    clr_big_multiply(moment, v->sums[OF_X], outer);
    clr_big_subtract(moment, &powers);
    moment->negative = !moment->negative && moment->count > 0;
}

/* Finds M2 and M3, and leaves 3 M2 + S1^2 in `bracket`. False if the result is NaN. */
INLINE bool find_moments(clr_big *second, clr_big *third, clr_big *bracket, const exact_view *v,
                         int least_count) {
    if (specials_of_elements(v) || v->count < least_count) return false;
    find_comoment(second, v, false, OF_X, OF_X, OF_XX);
    clr_big_multiply(bracket, v->sums[OF_X], v->sums[OF_X]);
    add_multiple(bracket, 3, second);
    find_central_moment(third, v, OF_XXX, bracket);
    return second->count > 0;
}

/* As the root of M3^2 / M2^3, with the sign of M3. */
APART u64 formula_skew(const exact_view *v, formula_call call) {
    const u64 n = (u64)v->count;
    clr_big second, third, spare, divisor;
    if (!find_moments(&second, &third, &spare, v, is_unbiased(call) ? 3 : 1))
        return NAN_BITS(call.type);
    clr_big_multiply(&spare, &second, &second);
    clr_big_multiply(&divisor, &spare, &second);
    clr_big *square = &spare;
    clr_big_multiply(square, &third, &third);
    square->negative = third.negative;
    for (u64 k = 0; k < 2 && is_unbiased(call); k++) {
        clr_big_scale(square, n - k);
        clr_big_scale(&divisor, n - 2);
    }
    return clr_big_round(square, &divisor, true, call.type);
}

APART u64 formula_kurtosis(const exact_view *v, formula_call call) {
    const i64 n = v->count;
    clr_big second, third, inner, outer;
    if (!find_moments(&second, &third, &inner, v, is_unbiased(call) ? 4 : 1))
        return NAN_BITS(call.type);
    add_multiple(&inner, 3, &second);
    clr_big_multiply(&outer, v->sums[OF_X], &inner);
    add_multiple(&outer, 4, &third);

    clr_big *excess = &third, *divisor = &inner; /* which spares the stack two numbers */
    find_central_moment(excess, v, OF_XXXX, &outer);
    clr_big_multiply(divisor, &second, &second);
    if (is_unbiased(call)) {
        clr_big_scale(excess, (u64)n + 1);
        add_multiple(excess, -3 * (n - 1), divisor);
        clr_big_scale(excess, (u64)n - 1);
        clr_big_scale(divisor, (u64)n - 2);
        clr_big_scale(divisor, (u64)n - 3);
    } else {
        add_multiple(excess, -3, divisor);
    }
    if (is_pearsons(call)) add_multiple(excess, 3, divisor);
    return clr_big_round(excess, divisor, false, call.type);
}

#endif

#endif

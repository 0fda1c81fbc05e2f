/* The variance, the deviation and the covariance with weights: those of variance.h, with the sum of
 * the weights as n. They are NaN if that sum is zero, or is no greater than ddof. Negative weights
 * can make a variance negative, and then its root is NaN too. */
#ifndef CLR_KERNELS_STATS_WEIGHTED_VARIANCE_H
#define CLR_KERNELS_STATS_WEIGHTED_VARIANCE_H

#include "kernels/stats/variance.h"

#if SEES_BALLS

/* A ddof that is next to nothing could underflow in the divisor. */
INLINE enclosure formula_weighted_variance(const ball_view *v, formula_call call) {
    const ball weights = v->sums[OF_W];
    const reals ddof = AS(f64, SPLAT(u64, call.ddof));
    ball freedom = weights;
    ball_add(&freedom, -ddof);
    const longs is_nan = is_exactly_zero(weights) | is_exactly_zero(freedom) |
                         is_surely_positive(ball_negated(freedom));
    ball divisor = ball_multiply(weights, freedom);
    divisor.error += kept(REALS(UNDERFLOW_LOSS), (ddof != 0.0) & (size_of(ddof) < LEAST_SAFE_SIZE));
    ball value = ball_quotient(spread_of(v, call, true), divisor);
    if (takes_root(call)) value = ball_root(value);
    const enclosure e = {ball_only_where(value, is_surely_positive(freedom)), SPLAT(i64, 0),
                         nan_if_special(v) + nan_where(is_nan)};
    return e;
}

#else

APART u64 formula_weighted_variance(const exact_view *v, formula_call call) {
    if (specials_of_elements(v) || v->sums[OF_W]->count == 0) return NAN_BITS(call.type);
    clr_big comoment, divisor;
    find_spread(&comoment, &divisor, v, call);
    const bool has_freedom = find_divisor(&divisor, v, call);
    const bool is_negative = comoment.count > 0 && comoment.negative != divisor.negative;
    if (!has_freedom || (takes_root(call) && is_negative)) return NAN_BITS(call.type);
    return clr_big_round(&comoment, &divisor, takes_root(call), call.type);
}

#endif

#endif

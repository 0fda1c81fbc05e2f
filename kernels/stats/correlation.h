/* The correlation is xy / sqrt(xx * yy), where those are the three comoments. It is NaN if x or y
 * is constant. With weights, it is NaN unless their sum, xx and yy are all positive. */
#ifndef CLR_KERNELS_STATS_CORRELATION_H
#define CLR_KERNELS_STATS_CORRELATION_H

#include "kernels/stats/variance.h"

#if SEES_BALLS

/* The scales cancel. The product of the roots may underflow. */
INLINE enclosure formula_correlation(const ball_view *v, formula_call call) {
    const bool weighted = is_weighted(call.fields);
    ball xy, roots[2];
    reals special = nan_if_special(v);
    UNROLL_ON_GPU
    for (int k = 0; k < 2; k++) {
        find_comoment(&roots[k], v, weighted, OF_X + k, OF_X + k, OF_XX + k);
        special += nan_where(is_exactly_zero(roots[k]));
        roots[k] = ball_root(roots[k]);
    }
    find_comoment(&xy, v, weighted, OF_X, OF_Y, OF_XY);
    ball divisor = ball_multiply(roots[0], roots[1]);
    divisor.error += UNDERFLOW_LOSS;
    if (weighted) {
        special += nan_where(is_exactly_zero(v->sums[OF_W]));
        divisor = ball_only_where(divisor, is_surely_positive(v->sums[OF_W]));
    }
    const enclosure e = {ball_quotient(xy, divisor), SPLAT(i64, 0), special};
    return e;
}

#else

/* As the root of xy^2 / (xx * yy), with the sign of xy. */
APART u64 formula_correlation(const exact_view *v, formula_call call) {
    const int type = call.type;
    const bool weighted = is_weighted(call.fields);
    if (specials_of_elements(v) || (weighted && !clr_big_is_positive(v->sums[OF_W])))
        return NAN_BITS(type);
    clr_big first, second, divisor;
    find_comoment(&first, v, weighted, OF_X, OF_X, OF_XX);
    find_comoment(&second, v, weighted, OF_Y, OF_Y, OF_YY);
    if (!clr_big_is_positive(&first) || !clr_big_is_positive(&second)) return NAN_BITS(type);
    clr_big_multiply(&divisor, &first, &second);
    find_comoment(&first, v, weighted, OF_X, OF_Y, OF_XY);
    clr_big_multiply(&second, &first, &first);
    second.negative = first.negative;
    return clr_big_round(&second, &divisor, true, type);
}

#endif

#endif

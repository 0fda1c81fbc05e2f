/* The correlation is xy / sqrt(xx * yy), where those are the three comoments. It is NaN if x or y
 * is constant. */
#ifndef CLR_KERNELS_STATS_CORRELATION_H
#define CLR_KERNELS_STATS_CORRELATION_H

#include "kernels/stats/variance.h"

#if SEES_BALLS

/* The scales cancel. The product of the roots may underflow. */
INLINE enclosure formula_correlation(const ball_view *v, formula_call call) {
    (void)call;
    ball xy, roots[2];
    reals special = nan_if_special(v);
    UNROLL_ON_GPU
    for (int k = 0; k < 2; k++) {
        find_comoment(&roots[k], v, OF_X + k, OF_X + k, OF_XX + k);
        special += nan_where(is_exactly_zero(roots[k]));
        roots[k] = ball_root(roots[k]);
    }
    find_comoment(&xy, v, OF_X, OF_Y, OF_XY);
    ball divisor = ball_multiply(roots[0], roots[1]);
    divisor.error += UNDERFLOW_LOSS;
    const enclosure e = {ball_quotient(xy, divisor), SPLAT(i64, 0), special};
    return e;
}

#else

/* As the root of xy^2 / (xx * yy), with the sign of xy. */
APART u64 formula_correlation(const exact_view *v, formula_call call) {
    const int type = call.type;
    if (specials_of_elements(v)) return NAN_BITS(type);
    clr_big first, second, divisor;
    find_comoment(&first, v, OF_X, OF_X, OF_XX);
    find_comoment(&second, v, OF_Y, OF_Y, OF_YY);
    clr_big_multiply(&divisor, &first, &second);
    if (divisor.count == 0) return NAN_BITS(type);
    find_comoment(&first, v, OF_X, OF_Y, OF_XY);
    clr_big_multiply(&second, &first, &first);
    second.negative = first.negative;
    return clr_big_round(&second, &divisor, true, type);
}

#endif

#endif

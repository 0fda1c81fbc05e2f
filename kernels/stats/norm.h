/* The 2-norm is the root of sum(xx), plus sum(yy) for complex elements. It is NaN if an element is,
 * and otherwise infinite if one is. */
#ifndef CLR_KERNELS_STATS_NORM_H
#define CLR_KERNELS_STATS_NORM_H

#include "kernels/stats/views.h"

#if SEES_BALLS

/* The components of a complex element have one scale. */
INLINE enclosure enclose_norm(const ball_view *v, bool is_complex) {
    enclosure e = {v->sums[OF_XX], v->scales[0], v->specials[OF_XX]};
    if (is_complex) {
        ball_merge(&e.value, v->sums[OF_YY]);
        e.special += v->specials[OF_YY];
    }
    e.value = ball_root(e.value);
    return e;
}

#else

APART u64 exact_norm(const exact_view *v, bool is_complex, int type) {
    const unsigned specials = specials_of_elements(v);
    if (specials) return specials & SPECIAL_NAN ? NAN_BITS(type) : INFINITY_BITS(type);
    if (!is_complex) return clr_big_round(v->sums[OF_XX], 0, true, type);
    clr_big squares = *v->sums[OF_XX];
    clr_big_add(&squares, v->sums[OF_YY]);
    return clr_big_round(&squares, 0, true, type);
}

#endif

#endif

/* The 2-norm is the root of sum(xx), plus sum(yy) for complex elements. It is NaN if an element is,
 * and otherwise infinite if one is. */
#ifndef CLR_KERNELS_STATS_NORM_H
#define CLR_KERNELS_STATS_NORM_H

#include "kernels/stats/views.h"

#if SEES_BALLS

/* The components of a complex element have one scale. */
INLINE enclosure formula_root(const ball_view *v, formula_call call) {
    enclosure e = {v->sums[OF_XX], v->scales[0], v->specials[OF_XX]};
    if (call.fields & FIELD_YY) {
        ball_merge(&e.value, v->sums[OF_YY]);
        e.special += v->specials[OF_YY];
    }
    e.value = ball_root(e.value);
    return e;
}

#else

APART u64 formula_root(const exact_view *v, formula_call call) {
    const unsigned specials = specials_of_elements(v);
    if (specials) return specials & SPECIAL_NAN ? NAN_BITS(call.type) : INFINITY_BITS(call.type);
    clr_big squares;
    clr_big_set(&squares, false, 0, 0);
    clr_big_add(&squares, v->sums[OF_XX]);
    if (call.fields & FIELD_YY) clr_big_add(&squares, v->sums[OF_YY]);
    return clr_big_round(&squares, 0, true, call.type);
}

#endif

#endif

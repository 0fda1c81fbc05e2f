/* A component of the dot product of complex numbers and 64-bit integers. It is a weighted sum, with
 * that component as x, the other as y, and the integers as weights.
 *
 * An integer stands for a complex number, whose imaginary zero multiplies y. So the result is NaN
 * if some y is not finite. The imaginary component of a conjugate changes its sign. */
#ifndef CLR_KERNELS_STATS_COMPLEX_PRODUCT_H
#define CLR_KERNELS_STATS_COMPLEX_PRODUCT_H

#include "kernels/stats/sum.h"

#if SEES_BALLS

INLINE enclosure formula_complex_product(const ball_view *v, formula_call call) {
    enclosure e = formula_sum(v, call);
    e.special += v->specials[OF_Y] * 0.0;
    if (call.formula == FORMULA_PART_OF_CONJUGATE) {
        e.value = ball_negated(e.value);
        e.special = -e.special;
    }
    return e;
}

#else

INLINE u64 formula_complex_product(const exact_view *v, formula_call call) {
    const u64 bits = v->specials[OF_Y] ? NAN_BITS(call.type) : formula_sum(v, call);
    const bool has_sign = bits != NAN_BITS(call.type) && (bits || v->sums[OF_X]->count > 0);
    return call.formula == FORMULA_PART_OF_CONJUGATE && has_sign ? bits ^ SIGN_BIT(call.type)
                                                                 : bits;
}

#endif

#endif

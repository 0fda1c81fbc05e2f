/* The mean is sum(x) / n, and the weighted mean sum(wx) / sum(w). Both are NaN if the divisor is
 * zero or not finite. */
#ifndef CLR_KERNELS_STATS_MEAN_H
#define CLR_KERNELS_STATS_MEAN_H

#include "kernels/stats/sum.h"

#if SEES_BALLS

INLINE enclosure formula_mean(const ball_view *v, formula_call call) {
    enclosure e = formula_sum(v, call);
    e.value = ball_divide(e.value, v->count);
    e.special += nan_where(v->count == 0.0);
    return e;
}

/* An infinite result takes its sign from the weights, so it is in doubt while their sign is. */
INLINE enclosure formula_weighted_mean(const ball_view *v, formula_call call) {
    (void)call;
    const ball weights = v->sums[OF_W];
    const reals special = v->specials[OF_X];
    enclosure e = {ball_quotient(v->sums[OF_X], weights), v->scales[0],
                   kept(PICK(f64, weights.high + weights.low < 0.0, -special, special),
                        is_clear_of_zero(weights) | (special != special))};
    e.special += v->specials[OF_W] * 0.0 + nan_where(is_exactly_zero(weights));
    return e;
}

#else

APART u64 formula_mean(exact_view *v, formula_call call) {
    if (v->count == 0) {
        v->notes |= 1U << NOTE_EMPTY;
        return NAN_BITS(call.type);
    }
    if (v->specials[call.of]) return formula_sum(v, call);
    clr_big count;
    clr_big_set(&count, false, (u64)v->count, 0);
    return clr_big_round(v->sums[call.of], &count, false, call.type);
}

INLINE u64 formula_weighted_mean(const exact_view *v, formula_call call) {
    const int type = call.type;
    const clr_big *weights = v->sums[OF_W];
    if (v->specials[OF_W] || weights->count == 0) return NAN_BITS(type);
    if (!v->specials[OF_X]) return clr_big_round(v->sums[OF_X], weights, false, type);
    const u64 bits = special_bits((int)v->specials[OF_X], type);
    return weights->negative && bits != NAN_BITS(type) ? bits ^ SIGN_BIT(type) : bits;
}

#endif

#endif

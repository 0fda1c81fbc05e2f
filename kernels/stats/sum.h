/* The count, one of the sums, and whether that sum is zero. */
#ifndef CLR_KERNELS_STATS_SUM_H
#define CLR_KERNELS_STATS_SUM_H

#include "kernels/stats/views.h"

#if SEES_BALLS

INLINE enclosure formula_count(const ball_view *v) { return enclosure_of(v->count, REALS(0)); }

/* No statistic with weights asks for a sum beside products, and so for one with a centre. */
INLINE enclosure formula_sum(const ball_view *v, formula_call call) {
    const int of = call.of;
    enclosure e = {v->sums[of], scale_of_sum(v->scales, call.fields, of), v->specials[of]};
    if (call.fields & FIELDS_OF_PRODUCTS && of <= OF_Y && ANY(v->centres[of] != 0.0))
        ball_add_product(&e.value, v->count, v->centres[of]);
    return e;
}

INLINE enclosure formula_is_zero(const ball_view *v, formula_call call) {
    const longs is_zero = is_exactly_zero(v->sums[call.of]);
    return enclosure_of(kept(REALS(1), is_zero & (size_of(v->specials[call.of]) < UNBOUNDED)),
                        kept(UNBOUNDED, NOT(is_zero | is_clear_of_zero(v->sums[call.of]))));
}

#else

/* Adds one more term, such as `initial`, and leaves the count. */
APART void add_to_view(exact_view *v, int of, u64 bits, int type) {
    const number n = decode(bits, type);
    clr_big term;
    clr_big_set(&term, n.negative, n.special ? 0 : n.magnitude, n.exponent);
    clr_big_add(v->sums[of], &term);
    v->specials[of] |= (unsigned)n.special;
}

INLINE u64 formula_count(const exact_view *v) { return (u64)v->count; }

/* In an integer type, the sum wraps. A time does not. */
INLINE u64 formula_sum(const exact_view *v, formula_call call) {
    const int of = call.of, type = call.type;
    if (!TYPE_IS_FLOAT(type) && type != TYPE_TIME)
        return convert_bits(clr_big_wrap(v->sums[of]), TYPE_U64, type);
    if (v->specials[of]) return special_bits((int)v->specials[of], type);
    return clr_big_round(v->sums[of], 0, false, type);
}

INLINE u64 formula_is_zero(const exact_view *v, formula_call call) {
    return !v->specials[call.of] && v->sums[call.of]->count == 0;
}

#endif

#endif

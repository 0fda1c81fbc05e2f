/* One of the sums itself, and whether it is zero. */
#ifndef CLR_KERNELS_STATS_SUM_H
#define CLR_KERNELS_STATS_SUM_H

#include "kernels/stats/views.h"

#if SEES_BALLS

INLINE enclosure enclose_sum(const ball_view *v, int fields, int of) {
    enclosure e = {v->sums[of], scale_of_sum(v->scales, of), v->specials[of]};
    if (fields & FIELDS_OF_PRODUCTS && of <= OF_Y && ANY(v->centres[of] != 0.0))
        ball_add_product(&e.value, v->count, v->centres[of]);
    return e;
}

INLINE enclosure enclose_is_zero(const ball_view *v, int of) {
    const longs is_zero = is_exactly_zero(v->sums[of]);
    const reals truth = kept(REALS(1), is_zero & (size_of(v->specials[of]) < UNBOUNDED));
    enclosure e = {ball_of(truth), SPLAT(i64, 0), REALS(0)};
    e.value.error = kept(UNBOUNDED, NOT(is_zero | is_clear_of_zero(v->sums[of])));
    return e;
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

/* In an integer type, the sum wraps. */
INLINE u64 exact_sum(const exact_view *v, int of, int type) {
    if (!TYPE_IS_FLOAT(type)) return convert_bits(clr_big_wrap(v->sums[of]), TYPE_U64, type);
    if (v->specials[of]) return special_bits((int)v->specials[of], type);
    return clr_big_round(v->sums[of], 0, false, type);
}

INLINE u64 exact_is_zero(const exact_view *v, int of) {
    return !v->specials[of] && v->sums[of]->count == 0;
}

#endif

#endif

/* From a view of sums to a result: the one place that chooses by FORMULA_.
 *
 * A new formula is a file beside this one, and a line in each function here. Without a line for
 * balls it is still right, since the exact tier then makes every result. */
#ifndef CLR_KERNELS_STATS_FORMULAS_H
#define CLR_KERNELS_STATS_FORMULAS_H

#include "kernels/stats/correlation.h"
#include "kernels/stats/mean.h"
#include "kernels/stats/norm.h"
#include "kernels/stats/sum.h"
#include "kernels/stats/variance.h"

/* Most layouts pass constant `fields`, so a program has only the formulas that its state can give.
 */
INLINE bool asks_for(formula_call call, int fields, int formula, int needs) {
    return (fields & needs) == needs && call.formula == formula;
}

INLINE bool asks_for_variance(formula_call call, int fields) {
    return asks_for(call, fields, FORMULA_VAR, FIELDS_OF_VAR) ||
           asks_for(call, fields, FORMULA_STD, FIELDS_OF_VAR);
}

#if SEES_BALLS

INLINE enclosure enclose(const ball_view *v, int fields, formula_call call) {
    const bool is_complex = fields & FIELD_YY;
    const bool is_covariance = asks_for(call, fields, FORMULA_COVARIANCE, FIELDS_OF_COVARIANCE);
    if (call.formula == FORMULA_SUM) return enclose_sum(v, fields, call.of);
    if (asks_for(call, fields, FORMULA_MEAN, FIELDS_OF_MEAN))
        return enclose_mean(v, fields, call.of);
    if (asks_for_variance(call, fields) || is_covariance)
        return enclose_variance(v, call, is_complex, is_covariance);
    if (asks_for(call, fields, FORMULA_ROOT, FIELD_XX)) return enclose_norm(v, is_complex);
    if (asks_for(call, fields, FORMULA_IS_ZERO, FIELD_Y)) return enclose_is_zero(v, call.of);
    if (asks_for(call, fields, FORMULA_WEIGHTED_MEAN, FIELD_XY | FIELD_Y))
        return enclose_weighted_mean(v);
    if (asks_for(call, fields, FORMULA_CORRELATION, FIELDS_OF_CORRELATION))
        return enclose_correlation(v);
    enclosure count = {ball_of(v->count), SPLAT(i64, 0), REALS(0)};
    if (call.formula != FORMULA_COUNT) count.value.error = UNBOUNDED;
    return count;
}

/* The bits in a float type, or UNPROVEN_BITS. `is_scaled` says whether some lane has a scale. */
INLINE ulongs round_enclosure(enclosure e, bool is_scaled, int type) {
    ulongs bits =
        RARELY(is_scaled) ? round_scaled(e.value, e.scale, type) : ball_round(e.value, type);
    if (!ANY(e.special - e.special != 0.0)) return bits;
    const ulongs infinity = SPLAT(u64, INFINITY_BITS(type));
    bits = PICK(u64, e.special == UNBOUNDED, infinity, bits);
    bits = PICK(u64, e.special == -UNBOUNDED, infinity | SIGN_BIT(type), bits);
    return PICK(u64, e.special != e.special, SPLAT(u64, NAN_BITS(type)), bits);
}

#else

/* The result's bits. */
INLINE u64 exact_result(exact_view *v, int fields, formula_call call) {
    const bool is_complex = fields & FIELD_YY;
    const bool is_covariance = asks_for(call, fields, FORMULA_COVARIANCE, FIELDS_OF_COVARIANCE);
    if (call.formula == FORMULA_SUM) return exact_sum(v, call.of, call.type);
    if (asks_for(call, fields, FORMULA_MEAN, FIELDS_OF_MEAN))
        return exact_mean(v, call.of, call.type);
    if (asks_for_variance(call, fields) || is_covariance)
        return exact_variance(v, call, is_complex, is_covariance);
    if (asks_for(call, fields, FORMULA_ROOT, FIELD_XX)) return exact_norm(v, is_complex, call.type);
    if (asks_for(call, fields, FORMULA_IS_ZERO, FIELD_Y)) return exact_is_zero(v, call.of);
    if (asks_for(call, fields, FORMULA_WEIGHTED_MEAN, FIELD_XY | FIELD_Y))
        return exact_weighted_mean(v, call.type);
    if (asks_for(call, fields, FORMULA_CORRELATION, FIELDS_OF_CORRELATION))
        return exact_correlation(v, call.type);
    return (u64)v->count;
}

#endif

#endif

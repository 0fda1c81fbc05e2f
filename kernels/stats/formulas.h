/* From a view of sums to a result: the one place that chooses by FORMULA_.
 *
 * A new formula is a file beside this one, with a function for each view, and a line here. Its
 * function for balls may return NO_OUTCOME: the exact tier then makes every result. */
#ifndef CLR_KERNELS_STATS_FORMULAS_H
#define CLR_KERNELS_STATS_FORMULAS_H

#include "kernels/stats/correlation.h"
#include "kernels/stats/mean.h"
#include "kernels/stats/norm.h"
#include "kernels/stats/sum.h"
#include "kernels/stats/variance.h"

INLINE outcome apply_formula(any_view *v, formula_call call) {
    if (asks_for(call, FORMULA_SUM, 0)) return formula_sum(v, call);
    if (asks_for(call, FORMULA_MEAN, FIELDS_OF_MEAN)) return formula_mean(v, call);
    if (asks_for(call, FORMULA_VAR, FIELDS_OF_VAR) || asks_for(call, FORMULA_STD, FIELDS_OF_VAR) ||
        asks_for(call, FORMULA_COVARIANCE, FIELDS_OF_COVARIANCE))
        return formula_variance(v, call);
    if (asks_for(call, FORMULA_COUNT, FIELD_COUNT)) return formula_count(v);
    if (asks_for(call, FORMULA_ROOT, FIELD_XX)) return formula_root(v, call);
    if (asks_for(call, FORMULA_IS_ZERO, FIELD_Y)) return formula_is_zero(v, call);
    if (asks_for(call, FORMULA_WEIGHTED_MEAN, FIELD_XY | FIELD_Y))
        return formula_weighted_mean(v, call);
    if (asks_for(call, FORMULA_CORRELATION, FIELDS_OF_CORRELATION))
        return formula_correlation(v, call);
    return NO_OUTCOME(call.type);
}

#endif

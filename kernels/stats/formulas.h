/* From a view of sums to a result: the one place that chooses by FORMULA_.
 *
 * A new formula is a file beside this one, with a function for each view, and a line here. Its
 * function for balls may return NO_OUTCOME: the exact tier then makes every result. */
#ifndef CLR_KERNELS_STATS_FORMULAS_H
#define CLR_KERNELS_STATS_FORMULAS_H

#include "kernels/stats/complex_product.h"
#include "kernels/stats/correlation.h"
#include "kernels/stats/mean.h"
#include "kernels/stats/norm.h"
#include "kernels/stats/shape.h"
#include "kernels/stats/sum.h"
#include "kernels/stats/variance.h"
#include "kernels/stats/weighted_variance.h"

INLINE outcome apply_formula(any_view *v, formula_call call) {
    if (asks_for(call, FORMULA_SUM, 0)) return formula_sum(v, call);
    if (asks_for(call, FORMULA_MEAN, FIELD_W | FIELD_X)) return formula_weighted_mean(v, call);
    if (asks_for(call, FORMULA_MEAN, FIELDS_OF_MEAN)) return formula_mean(v, call);
    if (asks_for(call, FORMULA_VAR, FIELDS_OF_VAR) || asks_for(call, FORMULA_STD, FIELDS_OF_VAR) ||
        asks_for(call, FORMULA_SEM, FIELDS_OF_VAR) ||
        asks_for(call, FORMULA_COVARIANCE, FIELDS_OF_COVARIANCE))
        return is_weighted(call.fields) ? formula_weighted_variance(v, call)
                                        : formula_variance(v, call);
    if (asks_for(call, FORMULA_COUNT, FIELD_COUNT)) return formula_count(v);
    if (asks_for(call, FORMULA_ROOT, FIELD_XX)) return formula_root(v, call);
    if (asks_for(call, FORMULA_IS_ZERO, FIELD_W)) return formula_is_zero(v, call);
    if (asks_for(call, FORMULA_CORRELATION, FIELDS_OF_CORRELATION))
        return formula_correlation(v, call);
    if (asks_for_any(call, FORMULA_PART_OF_PRODUCT, FORMULA_PART_OF_CONJUGATE,
                     FIELD_WEIGHTS | FIELD_PAIRS))
        return formula_complex_product(v, call);
    if (asks_for_any(call, FORMULA_SKEW, FORMULA_UNBIASED_SKEW, FIELDS_OF_SKEW))
        return formula_skew(v, call);
    if (asks_for_any(call, FORMULA_KURTOSIS, FORMULA_UNBIASED_PEARSON, FIELDS_OF_KURTOSIS))
        return formula_kurtosis(v, call);
    return NO_OUTCOME(call.type);
}

#endif

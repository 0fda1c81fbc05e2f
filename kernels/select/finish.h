/* From a search that has ended to its quantiles. */
#ifndef CLR_KERNELS_SELECT_FINISH_H
#define CLR_KERNELS_SELECT_FINISH_H

#include "kernels/select/search.h"
#include "kernels/stats/quantile.h"

/* The bits of the result for the k-th of the rising fractions, which is `q`. */
INLINE u64 quantile_found(GLOBAL const i64 *search, i64 k, fraction q, const ranking *wanted) {
    if (search[SEARCH_SIZE] == 0 || is_spoiled(search, wanted))
        return no_quantile(wanted->result_type);
    GLOBAL const target *targets = TARGETS_OF(search);
    return interpolate(signed_key(targets[k].key), signed_key(targets[wanted->count + k].key),
                       position_of(q, wanted->method, search[SEARCH_SIZE]), wanted->type,
                       wanted->result_type);
}

#endif

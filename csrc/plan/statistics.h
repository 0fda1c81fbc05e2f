/* The rows of kernels/stats/table.h, and the dtypes of their results. */
#ifndef CLR_PLAN_STATISTICS_H
#define CLR_PLAN_STATISTICS_H

#include "kernels/stats/factors.h"
#include "plan/request.h"

struct clr_statistic {
    const char *name;
    int formula, fields, dtype_rule, unit_power, traits;
};

/* Ends with a row that has no name. */
extern const clr_statistic clr_statistics[];

/* Adds a statistic to those of the request. The prefix "nan" sets its `skip_nan`. False if there is
 * none of that name, or no room. */
bool clr_ask_for(const char *name, clr_request *request);

/* All that the request's statistics need. */
int clr_fields_of(const clr_request *request);

/* The OF_ that a formula of one sum is taken of. */
int clr_sum_of(const clr_statistic *statistic);

bool clr_takes_y(const clr_statistic *statistic);

/* Whether a slice or a group without elements is an error, since no result can stand for it. */
bool clr_refuses_empty(const clr_request *request);

/* Whether a result could be a time that is out of range. */
bool clr_may_overflow(const clr_request *request);

/* Whether 64-bit integers have to keep their own type, since the common one would round them. */
bool clr_mixes_types(const clr_request *request);

/* As they count: after any conversion. */
clr_dtype clr_element_dtype(const clr_request *request);

/* One component of the request's `initial`, rounded to `type`. */
u64 clr_initial_bits(const clr_request *request, int component, int type);

/* The dtype of each result. CLR_BAD_TYPE if a statistic does not take such elements, or cannot give
 * the dtype that the request asks for. */
clr_status clr_result_dtypes(const clr_request *request, clr_dtype dtypes[CLR_MOST_RESULTS],
                             clr_error *error);

#endif

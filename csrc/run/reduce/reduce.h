/* Plain reductions, over some axes.
 *
 * A floating-point result is the exact mathematical value, rounded once to nearest, ties to even.
 * So it has the same bits whatever the engine, kernel, layout or tiling. Integer sums wrap. */
#ifndef CLR_RUN_REDUCE_REDUCE_H
#define CLR_RUN_REDUCE_REDUCE_H

#include "plan/plan.h"

/* Checks a request and lays it out. Quick, and needs no device. The problem refers to the
 * request, and tells the caller the types and strides of the results to allocate. */
clr_status clr_prepare(const clr_request *request, clr_problem *problem, clr_error *error);

/* Whether clr_reduce() is sure to be over in microseconds, without a device. */
bool clr_is_brief(const clr_problem *problem);

/* Computes it. `results` has a location for each FORMULA_ that the recipe gives a type; only a lone
 * result may be on a device. On return no device uses any memory of the caller's. */
clr_status clr_reduce(const clr_problem *problem, const clr_location *results, clr_report *report,
                      clr_error *error);

#endif

/* The core's front door. It gives a request to the family of loops that suits it.
 *
 * A floating-point result is the exact mathematical value, rounded once to nearest, ties to even.
 * So it has the same bits whatever the engine, kernel, layout or tiling. Integer sums wrap. */
#ifndef CLR_RUN_CALL_H
#define CLR_RUN_CALL_H

#include "plan/plan.h"
#include "plan/results.h"

/* The folders of kernels/ that have loops: reduce, grouped, scan and select. */
typedef enum { CLR_PLAIN_LOOPS, CLR_GROUPED_LOOPS, CLR_SCAN_LOOPS, CLR_SELECT_LOOPS } clr_family;

typedef struct {
    const clr_request *request;
    clr_family family;
    clr_result_form results;
    clr_problem problem; /* of the plain loops */
} clr_call;

/* Checks a request, and tells the form of its results. It is quick, and needs no device. */
clr_status clr_begin_call(const clr_request *request, clr_call *call, clr_error *error);

/* Whether the loops can write the results straight to these arrays, which have the form's axes. */
bool clr_can_write(const clr_call *call, const clr_array *results);

/* Whether they can leave them in that context, in an array of the form's own. */
bool clr_can_write_on(const clr_call *call, const dev_context *context);

/* Computes them there. They are apart from the operands, which for a scan lie where it is to run.
 * On return no device uses any memory of the caller's. */
clr_status clr_run_call(const clr_call *call, const clr_array *results, clr_report *report,
                        clr_error *error);

#endif

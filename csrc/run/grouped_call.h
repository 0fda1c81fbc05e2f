/* A call of the grouped loops, with what those leave to their caller: complex results, notes and
 * overflow. */
#ifndef CLR_RUN_GROUPED_CALL_H
#define CLR_RUN_GROUPED_CALL_H

#include "plan/grouped/problem.h"
#include "run/call.h"

/* Whether cells can hold what the request needs. */
bool clr_suits_cells(const clr_request *request);

/* Whether the call's result can stay on a device, since the host need not look at any. */
bool clr_cells_finish_on_device(const clr_call *call);

/* If results could be times out of range, they get one more output: `flags`, which are then to be
 * checked. Null passes the check. */
INLINE output_form clr_range_output(const u8 *flags) {
    return (output_form){(i64)(uintptr_t)flags, .formula = FORMULA_OUT_OF_RANGE, .type = TYPE_BOOL};
}
clr_status clr_check_range(const u8 *flags, i64 items, clr_error *error);

/* As clr_run_call(). */
clr_status clr_run_cells(const clr_call *call, const clr_array *results, clr_report *report,
                         clr_error *error);

#endif

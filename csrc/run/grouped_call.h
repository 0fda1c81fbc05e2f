/* A call of the grouped loops, with what those leave to their caller: complex results and notes. */
#ifndef CLR_RUN_GROUPED_CALL_H
#define CLR_RUN_GROUPED_CALL_H

#include "run/call.h"

/* Whether cells can hold what the request needs. */
bool clr_suits_cells(const clr_request *request);

/* Whether the call's result can stay on a device, since the host need not look at any. */
bool clr_cells_finish_on_device(const clr_call *call);

/* As clr_run_call(). */
clr_status clr_run_cells(const clr_call *call, const clr_array *results, clr_report *report,
                         clr_error *error);

#endif

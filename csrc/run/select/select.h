/* Quantiles over axes and by groups. docs/architecture.md lists the ways. */
#ifndef CLR_RUN_SELECT_SELECT_H
#define CLR_RUN_SELECT_SELECT_H

#include "plan/select/problem.h"
#include "run/runner.h"

/* `results` has the form's strides, and lies on the host or beside the operands. A request that has
 * a reading adds to its counts instead. */
clr_status clr_select(const clr_request *request, const clr_result_form *form,
                      const clr_array *results, clr_report *report, clr_error *error);

/* Takes the counts of a reading into its searches. Fails if the elements have changed. */
clr_status clr_narrow(const clr_reading *reading, const ranking *wanted, const fraction *fractions,
                      clr_error *error);

/* Writes the results of a search that has ended. */
void clr_finish_search(const i64 *search, const ranking *wanted, const fraction *fractions,
                       u8 *result, i64 q_step_bytes);

/* ---- The engines. Each takes a runner that has been started, and sets its notes. ---- */

clr_status clr_select_on_host(clr_runner *runner, const clr_selection *selection,
                              const clr_reading *reading);
clr_status clr_select_on_device(clr_runner *runner, const clr_selection *selection,
                                const clr_reading *reading);

#endif

/* The results of a partial state. Each page becomes a table of cells, and is finished as one. */
#ifndef CLR_RUN_FINISH_PARTIAL_H
#define CLR_RUN_FINISH_PARTIAL_H

#include "plan/results.h"
#include "state/partial.h"

typedef struct {
    i64 groups;
    void *results[CLR_MOST_RESULTS]; /* dense, by group and then by column */
    u8 *hidden;                      /* likewise, for whether masks have left no element; or null */

    _Atomic i64 least_count; /* of the outputs that are not hidden; INT64_MAX if there is none */
    _Atomic i64 redone;      /* outputs that the fast tier could not prove */
} clr_finished;

/* The request's arrays only stand for the operands' dtypes. The state has the fields it needs. */
clr_status clr_finish_partial(const clr_partial *partial, const clr_request *request,
                              const clr_result_form *form, clr_finished *finished,
                              clr_error *error);

#endif

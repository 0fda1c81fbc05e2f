/* Several runs that make up one call. The caller sees one progress and one report. */
#ifndef CLR_RUN_SERIES_H
#define CLR_RUN_SERIES_H

#include "run/progress.h"

typedef struct {
    clr_progress progress;
    i64 work_before, work; /* of the runs so far, and of the one in hand */
    clr_report *report;
    double longest_seconds; /* of a run so far; negative before the first */
} clr_series;

/* `total_work` is in any unit, and stands for all of the request's elements. */
void clr_begin_series(clr_series *series, const clr_request *request, i64 total_work,
                      clr_report *report);

/* Ends the run in hand, lets the caller interrupt, and starts a run of so much work. */
clr_status clr_next_run(clr_series *series, i64 work, clr_error *error);

/* For the request of any run of the series. */
clr_watcher clr_series_watcher(clr_series *series);

/* Adds up the work of the runs. The longest run names the kernel. */
void clr_add_report(clr_series *series, const clr_report *run);

#endif

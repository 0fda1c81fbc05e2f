#include "run/series.h"

void clr_begin_series(clr_series *series, const clr_request *request, i64 total_work,
                      clr_report *report) {
    *series = (clr_series){.progress = {.watcher = request->watcher,
                                        .total_bytes = clr_input_bytes(request),
                                        .total = total_work},
                           .report = report,
                           .longest_seconds = -1};
    *report = (clr_report){.kernel = "host", .reason = "there are no elements"};
}

clr_status clr_next_run(clr_series *series, i64 work, clr_error *error) {
    series->work_before += series->work;
    series->work = work;
    series->progress.done = series->work_before;
    return clr_poll(&series->progress, error);
}

static bool poll_series(void *context, i64 done_bytes, i64 total_bytes) {
    clr_series *series = context;
    const double share = (double)done_bytes / (double)greater(total_bytes, 1);
    series->progress.done = series->work_before + (i64)(share * (double)series->work);
    clr_error interruption; /* The run makes its own. */
    return clr_poll(&series->progress, &interruption) == CLR_OK;
}

clr_watcher clr_series_watcher(clr_series *series) { return (clr_watcher){poll_series, series}; }

void clr_add_report(clr_series *series, const clr_report *run) {
    clr_report *all = series->report;
    const clr_report before = *all;
    if (run->kernel_seconds > series->longest_seconds) {
        series->longest_seconds = run->kernel_seconds;
        *all = *run;
    }
    all->notes = before.notes | run->notes;
    all->kernel_seconds = before.kernel_seconds + run->kernel_seconds;
    all->bytes_copied = before.bytes_copied + run->bytes_copied;
    all->threads = (int)greater(before.threads, run->threads);
    all->redone = before.redone + run->redone;
}

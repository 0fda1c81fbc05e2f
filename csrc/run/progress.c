#include "run/progress.h"

#include <time.h>

#include "run/float_mode.h"

#define POLL_SECONDS 0.05

double clr_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static clr_status tell(clr_progress *progress, i64 done_bytes, clr_error *error) {
    if (!progress->watcher.poll) return CLR_OK;
    progress->polled = true;
    clr_float_mode mode; /* a callback or a signal handler may change it */
    clr_enter_standard_mode(&mode);
    const bool proceed =
        progress->watcher.poll(progress->watcher.context, done_bytes, progress->total_bytes);
    clr_restore_mode(&mode);
    return proceed ? CLR_OK : clr_fail(error, CLR_INTERRUPTED, "interrupted");
}

clr_status clr_poll(clr_progress *progress, clr_error *error) {
    const double now = clr_seconds();
    if (progress->due_seconds == 0) progress->due_seconds = now + POLL_SECONDS;
    if (now < progress->due_seconds) return CLR_OK;
    progress->due_seconds = now + POLL_SECONDS;
    const double share = (double)progress->done / (double)greater(progress->total, 1);
    const i64 done_bytes = (i64)(share * (double)progress->total_bytes);
    progress->told_bytes = greater(progress->told_bytes, done_bytes);
    return tell(progress, lesser(progress->told_bytes, progress->total_bytes - 1), error);
}

clr_status clr_end_progress(clr_progress *progress, clr_error *error) {
    return progress->polled ? tell(progress, progress->total_bytes, error) : CLR_OK;
}

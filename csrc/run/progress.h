/* Progress through a long call, and the chance to interrupt it. */
#ifndef CLR_RUN_PROGRESS_H
#define CLR_RUN_PROGRESS_H

#include <stdatomic.h>

#include "plan/request.h"

/* Work is counted in any unit, and reported as that share of `total_bytes`. */
typedef struct {
    clr_watcher watcher; /* may have no function */
    i64 total_bytes, total;
    _Atomic i64 done;
    i64 told_bytes;     /* It never falls, even if some work has to be done anew. */
    double due_seconds; /* 0 until a second tile shows that the call may be long */
    bool polled;
} clr_progress;

/* A monotonic clock. */
double clr_seconds(void);

/* From any thread. */
static inline void clr_advance(clr_progress *progress, i64 work) {
    atomic_fetch_add_explicit(&progress->done, work, memory_order_relaxed);
}

/* On the calling thread: between tiles, and once all has gone well. */
clr_status clr_poll(clr_progress *progress, clr_error *error);
clr_status clr_end_progress(clr_progress *progress, clr_error *error);

#endif

/* The process's worker threads. They start on demand, sleep when idle, and end before a fork, so a
 * child never misses one and Python has none to warn about. */
#ifndef CLR_RUN_THREADS_H
#define CLR_RUN_THREADS_H

#include "run/cores.h"
#include "run/progress.h"

/* Does one share. `worker` is 0 on the calling thread, is below the work's `threads`, and is never
 * that of another share under way. A task runs in the standard floating-point mode, with a stack of
 * at least 128 KiB. It must be brief, since Ctrl-C and a fork wait for it, and must share no work.
 */
typedef clr_status clr_task(void *context, i64 share, int worker, clr_error *error);

typedef struct {
    clr_task *task;
    void *context;
    i64 shares;             /* are handed out in order */
    int threads;            /* the most that are worth it, the caller included */
    int limit;              /* clr_thread_count(): calls made at once share that many */
    clr_progress *progress; /* polled between the caller's shares; or null */
} clr_work;

/* Does all shares, or stops at the first failure. The caller takes shares too, so it needs no other
 * thread. `*threads_used` grows to the number that took one. */
clr_status clr_share_work(const clr_work *work, int *threads_used, clr_error *error);

#endif

/* What surrounds the loops of any family, on the host or on a device. */
#ifndef CLR_RUN_RUNNER_H
#define CLR_RUN_RUNNER_H

#include "plan/plan.h"
#include "run/threads.h"

/* As malloc(), for memory that will be filled: faulting in small pages would take as long as that.
 */
void *clr_allocate(i64 bytes);

/* Whole pages of host memory that grow on demand. The owner releases them. */
typedef struct {
    void *start;
    i64 bytes;
} clr_pages;

/* Growing loses the contents. */
clr_status clr_grow(clr_pages *pages, i64 bytes, clr_error *error);
void clr_release(clr_pages *pages);

typedef struct {
    clr_progress *progress;
    clr_report *report;
    clr_error *error;

    dev_context *context; /* null for the host */
    clr_target target;
    const clr_settings *settings;
    bool timed;
    dev_lender *lender; /* the request's */

    /* During a step on a device: see device_runner.h. */
    dev_stream *stream;
    i64 items_queued; /* since the last wait */
} clr_runner;

/* Whether the call is only to be queued, so that nothing may wait. */
INLINE bool clr_only_queues(const clr_runner *runner) { return runner->lender; }

/* Completes a runner that has its first three fields, and clears its progress and its report. The
 * caller sets the total of the work. Fails if kernels may not read the request's arrays. */
clr_status clr_start_runner(clr_runner *runner, const clr_request *request, dev_context *context);

typedef clr_status clr_step(void *run);

/* Calls `step(run)` in the standard floating-point mode, and adds its time to the report. On a
 * device the runner has a stream meanwhile, and all that was queued there is over on return, after
 * a failure too, unless it has a lender. Steps of one runner do not nest. */
clr_status clr_run_step(clr_runner *runner, clr_step *step, void *run);

/* clr_share_work() on at most so many `threads`, within the limit of runner->target.threads. */
clr_status clr_share(const clr_runner *runner, clr_task *task, void *context, i64 shares,
                     int threads);

/* Kernels make a note by storing the job's tag in notes[NOTE_]. No tag is used twice, so the notes
 * never need clearing. */
u64 clr_new_note_tag(void);

/* The notes that were made with this tag, as bits 1 << NOTE_. */
unsigned clr_read_notes(u64 note_tag, const u64 *notes);

#endif

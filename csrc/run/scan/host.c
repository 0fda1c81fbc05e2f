/* A launch on the host's threads. */
#include "run/scan/engine.h"

typedef struct {
    clr_scan_run *run;
    i64 share_items;
    _Atomic i64 marks;
    _Atomic bool took_short_cut;
} launch;

static clr_status do_share(void *context, i64 share, int worker, clr_error *error) {
    (void)error;
    launch *l = context;
    clr_scan_run *run = l->run;
    const scan_job *job = &run->job;
    const i64 first = share * l->share_items, end = lesser(first + l->share_items, job->end_item);
    scan_memories memories = run->host;
    if (run->rooms) memories.room = run->rooms + (i64)worker * run->kernel->room_bytes;
    const i64 marks = run->kernel->run(job, &memories, first, end);
    atomic_fetch_add_explicit(&l->marks, marks, memory_order_relaxed);
    if (!job->builds && !job->redoes) clr_advance(run->runner.progress, end - first);
    return CLR_OK;
}

clr_status clr_scan_on_host(void *argument) {
    clr_scan_run *run = argument;
    const i64 items = run->job.lines * run->job.segments, item_length = run->item_length;
    const int lanes = run->kernel->lanes;
    const i64 elements = clr_pretence.share_items > 0                ? clr_pretence.share_items
                         : STATE_HAS(run->kernel->state, EXACT_TIER) ? SCAN_SHARE_ITEMS / 16
                         : run->kernel->room_bytes                   ? SCAN_SHARE_ITEMS / 8
                                                                     : SCAN_SHARE_ITEMS;
    launch l = {run, divide_up(elements, item_length * lanes) * lanes, 0, false};
    run->host.took_short_cut = &l.took_short_cut;
    const i64 shares = divide_up(items, l.share_items);
    run->job.end_item = items;
    const clr_status status =
        clr_share(&run->runner, do_share, &l, shares, run->runner.target.threads);
    run->marks += l.marks;
    run->runner.report->notes |= (unsigned)l.took_short_cut << NOTE_SHORT_CUT;
    return status;
}

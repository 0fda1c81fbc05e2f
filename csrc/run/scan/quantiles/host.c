/* A moving quantile on the host's threads. */
#include <stdlib.h>

#include "kernels/base/builds_host.h"
#include "plan/scan/quantiles.h"
#include "run/scan/engine.h"

typedef struct {
    clr_scan_run *run;
    quantile_job job;
    void (*slide)(quantile_worker *w, i64 first_item);
    int lanes;       /* the items that it does at once */
    i64 share_items; /* a multiple of that */
    i64 worker_bytes;
    int threads;
    u8 **memories;     /* of each worker, from its first share on */
    clr_status status; /* of the latest poll inside an item */
} launch;

static clr_status find_worker(launch *l, int number, quantile_worker **found, clr_error *error) {
    const bool is_new = !l->memories[number];
    const size_t unit = _Alignof(quantile_worker);
    if (is_new) l->memories[number] = clr_allocate(l->worker_bytes + (i64)unit);
    u8 *memory = l->memories[number];
    if (!memory) return clr_no_memory(error);
    quantile_worker *w = *found = (quantile_worker *)(memory + (unit - (uintptr_t)memory % unit));
    if (!is_new) return CLR_OK;
    w->job = &l->job;
    w->memories = &l->run->host;
    w->may_go_on = NULL;
    for (int k = 0; k < KNOWN_POSITIONS; k++) w->known[k].count = -1;
    return CLR_OK;
}

static clr_status do_share(void *context, i64 share, int worker, clr_error *error) {
    launch *l = context;
    const scan_job *job = &l->job.scan;
    quantile_worker *w = NULL;
    CLR_TRY(find_worker(l, worker, &w, error));
    const i64 first = share * l->share_items, end = lesser(first + l->share_items, job->end_item);
    for (i64 item = first; item < end; item += l->lanes) l->slide(w, item);
    clr_advance(l->run->runner.progress, (end - first) * job->segment_length);
    return CLR_OK;
}

static bool poll_inside(void *context, i64 entries_made) {
    launch *l = context;
    const clr_runner *runner = &l->run->runner;
    clr_advance(runner->progress, entries_made);
    if (l->status == CLR_OK) l->status = clr_poll(runner->progress, runner->error);
    return l->status == CLR_OK;
}

/* A thread's share has to be brief. So the caller does longer items itself, and polls meanwhile. */
static clr_status do_long_items(launch *l) {
    quantile_worker *w = NULL;
    CLR_TRY(find_worker(l, 0, &w, l->run->runner.error));
    w->may_go_on = poll_inside;
    w->context = l;
    l->run->runner.report->threads = 1;
    for (i64 item = 0; item < l->job.scan.end_item && l->status == CLR_OK; item++)
        l->slide(w, item);
    return l->status;
}

static launch plan_launch(clr_scan_run *run) {
    const clr_quantile_kernel *kernel =
        clr_find_build(clr_moving_quantiles_builds, CLR_ANY, CLR_ANY)->kernel_set;
    launch l = {run, .slide = kernel->slide_ranked, .lanes = 1};
    i64 room_words = 0;
    if (!run->job.listed && run->job.window <= SCAN_SORTED_WINDOW(kernel->lanes)) {
        l.slide = kernel->slide_sorted;
        l.lanes = kernel->lanes;
        l.job = clr_plan_sorted(run->request, &run->job, l.lanes);
        room_words = (run->job.window + 1) * l.lanes;
    } else {
        l.job = clr_plan_ranked(run->request, &run->job, run->runner.target.threads);
        room_words = ranked_room_words(l.job.reach);
    }
    const i64 elements = clr_pretence.share_items > 0 ? clr_pretence.share_items : SCAN_SHARE_ITEMS;
    l.share_items = divide_up(elements, l.job.reach * l.lanes) * l.lanes;
    l.worker_bytes = (i64)sizeof(quantile_worker) + room_words * (i64)sizeof(u64);
    return l;
}

static clr_status do_items(void *argument) {
    launch *l = argument;
    const i64 items = l->job.scan.end_item = l->job.scan.lines * l->job.scan.segments;
    if (l->job.reach > SCAN_BRIEF_REACH) return do_long_items(l);
    return clr_share(&l->run->runner, do_share, l, divide_up(items, l->share_items), l->threads);
}

clr_status clr_quantiles_on_host(clr_scan_run *run, i64 jobs) {
    clr_runner *runner = &run->runner;
    launch l = plan_launch(run);
    const i64 items = l.job.scan.lines * l.job.scan.segments;
    l.threads =
        (int)lesser(runner->target.threads, greater(SCAN_RANKING_BYTES / l.worker_bytes, 2));
    runner->report->vector_width = l.lanes;
    runner->progress->total = jobs * items * l.job.scan.segment_length;
    if (!(l.memories = calloc((size_t)l.threads, sizeof *l.memories)))
        return clr_no_memory(runner->error);
    const clr_status status = clr_each_scan_tile(run, &l.job.scan, do_items, &l);
    for (int k = 0; k < l.threads; k++) free(l.memories[k]);
    free(l.memories);
    return status;
}

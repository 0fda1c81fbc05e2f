/* Shares a problem among the host's threads. Each has a run of its own, so it gathers into its own
 * cache, and finishes and redoes its own outputs. */
#include <stdlib.h>
#include <string.h>

#include "kernels/tuning.h"
#include "run/reduce/run.h"

typedef struct {
    _Alignas(64) clr_run run;
    clr_report report;
} worker_state;

typedef struct {
    clr_run *leader;
    const clr_plan *plan;
    const clr_box *kept;
    i64 first, step; /* share k starts at first + k * step */
    _Atomic i64 end; /* comes closer if an output is settled */
    worker_state *workers;
} sharing;

static clr_run *run_of(sharing *s, int worker, clr_error *error) {
    clr_run *run = &s->workers[worker].run;
    run->runner.error = error;
    return run;
}

static clr_status reduce_outputs(void *context, i64 share, int worker, clr_error *error) {
    sharing *s = context;
    const i64 first = s->first + share * s->step;
    return clr_reduce_outputs(run_of(s, worker, error), s->plan, first,
                              lesser(first + s->step, s->end));
}

static clr_status add_elements(void *context, i64 share, int worker, clr_error *error) {
    sharing *s = context;
    const i64 first = s->first + share * s->step, end = lesser(first + s->step, s->end);
    bool settled = false;
    CLR_TRY(clr_add_elements(run_of(s, worker, error), s->plan, s->kept, first, end, &settled));
    if (settled) s->end = end; /* of two threads that race, either end will do */
    return CLR_OK;
}

static clr_status prepare_workers(sharing *s) {
    const clr_run *leader = s->leader;
    s->workers =
        aligned_alloc(_Alignof(worker_state), (size_t)s->plan->threads * sizeof(worker_state));
    if (!s->workers) return clr_no_memory(leader->runner.error);
    for (int k = 0; k < s->plan->threads; k++) {
        s->workers[k] = (worker_state){.run = {.runner = leader->runner,
                                               .engine = leader->engine,
                                               .problem = leader->problem,
                                               .results = leader->results,
                                               .in_share = true,
                                               .on_worker = k > 0,
                                               .redoing = leader->redoing,
                                               .job = leader->job}};
        s->workers[k].run.runner.report = &s->workers[k].report;
    }
    return CLR_OK;
}

static clr_status share(sharing *s, clr_task *task) {
    const clr_runner *runner = &s->leader->runner;
    return clr_share(runner, task, s, divide_up(s->end - s->first, s->step), s->plan->threads);
}

static void dismiss_workers(sharing *s) {
    clr_report *report = s->leader->runner.report;
    for (int k = 0; k < s->plan->threads; k++) {
        worker_state *worker = &s->workers[k];
        report->notes |= worker->report.notes;
        if (worker->run.begun)
            report->notes |= clr_read_notes(worker->run.job.note_tag, worker->run.host_notes);
        report->redone += worker->report.redone;
        if (!report->vector_width && worker->report.vector_width) {
            report->vector_width = worker->report.vector_width;
            stpcpy(report->kernel, worker->report.kernel);
        }
        clr_release_run(&worker->run);
    }
    free(s->workers);
}

clr_status clr_share_outputs(clr_run *run, const clr_plan *plan, i64 first, i64 end) {
    sharing s = {run, plan, .first = first, .step = plan->share_outputs, .end = end};
    CLR_TRY(prepare_workers(&s));
    const clr_status status = share(&s, reduce_outputs);
    dismiss_workers(&s);
    return status;
}

static clr_status take_parts(sharing *s) {
    clr_run *leader = s->leader;
    const i64 part_bytes = s->kept->items * s->plan->kernels->record_bytes;
    CLR_TRY(leader->engine->reserve(leader, s->plan, s->plan->threads, &leader->parts.capacity));
    for (int k = 0; k < s->plan->threads; k++) {
        clr_run *run = &s->workers[k].run;
        if (run->parts.held > 1) CLR_TRY(run->engine->merge(run, s->plan, run->parts.held));
        if (run->parts.held > 0)
            memcpy(leader->host.records + leader->parts.held++ * part_bytes, run->host.records,
                   (size_t)part_bytes);
    }
    return CLR_OK;
}

clr_status clr_share_elements(clr_run *run, const clr_plan *plan, const clr_box *kept) {
    const clr_dimensions *reduced = &run->problem->layout.reduced;
    /* A share is a box, so that it starts where a row does, and never is all that there is. */
    clr_box box;
    const i64 items = lesser(plan->share_items / kept->items, reduced->items - 1);
    clr_take_box(reduced, 0, (clr_box_limits){items, CLR_BOX_DIMENSIONS, INT64_MAX}, &box);
    sharing s = {run, plan, kept, .step = clr_has_seams(run->problem->request) ? items : box.items,
                 .end = reduced->items};
    bool settled = false;
    if (reduced->items == 1) return clr_add_elements(run, plan, kept, 0, 1, &settled);
    CLR_TRY(prepare_workers(&s));

    /* What settles at once wakes no thread. */
    if (run->job.reduction.may_settle && kept->items == 1)
        s.first = lesser(LONE_LEAD_ITEMS, s.step);
    clr_status status =
        clr_add_elements(run_of(&s, 0, run->runner.error), plan, kept, 0, s.first, &settled);
    if (status == CLR_OK && !settled) status = share(&s, add_elements);
    if (status == CLR_OK) status = take_parts(&s);
    dismiss_workers(&s);
    return status;
}

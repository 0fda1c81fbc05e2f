/* Runs a scan: the fast tier, and then the exact tier for what that leaves unproven. A device
 * first tries a rescaled pass: see scan.cl. */
#include "run/scan/scan.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/base/builds_host.h"
#include "plan/scan/quantiles.h"
#include "run/scan/engine.h"

static clr_status launch(clr_scan_run *run, i64 first_segment, i64 end_segment, i64 item_length) {
    run->job.first_segment = first_segment;
    run->job.segments = end_segment - first_segment;
    const i64 items = run->job.lines * run->job.segments;
    return (run->runner.context ? clr_scan_on_device : clr_scan_on_host)(run, items, item_length);
}

static clr_status build_and_slide(clr_scan_run *run, int levels, i64 jobs) {
    scan_job *job = &run->job;
    const i64 length = job->segment_length, end = job->lead + job->entries;
    job->builds = true;
    for (job->levels = 0; job->levels < levels; job->levels++)
        CLR_TRY(launch(run, 0, nodes_of_line(job->length / length, job->levels),
                       job->levels ? SCAN_FAN * SCAN_FAN : length));
    job->builds = false;
    const i64 first_segment = job->lead / length, end_segment = divide_up(end, length);
    if (!job->redoes)
        run->runner.progress->total = jobs * job->lines * (end_segment - first_segment);
    return launch(run, first_segment, end_segment, lesser(length, end));
}

clr_status clr_run_scan_pass(clr_scan_run *run, int state, i64 jobs) {
    run->kernel = clr_find_build(clr_scan_builds, state, CLR_ANY)->kernel_set;
    run->marks = 0;
    const int levels = clr_plan_segments(&run->runner.target, run->kernel, &run->job);
    const i64 leaves = run->job.length / run->job.segment_length;
    const i64 node_bytes = run->job.lines * nodes_below(leaves, levels) * run->kernel->node_bytes;
    if (run->runner.context) {
        CLR_TRY(clr_begin_device_pass(run, node_bytes));
        CLR_TRY(build_and_slide(run, levels, jobs));
        return clr_await_device_pass(run);
    }
    run->host.nodes = node_bytes ? malloc((size_t)node_bytes) : NULL;
    if (node_bytes && !run->host.nodes) return clr_no_memory(run->runner.error);
    const clr_status status = build_and_slide(run, levels, jobs);
    free(run->host.nodes);
    return status;
}

static clr_status run_job(clr_scan_run *run, i64 jobs) {
    const clr_target *target = &run->runner.target;
    clr_report *report = run->runner.report;
    const int state = clr_scan_state(&run->job, target->on_host || target->limits.fp64);
    run->job.redoes = false;
    const bool is_series = clr_is_series(target, &run->job, state);
    CLR_TRY(is_series ? clr_run_series_pass(run, SERIES_LEAST_ROUNDS)
                      : clr_run_scan_pass(run, state, jobs));
    report->exact = STATE_HAS(state, EXACT_TIER) || run->odd_mode;
    report->vector_width = target->on_host ? run->kernel->lanes : run->job.wide ? 4 : 1;
    if (is_series) report->vector_width = SERIES_RUN_BYTES / TYPE_BYTES(run->job.type);
    run->job.redoes = !run->odd_mode;
    if (run->marks && !target->on_host && clr_scan_program(&run->job, state) == SCAN_RESCALED)
        CLR_TRY(clr_run_scan_pass(run, state, jobs));
    const bool may_have_marks = clr_only_queues(&run->runner) && STATE_HAS(state, FAST_TIER);
    if (!run->marks && !run->odd_mode && !may_have_marks) return CLR_OK;
    run->job.guard_tag = may_have_marks ? run->job.note_tag : 0;
    run->job.redoes = !run->odd_mode; /* which the rescaled pass may have found */
    CLR_TRY(clr_run_scan_pass(run, clr_scan_exact_state(state), jobs));
    report->redone += run->marks;
    return CLR_OK;
}

/* One for each line, or two if the elements are complex. */
static i64 count_states(const clr_request *request) {
    i64 lines = 1;
    for (int axis = 0; axis < request->axis_count; axis++)
        if (axis != clr_scan_axis(request)) lines *= request->shape[axis];
    return lines << request->arrays[CLR_X].dtype.is_complex;
}

static clr_status run_quantile_job(clr_scan_run *run, i64 jobs) {
    if (run->job.window > CLR_LONGEST_QUANTILE_WINDOW)
        return clr_fail(run->runner.error, CLR_BAD_VALUE,
                        "window must be at most %lld for a moving median or quantile",
                        (long long)CLR_LONGEST_QUANTILE_WINDOW);
    run->runner.report->exact = true;
    return (run->runner.context ? clr_quantiles_on_device : clr_quantiles_on_host)(run, jobs);
}

static clr_status run_jobs(clr_scan_run *run) {
    const i64 lines = count_states(run->request);
    for (i64 line = 0; line < lines; line += run->job.lines) {
        clr_plan_scan(run->request, &run->out, line, &run->job);
        const bool selects = run->job.statistic == FORMULA_QUANTILE;
        CLR_TRY((selects ? run_quantile_job : run_job)(run, lines / run->job.lines));
    }
    return CLR_OK;
}

static clr_status run_on_host(void *argument) {
    clr_scan_run *run = argument;
    const clr_array *arrays = run->request->arrays;
    clr_target *target = &run->runner.target;
    run->host.x = clr_host_address(arrays[CLR_X].at.offset_bytes);
    run->host.mask = clr_host_address(arrays[CLR_MASK].at.offset_bytes);
    run->host.out = clr_host_address(run->out.at.offset_bytes);
    target->limits.compute_units = target->threads = clr_thread_count(run->runner.settings);
    return run_jobs(run);
}

static clr_status run_on_device(void *argument) {
    clr_scan_run *run = argument;
    const clr_runner *runner = &run->runner;
    stpcpy(runner->report->kernel, "scan");
    CLR_TRY(dev_buffer_allows(run->out.at.buffer, DEV_WRITES, runner->error));
    CLR_TRY(dev_buffer_allows(run->out.at.buffer, DEV_READS, runner->error)); /* for the marks */
    if (run->host.carries) CLR_TRY(clr_await_carries(run, count_states(run->request)));
    return run_jobs(run);
}

/* What the front door leaves unchecked, and could take a kernel beyond its arrays. */
static bool stays_in_bounds(const clr_request *r, const clr_array *out) {
    return r->arrays[CLR_X].dtype.is_complex == out->dtype.is_complex &&
           r->windows.length < INT64_MAX / 64 &&
           (r->statistics[0]->formula != FORMULA_QUANTILE ||
            (r->skip_nan && r->windows.min_count > 0)) &&
           (r->windows.length ? !r->windows.carry : r->statistics[0]->formula == FORMULA_SUM);
}

clr_status clr_scan(const clr_request *request, const clr_array *out, clr_report *report,
                    clr_error *error) {
    dev_context *context = clr_context_of(&request->arrays[CLR_X]);
    clr_progress progress;
    clr_scan_run run = {{&progress, report, .error = error}, request, .out = *out};
    CLR_TRY(clr_start_runner(&run.runner, request, context));
    if (count_states(request) * request->windows.entries == 0) return CLR_OK;
    if (!stays_in_bounds(request, out)) return clr_fail(error, CLR_BAD_VALUE, "bad scan");

    scan_carry *carries =
        request->windows.carry ? clr_make_carries(request, count_states(request)) : NULL;
    if (request->windows.carry && !carries) return clr_no_memory(error);
    run.host.carries = carries;
    const clr_status status =
        clr_run_step(&run.runner, context ? run_on_device : run_on_host, &run);
    free(carries);
    return status == CLR_OK ? clr_end_progress(&progress, error) : status;
}

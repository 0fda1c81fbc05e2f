/* Runs a scan: the fast tier, and then the exact tier for what that leaves unproven. A device
 * first tries a rescaled pass: see scan.cl. */
#include "run/scan/scan.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/base/builds_host.h"
#include "plan/scan/quantiles.h"
#include "run/scan/engine.h"

/* Threads take whole segments, so a tile has one for each at least. */
static i64 tile_segments(const clr_scan_run *run, i64 length) {
    const clr_target *target = &run->runner.target;
    const i64 entries =
        clr_pretence.tile_items > 0 ? clr_pretence.tile_items
        : target->on_host ? lesser((i64)target->threads * SCAN_LISTED_PER_THREAD, SCAN_MOST_LISTED)
                          : SCAN_MOST_LISTED;
    return greater(greater(entries / length, lesser(target->threads, SCAN_MOST_LISTED / length)),
                   1);
}

static clr_status list_bounds(clr_scan_run *run, scan_job *job) {
    job->segments = lesser(job->segments, tile_segments(run, job->segment_length));
    job->first_listed = job->first_segment * job->segment_length;
    job->listed = lesser(job->segments * job->segment_length, job->length - job->first_listed);
    const i64 bytes = 2 * job->listed * (i64)sizeof(i64);
    CLR_TRY(clr_grow(&run->bounds, bytes, run->runner.error));
    run->host.bounds = run->bounds.start;
    CLR_TRY(clr_list_bounds(&run->lineup, job->first_listed, job->listed, run->bounds.start));
    if (job->statistic == FORMULA_QUANTILE) /* whose loops have room only for the reach */
        clr_confine_bounds(&run->lineup, job->first_listed, job->listed, run->bounds.start);
    return run->runner.context ? clr_await_list(run, run->bounds.start, bytes, &run->device.bounds)
                               : CLR_OK;
}

clr_status clr_each_scan_tile(clr_scan_run *run, scan_job *job, clr_step *step, void *context) {
    for (const i64 end = job->first_segment + job->segments; job->first_segment < end;) {
        job->segments = end - job->first_segment;
        if (job->listed && !job->builds) CLR_TRY(list_bounds(run, job));
        CLR_TRY(step(context));
        job->first_segment += job->segments;
    }
    return CLR_OK;
}

static clr_status launch(clr_scan_run *run, i64 first_segment, i64 end_segment, i64 item_length) {
    run->job.first_segment = first_segment;
    run->job.segments = end_segment - first_segment;
    run->item_length = item_length;
    return clr_each_scan_tile(run, &run->job,
                              run->runner.context ? clr_scan_on_device : clr_scan_on_host, run);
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
    const i64 marked_items = run->job.redoes && run->kernel && !run->runner.context
                                 ? run->marks * run->kernel->lanes
                                 : 0;
    const bool is_general = clr_scan_program(&run->job, state) == SCAN_GENERAL;
    run->kernel = (is_general ? clr_find_build(clr_general_scan_builds, state, run->job.fields)
                              : clr_find_build(clr_scan_builds, state, CLR_ANY))
                      ->kernel_set;
    const int levels = clr_plan_segments(&run->runner.target, run->kernel, marked_items, &run->job);
    run->marks = 0;
    const i64 leaves = run->job.length / run->job.segment_length;
    const i64 node_bytes = run->job.lines * nodes_below(leaves, levels) * run->kernel->node_bytes;
    if (run->runner.context) {
        CLR_TRY(clr_begin_device_pass(run, node_bytes));
        CLR_TRY(build_and_slide(run, levels, jobs));
        return clr_await_device_pass(run);
    }
    const i64 room_bytes = (i64)run->runner.target.threads * run->kernel->room_bytes;
    clr_pages memory = {0};
    CLR_TRY(clr_grow(&memory, room_bytes + node_bytes, run->runner.error));
    run->rooms = memory.start;
    run->host.nodes = node_bytes ? (u64 *)(run->rooms + room_bytes) : NULL;
    const clr_status status = build_and_slide(run, levels, jobs);
    clr_release(&memory);
    return status;
}

static clr_status run_job(clr_scan_run *run, i64 jobs) {
    const clr_target *target = &run->runner.target;
    clr_report *report = run->runner.report;
    const int state = clr_scan_state(&run->job, target->on_host || target->limits.fp64);
    run->job.redoes = false;
    if (target->on_host) clr_join_lines(&run->job);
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
    if (!target->on_host && !clr_redoes_on_device(run->request)) {
        report->notes |= 1U << NOTE_UNPROVEN;
        return CLR_OK;
    }
    run->job.guard_tag = may_have_marks ? run->job.note_tag : 0;
    run->job.redoes = !run->odd_mode; /* which the rescaled pass may have found */
    CLR_TRY(clr_run_scan_pass(run, STATE_EXACT_SUM, jobs));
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

static clr_status line_up(clr_scan_run *run) {
    CLR_TRY(clr_line_up(&run->lineup));
    run->is_lined_up = true;
    run->host.rows = run->lineup.rows;
    if (!run->runner.context || !run->lineup.rows) return CLR_OK;
    return clr_await_list(run, run->lineup.rows, run->lineup.length * (i64)sizeof(u64),
                          &run->device.rows);
}

clr_status clr_bound_scan_job(clr_scan_run *run) {
    scan_job *job = &run->job;
    if (!clr_lists_bounds(run->request)) return CLR_OK;
    if (!run->is_lined_up) CLR_TRY(line_up(run));
    job->lead = 0;
    job->listed = job->length;
    job->window = run->lineup.margins.behind + 1 + run->lineup.margins.ahead;
    if (job->statistic == FORMULA_QUANTILE) job->window += 2 * SCAN_SAMPLED_ENTRIES;
    job->row_mask = run->lineup.rows ? clr_row_mask(&run->lineup) : 0;
    return CLR_OK;
}

static void find_host_arrays(clr_scan_run *run) {
    const clr_array *arrays = run->request->arrays;
    run->host.x = clr_host_address(arrays[CLR_X].at.offset_bytes);
    run->host.y = run->host.w = clr_host_address(arrays[CLR_Y].at.offset_bytes);
    run->host.mask = clr_host_address(arrays[CLR_MASK].at.offset_bytes);
    run->host.out = clr_host_address(run->out.at.offset_bytes);
}

clr_status clr_prepare_scan(clr_scan_run *run) {
    clr_runner *runner = &run->runner;
    runner->target.threads = clr_thread_count(runner->settings);
    if (clr_lists_bounds(run->request))
        CLR_TRY(clr_open_lineup(&run->lineup, run->request, runner));
    if (!runner->context) {
        runner->target.limits.compute_units = runner->target.threads;
        find_host_arrays(run);
        return CLR_OK;
    }
    stpcpy(runner->report->kernel, "scan");
    CLR_TRY(dev_buffer_allows(run->out.at.buffer, DEV_WRITES, runner->error));
    CLR_TRY(dev_buffer_allows(run->out.at.buffer, DEV_READS, runner->error)); /* for the marks */
    return run->request->windows.carry ? clr_await_carries(run, count_states(run->request))
                                       : CLR_OK;
}

void clr_end_scan(clr_scan_run *run) {
    clr_close_lineup(&run->lineup);
    clr_release(&run->bounds);
    dev_buffer_release(run->device.rows);
    dev_buffer_release(run->device.bounds);
}

static clr_status run_jobs(void *argument) {
    clr_scan_run *run = argument;
    const i64 lines = count_states(run->request);
    CLR_TRY(clr_prepare_scan(run));
    for (i64 line = 0, own = 0; line < lines; line += own) {
        clr_plan_scan(run->request, &run->out, line, &run->job);
        own = run->job.lines;
        bool is_done = false;
        CLR_TRY(clr_try_totals(run, lines / own, &is_done));
        if (is_done) continue;
        CLR_TRY(clr_bound_scan_job(run));
        const bool selects = run->job.statistic == FORMULA_QUANTILE;
        CLR_TRY((selects ? run_quantile_job : run_job)(run, lines / own));
    }
    return CLR_OK;
}

/* What the front door leaves unchecked, and could take a kernel beyond its arrays. */
static bool stays_in_bounds(const clr_request *r, const clr_array *out) {
    return r->arrays[CLR_X].dtype.is_complex == out->dtype.is_complex &&
           r->windows.length < INT64_MAX / 64 &&
           (r->statistics[0]->formula != FORMULA_QUANTILE ||
            (r->skip_nan && r->windows.min_count > 0)) &&
           (r->windows.length ? !r->windows.carry && r->skip_nan
                              : r->statistics[0]->fields == FIELDS_OF_SUM &&
                                    r->statistics[0]->formula == FORMULA_SUM);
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
    const clr_status status = clr_run_step(&run.runner, run_jobs, &run);
    clr_end_scan(&run);
    free(carries);
    return status == CLR_OK ? clr_end_progress(&progress, error) : status;
}

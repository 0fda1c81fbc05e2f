/* Runs a scan: the fast tier, and then the exact tier for what that leaves unproven. A device
 * first tries a rescaled pass: see scan.cl. */
#include "run/scan/scan.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/base/builds_host.h"
#include "run/cores.h"
#include "run/float_mode.h"
#include "run/scan/engine.h"

static clr_status launch(clr_scan_run *run, i64 first_segment, i64 end_segment, i64 item_length) {
    run->job.first_segment = first_segment;
    run->job.segments = end_segment - first_segment;
    const i64 items = run->job.lines * run->job.segments;
    return (run->stream ? clr_scan_on_device : clr_scan_on_host)(run, items, item_length);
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
    if (!job->redoes) run->progress.total = jobs * job->lines * (end_segment - first_segment);
    return launch(run, first_segment, end_segment, lesser(length, end));
}

clr_status clr_run_scan_tier(clr_scan_run *run, int state, i64 jobs) {
    run->kernel = clr_find_build(clr_scan_builds, state, CLR_ANY)->kernel_set;
    run->marks = 0;
    clr_target target = {.on_host = !run->stream, .limits = run->limits, .groups = run->on_gpu};
    target.limits.compute_units = run->units;
    const clr_scan_form form = {state, run->kernel->lanes, run->kernel->node_bytes};
    const int levels = clr_plan_segments(&target, form, &run->job);
    const i64 leaves = run->job.length / run->job.segment_length;
    const i64 node_bytes = run->job.lines * nodes_below(leaves, levels) * run->kernel->node_bytes;
    if (run->stream) {
        CLR_TRY(clr_begin_device_tier(run, node_bytes));
        CLR_TRY(build_and_slide(run, levels, jobs));
        return clr_end_device_tier(run);
    }
    run->host.nodes = node_bytes ? malloc((size_t)node_bytes) : NULL;
    if (node_bytes && !run->host.nodes)
        return clr_fail(run->error, CLR_NO_MEMORY, "cannot allocate scratch memory");
    const clr_status status = build_and_slide(run, levels, jobs);
    free(run->host.nodes);
    return status;
}

static clr_status run_job(clr_scan_run *run, i64 jobs) {
    const int state = clr_scan_state(&run->job, !run->stream || run->limits.fp64);
    run->job.redoes = false;
    CLR_TRY(clr_run_scan_tier(run, state, jobs));
    run->report->exact = STATE_HAS(state, EXACT_TIER) || run->odd_mode;
    run->report->vector_width = !run->stream ? run->kernel->lanes : run->job.wide ? 4 : 1;
    run->job.redoes = true;
    if (run->marks && !run->odd_mode && run->stream &&
        clr_scan_program(&run->job, state) == SCAN_RESCALED)
        CLR_TRY(clr_run_scan_tier(run, state, jobs));
    if (!run->marks && !run->odd_mode) return CLR_OK;
    run->job.redoes = !run->odd_mode;
    CLR_TRY(clr_run_scan_tier(run, clr_scan_exact_state(state), jobs));
    run->report->redone += run->marks;
    return CLR_OK;
}

/* One job for each place in the dimensions that a job has no room for. */
static clr_status run_jobs(clr_scan_run *run) {
    const clr_request *request = run->request;
    clr_scan_lines lines;
    clr_plan_scan(request, &run->out, &lines, &run->job);
    i64 jobs = 1, start[SCAN_ARRAYS];
    memcpy(start, run->job.offset, sizeof start);
    for (int d = SCAN_DIMENSIONS; d < lines.count; d++) jobs *= lines.extent[d];
    for (i64 number = 0; number < jobs; number++) {
        memcpy(run->job.offset, start, sizeof start);
        i64 rest = number;
        for (int d = SCAN_DIMENSIONS; d < lines.count; rest /= lines.extent[d++])
            for (int a = 0; a < SCAN_ARRAYS; a++)
                run->job.offset[a] += rest % lines.extent[d] * lines.stride[d][a];
        CLR_TRY(run_job(run, jobs));
    }
    return CLR_OK;
}

static clr_status run_on_host(clr_scan_run *run) {
    const clr_request *request = run->request;
    run->host.x = clr_host_address(request->arrays[CLR_X].at.offset_bytes);
    run->host.mask = clr_host_address(request->arrays[CLR_MASK].at.offset_bytes);
    run->host.out = clr_host_address(run->out.at.offset_bytes);
    run->units = clr_thread_count(&request->settings);
    const double start = request->timed ? clr_seconds() : 0;
    const clr_status status = run_jobs(run);
    if (request->timed) run->report->kernel_seconds = clr_seconds() - start;
    return status;
}

static clr_status run_on_device(clr_scan_run *run, i64 states) {
    const clr_request *request = run->request;
    dev_context *context = dev_buffer_context(request->arrays[CLR_X].at.buffer);
    run->report->device = dev_context_device(context);
    strcpy(run->report->kernel, "scan"); /* NOLINT(*insecureAPI*) */
    run->limits = clr_limits_of(run->report->device);
    run->units = run->limits.compute_units;
    run->on_gpu = run->limits.kind == DEV_GPU || request->settings.groups;
    CLR_TRY(dev_buffer_allows(request->arrays[CLR_X].at.buffer, DEV_READS, run->error));
    CLR_TRY(dev_buffer_allows(run->out.at.buffer, DEV_WRITES, run->error));
    CLR_TRY(dev_buffer_allows(run->out.at.buffer, DEV_READS, run->error)); /* for the marks */
    CLR_TRY(dev_stream_open(context, request->timed, &run->stream, run->error));
    clr_status status =
        request->windows.carry ? clr_upload_carries(run, states * (i64)sizeof(scan_carry)) : CLR_OK;
    if (status == CLR_OK) status = run_jobs(run);
    run->report->kernel_seconds = dev_kernel_seconds(run->stream);
    dev_stream_close(run->stream);
    return status;
}

/* Extremes are compared as floats of this type. A 64-bit integer can become any float. */
static int type_of_picks(const clr_request *r) {
    const int type = r->arrays[CLR_X].dtype.type;
    if (TYPE_IS_FLOAT(type)) return type;
    return TYPE_BYTES(type) == 8 && TYPE_IS_FLOAT(r->convert.type) ? r->convert.type : TYPE_F64;
}

/* `states` is the number of lines, times two if they are complex. */
static bool is_sound(const clr_request *r, const clr_array *result, i64 states) {
    const clr_dtype x = r->arrays[CLR_X].dtype, out = result->dtype;
    const clr_stored_sums_form *carry =
        r->windows.carry ? clr_stored_sums_form_of(r->windows.carry) : NULL;
    const bool picks =
        r->statistics[0]->formula == FORMULA_MIN || r->statistics[0]->formula == FORMULA_MAX;
    const i64 most = INT64_MAX / 64;
    i64 bits = result->at.offset_bytes;
    for (int axis = 0; axis < r->axis_count; axis++) bits |= result->strides_bytes[axis];
    return bits % TYPE_BYTES(out.type) == 0 && !out.swapped && x.is_complex == out.is_complex &&
           r->windows.lead >= 0 && r->windows.lead < most && r->windows.length >= 0 &&
           r->windows.length < most &&
           (r->windows.length
                ? r->skip_nan && r->windows.min_count > 0 && TYPE_IS_FLOAT(out.type) && !carry
                : r->statistics[0]->formula == FORMULA_SUM) &&
           (!picks || out.type == type_of_picks(r)) &&
           (!carry || carry->outputs * carry->components == states);
}

clr_status clr_scan(const clr_request *request, const clr_array *out, clr_report *report,
                    clr_error *error) {
    *report = (clr_report){.kernel = "host"};
    i64 lines = 1;
    for (int axis = 0; axis < request->axis_count; axis++)
        if (axis != clr_scan_axis(request)) lines *= request->shape[axis];
    if (lines == 0 || request->windows.entries == 0) return CLR_OK;
    const i64 states = lines << request->arrays[CLR_X].dtype.is_complex;
    if (!is_sound(request, out, states)) return clr_fail(error, CLR_BAD_VALUE, "bad scan");

    const i64 total_bytes =
        lines * request->windows.entries * clr_dtype_bytes(request->arrays[CLR_X].dtype);
    clr_scan_run run = {.request = request,
                        .out = *out,
                        .progress = {.watcher = request->watcher, .total_bytes = total_bytes},
                        .report = report,
                        .error = error};
    scan_carry *carries = request->windows.carry ? clr_make_carries(request->windows.carry) : NULL;
    if (request->windows.carry && !carries)
        return clr_fail(error, CLR_NO_MEMORY, "cannot allocate scratch memory");
    run.host.carries = carries;

    clr_float_mode mode;
    clr_enter_standard_mode(&mode);
    const clr_status status =
        request->arrays[CLR_X].at.buffer ? run_on_device(&run, states) : run_on_host(&run);
    clr_restore_mode(&mode);
    free(carries);
    return status == CLR_OK ? clr_end_progress(&run.progress, error) : status;
}

#include "run/reduce/reduce.h"

#include "kernels/tuning.h"
#include "run/float_mode.h"
#include "run/placement.h"
#include "run/reduce/run.h"

clr_status clr_prepare(const clr_request *request, clr_problem *problem, clr_error *error) {
    problem->request = request;
    CLR_TRY(clr_make_recipe(request, &problem->recipe, error));
    CLR_TRY(clr_make_layout(request, &problem->recipe, &problem->layout, error));
    /* The first winner is the first to be read only if positions grow all the way. */
    const clr_dimensions *reduced = &problem->layout.reduced;
    if (problem->recipe.indexed && (reduced->count > 1 || reduced->at[0].stride[CLR_INDEX] < 0))
        problem->recipe.terms.may_settle = false;
    return CLR_OK;
}

static bool results_are_on_device(const clr_location *results) {
    for (int result = 0; result < PLAIN_FORMULAS; result++)
        if (results[result].buffer) return true;
    return false;
}

static i64 input_bytes(const clr_request *request) {
    i64 bytes = clr_dtype_bytes(request->arrays[CLR_X].dtype);
    if (request->arrays[CLR_Y].strides_bytes)
        bytes += clr_dtype_bytes(request->arrays[CLR_Y].dtype);
    for (int axis = 0; axis < request->axis_count; axis++)
        if (__builtin_mul_overflow(bytes, request->shape[axis], &bytes)) return INT64_MAX / 2;
    return lesser(bytes, INT64_MAX / 2);
}

static clr_status run_on_host(clr_run *run) {
    run->engine = &clr_host_engine;
    run->target = clr_target_for(run->problem->request, NULL);
    run->report->threads = 1;
    const double start = run->problem->request->timed ? clr_seconds() : 0;
    const clr_status status = clr_execute(run);
    clr_release_run(run);
    if (run->problem->request->timed) run->report->kernel_seconds = clr_seconds() - start;
    return status;
}

/* Leaves the `task` as it is, for another attempt. */
static clr_status attempt(const clr_run *task, dev_context *context, const clr_target *target,
                          int *group_limit) {
    clr_run run = *task;
    run.engine = &clr_device_engine;
    run.target = *target;
    CLR_TRY(dev_stream_open(context, run.problem->request->timed, &run.stream, run.error));
    clr_status status = dev_readback(run.stream, &run.device.notes, run.error);
    if (status == CLR_OK) status = clr_execute(&run);
    run.report->kernel_seconds = dev_kernel_seconds(run.stream);
    *group_limit = run.group_limit;
    dev_stream_close(run.stream);
    clr_release_run(&run);
    return status;
}

static clr_status run_on_device(const clr_run *task, dev_context *context) {
    for (int k = 0; k < CLR_ARRAYS; k++)
        CLR_TRY(
            dev_buffer_allows(task->problem->request->arrays[k].at.buffer, DEV_READS, task->error));
    for (int result = 0; result < PLAIN_FORMULAS; result++)
        CLR_TRY(dev_buffer_allows(task->results[result].buffer, DEV_WRITES, task->error));
    task->report->device = dev_context_device(context);
    clr_target target = clr_target_for(task->problem->request, task->report->device);
    target.results_on_device = results_are_on_device(task->results);
    for (;;) {
        int group_limit = 0;
        const clr_status status = attempt(task, context, &target, &group_limit);
        if (group_limit <= 0) return status;
        target.limits.max_group_items = group_limit; /* only the built kernel could tell */
    }
}

static clr_status place_and_run(clr_run *run) {
    const clr_layout *layout = &run->problem->layout;
    dev_context *context = NULL;
    CLR_TRY(clr_place(run->problem->request, &context, &run->report->reason, run->error));
    const bool empty = layout->kept.items == 0 ||
                       (layout->reduced.items == 0 && !results_are_on_device(run->results));
    if (empty) run->report->reason = "there are no elements";
    return context && !empty ? run_on_device(run, context) : run_on_host(run);
}

bool clr_is_brief(const clr_problem *problem) {
    const clr_request *request = problem->request;
    const clr_layout *layout = &problem->layout;
    return layout->kept.items * greater(layout->reduced.items, 1) <= BRIEF_ITEMS &&
           clr_stays_on_host(request) && !request->sink;
}

clr_status clr_reduce(const clr_problem *problem, const clr_location *results, clr_report *report,
                      clr_error *error) {
    const clr_request *request = problem->request;
    clr_progress progress = {.watcher = request->watcher,
                             .total_bytes = input_bytes(request),
                             .total = problem->layout.kept.items * problem->layout.reduced.items};
    clr_run run = {.problem = problem,
                   .results = results,
                   .report = report,
                   .error = error,
                   .progress = &progress};
    *report = (clr_report){.kernel = "host"};

    clr_float_mode mode;
    clr_enter_standard_mode(&mode);
    const clr_status status = place_and_run(&run);
    clr_restore_mode(&mode);
    return status == CLR_OK ? clr_end_progress(&progress, error) : status;
}

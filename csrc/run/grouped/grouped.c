#include "run/grouped/grouped.h"

#include "kernels/grouped/cpu/vectors.h"
#include "run/cores.h"
#include "run/float_mode.h"
#include "run/placement.h"

static i64 saturated_product(i64 a, i64 b) {
    i64 product = 0;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX / 2 : lesser(product, INT64_MAX / 2);
}

void clr_start_grouped(const clr_grouping *grouping, dev_context *context, clr_grouped_run *run,
                       clr_error *error) {
    const clr_request *request = grouping->request;
    const dev_device *device = context ? dev_context_device(context) : NULL;
    clr_make_grouped_problem(grouping, &run->problem);
    run->context = context;
    run->target = clr_target_for(request, device);
    if (!device) run->target.threads = clr_thread_count(&request->settings);
    run->report = (clr_report){.device = device, .exact = true};
    run->error = error;
    run->strips.columns = 0;
    run->host_finishes = !grouping->results_buffer &&
                         grouping->groups * run->problem.columns.items <= HOST_FINISH_OUTPUTS;
    run->orders_rows = run->tries_strips = run->keeps_marks = false;
    run->widest_numbers = !run->target.groups;

    i64 item_bytes = 0;
    for (int k = CLR_X; k <= CLR_Y; k++)
        if (request->arrays[k].strides_bytes)
            item_bytes += clr_dtype_bytes(request->arrays[k].dtype);
    const i64 items = saturated_product(run->problem.rows.items, run->problem.columns.items);
    run->progress = (clr_progress){.watcher = request->watcher,
                                   .total_bytes = saturated_product(items, item_bytes),
                                   .total = items};
}

clr_status clr_survey(clr_grouped_run *run) {
    extent found[2] = {{0, 0}, {0, 0}};
    const bool resident = run->problem.arrays[CLR_X].at.buffer;
    clr_float_mode mode;
    clr_enter_standard_mode(&mode);
    const clr_status status =
        resident ? clr_survey_on_device(run, found) : clr_survey_on_host(run, found);
    clr_restore_mode(&mode);
    if (status == CLR_OK) clr_narrow_cells(&run->problem.form, found);
    return status;
}

clr_status clr_begin_grouped(const clr_grouping *grouping, clr_grouped_run *run, clr_error *error) {
    dev_context *context = NULL;
    const char *reason = NULL;
    CLR_TRY(clr_place(grouping->request, &context, &reason, error));
    clr_start_grouped(grouping, context, run, error);
    run->report.reason = reason;
    for (int k = 0; k < CLR_OPERANDS; k++)
        CLR_TRY(dev_buffer_allows(run->problem.arrays[k].at.buffer, DEV_READS, error));
    CLR_TRY(dev_buffer_allows(grouping->results_buffer, DEV_WRITES, error));
    const bool has_strips = !context && clr_best_vectors();
    if (has_strips && clr_plan_strips(&run->problem, false, &run->strips)) return CLR_OK;
    run->tries_strips = context && clr_device_takes_strips(&run->problem, &run->target) &&
                        dev_buffer_allows(grouping->results_buffer, DEV_READS, &(clr_error){0}) ==
                            CLR_OK; /* for the marks */
    if (run->tries_strips) {
        run->host_finishes = false;
        return CLR_OK; /* A survey can wait until some result is unproven. */
    }
    if (!clr_repays_survey(&run->problem, &run->target)) return CLR_OK;
    CLR_TRY(clr_survey(run));
    if (has_strips) (void)clr_plan_strips(&run->problem, true, &run->strips);
    return CLR_OK;
}

clr_status clr_complete_grouped(clr_grouped_run *run) {
    clr_float_mode mode;
    clr_enter_standard_mode(&mode);
    clr_status status = CLR_OK;
    const clr_grouped_vectors *vectors = clr_best_vectors();
    if (vectors && run->strips.columns)
        status = clr_reduce_in_strips(run, vectors);
    else if (run->problem.grouping.groups > 0)
        status = run->context ? clr_tabulate_on_device(run) : clr_tabulate_on_host(run);
    clr_restore_mode(&mode);
    return status == CLR_OK ? clr_end_progress(&run->progress, run->error) : status;
}

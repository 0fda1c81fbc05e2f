#include "run/grouped/grouped.h"

#include <string.h>

#include "kernels/grouped/cpu/vectors.h"
#include "run/placement.h"

/* A GPU sets aside a stack for every work-item that it could hold, and keeps it: on an H100, 8 GB
 * for the widest numbers. A few cells do not repay a large stack, nor even a launch if their
 * results go to the host. */
static int most_digits_on_device(const clr_grouped_run *run) {
    const clr_grouped_problem *problem = &run->problem;
    if (problem->request->sink) return 0;
    if (problem->groups * problem->columns.items > HOST_FINISH_OUTPUTS) return CLR_WIDE_DIGITS;
    return problem->results_buffer ? (int)greater(run->least_digits, CLR_DIGITS_OF_DEGREE(1)) : 0;
}

clr_status clr_start_grouped(clr_grouped_run *run, dev_context *context, clr_error *error) {
    const clr_grouped_problem *problem = &run->problem;
    run->runner = (clr_runner){&run->progress, &run->report, .error = error};
    CLR_TRY(clr_start_runner(&run->runner, problem->request, context));
    /* For a device too, the host may survey the data and finish the cells. */
    run->runner.target.threads = clr_thread_count(run->runner.settings);
    run->progress.total = problem->rows.items * problem->columns.items;
    run->report.exact = true;
    run->strips.columns = 0;
    run->tries_strips = run->keeps_marks = run->tries_balls = false;
    run->balls_fail = false;
    run->least_digits = run->runner.target.groups ? 0 : CLR_WIDE_DIGITS;
    run->most_digits = most_digits_on_device(run);
    CLR_TRY(dev_buffer_allows(problem->arrays[CLR_LABELS].at.buffer, DEV_READS, error));
    return dev_buffer_allows(problem->results_buffer, DEV_WRITES, error);
}

int clr_big_digits_of(const clr_grouped_run *run) {
    return (int)greater(run->least_digits, clr_digits_to_finish(&run->problem));
}

bool clr_host_finishes(const clr_grouped_run *run) {
    return clr_big_digits_of(run) > run->most_digits;
}

clr_status clr_survey(void *argument) {
    clr_grouped_run *run = argument;
    extent found[OPERANDS] = {{0, 0}};
    const bool resident = run->problem.arrays[CLR_X].at.buffer;
    CLR_TRY(resident ? clr_survey_on_device(run, found) : clr_group_on_host(run, found));
    clr_narrow_cells(&run->problem.form, found);
    return CLR_OK;
}

clr_status clr_tabulate(void *argument) {
    clr_grouped_run *run = argument;
    if (run->problem.groups == 0) return CLR_OK;
    clr_prepare_bins(run);
    return run->runner.context ? clr_tabulate_on_device(run) : clr_group_on_host(run, NULL);
}

static bool has_loops_for_strips(const clr_grouped_run *run) {
    return clr_best_vectors() || run->problem.request->sink;
}

/* Narrows the cells, if that pays. */
static clr_status prepare_tables(clr_grouped_run *run) {
    if (!clr_repays_survey(&run->problem, &run->runner.target)) return CLR_OK;
    CLR_TRY(clr_run_step(&run->runner, clr_survey, run));
    if (!run->runner.context && has_loops_for_strips(run))
        (void)clr_plan_strips(&run->problem, true, &run->strips);
    return CLR_OK;
}

/* Tabulates with balls in place of limbs. If that fails, it prepares for the exact tier, which then
 * makes all results again. */
static clr_status try_balls(clr_grouped_run *run, bool *is_done) {
    const cell_form exact = run->problem.form;
    run->problem.form.words = clr_best_vectors()->ball_cell_bytes / 8;
    CLR_TRY(clr_run_step(&run->runner, clr_tabulate, run));
    run->problem.form = exact;
    *is_done = !run->balls_fail;
    run->tries_balls = false;
    run->balls_fail = false;
    if (!*is_done) return prepare_tables(run);
    stpcpy(run->report.kernel, "host_grouped_balls");
    run->report.exact = false;
    run->report.vector_width = clr_best_vectors()->lanes;
    return CLR_OK;
}

/* Chooses where to run, and surveys the data if that pays. */
static clr_status begin(clr_grouped_run *run, clr_error *error) {
    const clr_target *target = &run->runner.target;
    dev_context *context = NULL;
    const char *reason = NULL;
    CLR_TRY(clr_place(run->problem.request, &context, &reason, error));
    CLR_TRY(clr_start_grouped(run, context, error));
    run->report.reason = reason;
    if (!context && has_loops_for_strips(run) &&
        clr_plan_strips(&run->problem, false, &run->strips))
        return CLR_OK;
    if (run->problem.request->sink) return prepare_tables(run); /* It takes only exact sums. */
    run->tries_balls = !context && clr_best_vectors() && clr_host_takes_balls(&run->problem);
    if (run->tries_balls) return CLR_OK;
    /* A table finds the marks that strips have left among the results. */
    run->tries_strips =
        context && clr_device_takes_strips(&run->problem, target) &&
        dev_buffer_allows(run->problem.results_buffer, DEV_READS, &(clr_error){0}) == CLR_OK;
    if (run->tries_strips) {
        run->most_digits = CLR_WIDE_DIGITS;
        return CLR_OK; /* A survey can wait until some result is unproven. */
    }
    return prepare_tables(run);
}

clr_status clr_run_grouped(clr_grouped_run *run, clr_error *error) {
    bool is_done = false;
    CLR_TRY(begin(run, error));
    if (run->tries_balls) CLR_TRY(try_balls(run, &is_done));
    if (!is_done) CLR_TRY(clr_run_step(&run->runner, clr_tabulate, run));
    return clr_end_progress(&run->progress, run->runner.error);
}

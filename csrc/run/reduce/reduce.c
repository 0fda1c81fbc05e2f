#include "run/reduce/reduce.h"

#include <stdlib.h>

#include "kernels/tuning.h"
#include "run/placement.h"
#include "run/reduce/run.h"
#include "state/sink.h"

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

bool clr_is_brief(const clr_problem *problem) {
    const clr_request *request = problem->request;
    const clr_layout *layout = &problem->layout;
    return layout->kept.items * greater(layout->reduced.items, 1) <= BRIEF_ITEMS &&
           clr_stays_on_host(request) && !request->sink;
}

/* Or null. */
static const dev_buffer *buffer_of(const clr_location *results) {
    for (int result = 0; result < PLAIN_FORMULAS; result++)
        if (results[result].buffer) return results[result].buffer;
    return NULL;
}

static clr_status start(clr_runner *runner, const clr_problem *problem, const dev_buffer *results) {
    const clr_layout *layout = &problem->layout;
    dev_context *context = NULL;
    const char *reason = NULL;
    CLR_TRY(clr_place(problem->request, &context, &reason, runner->error));
    const bool empty = layout->kept.items == 0 || (layout->reduced.items == 0 && !results);
    CLR_TRY(clr_start_runner(runner, problem->request, empty ? NULL : context));
    runner->progress->total = layout->kept.items * layout->reduced.items; /* complex ones twice */
    runner->report->reason = empty ? "there are no elements" : reason;
    runner->report->threads = !runner->context;
    runner->target.results_on_device = runner->context && results;
    return runner->context ? dev_buffer_allows(results, DEV_WRITES, runner->error) : CLR_OK;
}

clr_status clr_reduce(const clr_problem *problem, const clr_location *results, clr_report *report,
                      clr_error *error) {
    clr_progress progress;
    clr_runner runner = {&progress, report, .error = error};
    CLR_TRY(start(&runner, problem, buffer_of(results)));
    clr_sink *sink = problem->request->sink;
    if (sink && !(sink->taken = calloc((size_t)problem->layout.kept.items + 1, sizeof(bool))))
        return clr_no_memory(error);
    for (;;) {
        clr_run run = {.runner = runner, .problem = problem, .results = results};
        const clr_status status = clr_run_step(&run.runner, clr_execute, &run);
        clr_release_run(&run);
        if (status == CLR_OK) return clr_end_progress(&progress, error);
        if (run.group_limit <= 0) return status;
        runner.target.limits.max_group_items = run.group_limit; /* and plan again */
    }
}

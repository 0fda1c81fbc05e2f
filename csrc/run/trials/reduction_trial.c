/* The traversals, the merge and the redo. A trial goes through shapes and flavours of data. For
 * each it takes the next form for which the planner would launch the program, and compares that
 * launch's results with the host engine's: once as the kernel finishes them, and once from the
 * records it leaves. */
#include <stdlib.h>
#include <string.h>

#include "run/reduce/programs.h"
#include "run/reduce/reduce.h"
#include "run/trials/comparison.h"
#include "run/trials/trials.h"

enum { MOST_OUTPUTS = GROUP_SHORT_OUTPUTS + 5 };
_Static_assert(sizeof(u64) * PLAIN_FORMULAS * 2 * MOST_OUTPUTS <= CLR_TRIAL_RESULT_BYTES,
               "complex results of every kind must fit");

static bool place_case(clr_trial *t, clr_location at, clr_problem *problem) {
    clr_request *request = &t->requests[at.buffer != NULL];
    *request = t->in_hand.request;
    for (int k = 0; k < CLR_ARRAYS; k++) {
        if (!request->arrays[k].strides_bytes) continue;
        request->arrays[k].at.buffer = at.buffer;
        request->arrays[k].at.offset_bytes += at.offset_bytes;
    }
    return clr_prepare(request, problem, t->error) == CLR_OK;
}

/* Whether the case is one launch of the program, which `finishes` or else leaves records. */
static bool launches_program(const clr_trial *t, bool finishes) {
    dev_program program;
    if (t->kind == CLR_OF_MERGE) {
        clr_merge_program(&t->plan, clr_team_group(&t->plan), &program);
        return dev_same_program(&program, t->program) && !(finishes && t->plan.host_finishes);
    }
    const clr_layout *layout = &t->problem->layout;
    clr_box kept, reduced;
    clr_take_outputs(t->problem, &t->plan, 0, layout->kept.items, &kept);
    clr_take_reduced(t->problem, &t->plan, &kept, 0, layout->reduced.items, &reduced);
    if (kept.items < layout->kept.items || reduced.items < layout->reduced.items) return false;
    clr_tile tile;
    clr_gather gather;
    if (t->plan.feed == CLR_IN_PLACE)
        clr_tile_in_place(t->problem, &kept, &reduced, &tile);
    else
        clr_tile_gathered(t->problem, &t->plan, &kept, &reduced, &tile, &gather);
    clr_launch launch;
    job j = {.reduction = t->problem->recipe.terms, .outputs = (u32)kept.items};
    if (!clr_plan_launch(&t->plan, &tile, finishes, clr_trial_parts(t, finishes), &launch, &j))
        return false;
    if (t->kind == CLR_OF_REDO) {
        clr_redo_program(&t->plan, &launch, &program);
        return finishes && dev_same_program(&program, t->program);
    }
    clr_traversal_program(&t->plan, &launch, &program);
    return dev_same_program(&program, t->program) &&
           (!finishes || (t->plan.traversal_may_finish && launch.parts == 1));
}

static bool take_form(clr_trial *t, const clr_case_shape *shape, int form) {
    if (!clr_make_case(shape, form, t->stored, &t->in_hand) ||
        !place_case(t, (clr_location){NULL, (i64)(uintptr_t)t->elements}, &t->on_host) ||
        (t->on_host.recipe.first != t->kernels && t->on_host.recipe.exact != t->kernels) ||
        !place_case(t, (clr_location){t->buffer, 0}, &t->on_device))
        return false;
    /* Planned for results on the device, a kernel finishes however few there are. */
    t->target.results_on_device = true;
    t->problem = &t->on_device;
    clr_plan_trial(t, t->problem, &t->target, 1, &t->plan);
    if (t->plan.feed != CLR_IN_PLACE) { /* gathering on the device would take the copy program */
        t->problem = &t->on_host;
        clr_plan_trial(t, t->problem, &t->target, 1, &t->plan);
    }
    t->target.results_on_device = false;
    return launches_program(t, false) || launches_program(t, true);
}

static bool take_next_form(clr_trial *t, const clr_case_shape *shape) {
    for (int tried = 0; tried < clr_case_forms; tried++)
        if (take_form(t, shape, t->next_form++ % clr_case_forms)) return true;
    return false;
}

static clr_status run_case(clr_trial *t, clr_flavour flavour) {
    clr_fill_case(&t->in_hand, flavour, (u64)++t->cases_run << 16, t->elements);
    CLR_TRY(clr_expect(t));
    for (int finishes = 0; finishes < 2; finishes++)
        if (launches_program(t, finishes)) CLR_TRY(clr_compare(t, finishes));
    return CLR_OK;
}

/* A set of flavours has a bit for each. */
#define EVERY_FLAVOUR ((1U << CLR_FLAVOURS) - 1)

static clr_status run_shape(clr_trial *t, clr_case_shape shape, unsigned flavours) {
    for (clr_flavour flavour = 0; flavour < CLR_FLAVOURS; flavour++) {
        if (!(flavours >> flavour & 1)) continue;
        if (!take_next_form(t, &shape)) break;
        CLR_TRY(run_case(t, flavour));
    }
    return CLR_OK;
}

static clr_status run_traversal_shapes(clr_trial *t, const clr_launch *launch) {
    /* A GPU's loads are as wide as the layout allows, so the layout has to allow just that. */
    const i64 width = t->target.groups ? launch->width : 1;
    const i64 wide = (67 / width | 1) * width, narrow = (13 / width | 1) * width;
    const clr_case_shape shapes[] = {
        {{3, 2, 701}, true, width},     /* long rows, in two dimensions */
        {{19, 1, 203}, true, width},    /* many rows of middle length */
        {{5, 3, 67}, true, width},      /* few of them */
        {{3, 23, 14}, true, width},     /* many short runs to each */
        {{41, 1, 19}, true, width},     /* rows that are read as columns */
        {{1, 150, wide}, false, width}, /* long columns */
        {{2, 13, wide}, false, width},  /* short ones, in two dimensions */
        {{1, 11, narrow}, false, width}, {{1, 512, 3}, false, width}, /* too few to fill a vector */
    };
    if (launch->rows)
        return run_shape(t, (clr_case_shape){{1, launch->rows, MOST_OUTPUTS}, false, 1},
                         EVERY_FLAVOUR);
    for (size_t k = 0; k < sizeof shapes / sizeof *shapes; k++)
        CLR_TRY(run_shape(t, shapes[k], EVERY_FLAVOUR));
    /* One row for several workers, with several stretches each. */
    return run_shape(t, (clr_case_shape){{1, 1, 2 * SLICE_ITEMS + 77}, true, width},
                     1U << CLR_EVEN | 1U << CLR_WIDE);
}

/* By single work-items, and by teams. */
static clr_status run_merge_shapes(clr_trial *t) {
    t->target.groups = false;
    CLR_TRY(run_shape(t, (clr_case_shape){{5, 1, 3 * CLR_MERGED_PARTS}, true, 1}, EVERY_FLAVOUR));
    t->target.groups = true;
    return run_shape(t, (clr_case_shape){{11, 1, 2 * CLR_MERGED_PARTS}, true, 1}, EVERY_FLAVOUR);
}

/* Rows and columns, each in two dimensions. */
static clr_status run_redo_shapes(clr_trial *t) {
    CLR_TRY(run_shape(t, (clr_case_shape){{41, 2, 9}, true, 1}, EVERY_FLAVOUR));
    return run_shape(t, (clr_case_shape){{3, 12, 23}, false, 1}, EVERY_FLAVOUR);
}

/* Only a traversal has a launch. */
static clr_status run_trial(dev_context *context, const dev_program *program, const clr_plan *plan,
                            clr_trial_kind kind, const clr_launch *launch, bool *agrees,
                            clr_error *error) {
    clr_trial *t = malloc(sizeof *t);
    if (!t) return clr_fail(error, CLR_NO_MEMORY, "cannot allocate scratch memory");
    memset(t, 0, offsetof(clr_trial, elements));
    t->context = context;
    t->program = program;
    t->kernels = plan->kernels;
    t->kind = kind;
    t->stored = kind == CLR_OF_MERGE ? plan->kernels->element : plan->stored;
    t->target = *plan->target;
    t->target.limits.compute_units = 2;
    t->target.limits.max_allocation_bytes = INT32_MAX;
    t->agrees = agrees;
    t->error = error;
    clr_status status = dev_buffer_create(context, CLR_CASE_BYTES, &t->buffer, error);
    if (status == CLR_OK)
        status = kind == CLR_OF_TRAVERSAL ? run_traversal_shapes(t, launch)
                 : kind == CLR_OF_MERGE   ? run_merge_shapes(t)
                                          : run_redo_shapes(t);
    if (status == CLR_OK && t->cases_run == 0)
        status = clr_fail(error, CLR_DRIVER, "clreduce has no test for its kernel %s%s",
                          program->entry, program->options);
    dev_buffer_release(t->buffer);
    free(t);
    return status;
}

clr_status clr_try_traversal(dev_context *context, const dev_program *program, const void *subject,
                             bool *agrees, clr_error *error) {
    const clr_planned_launch *planned = subject;
    return run_trial(context, program, planned->plan, CLR_OF_TRAVERSAL, planned->launch, agrees,
                     error);
}

clr_status clr_try_merge(dev_context *context, const dev_program *program, const void *subject,
                         bool *agrees, clr_error *error) {
    return run_trial(context, program, subject, CLR_OF_MERGE, NULL, agrees, error);
}

clr_status clr_try_redo(dev_context *context, const dev_program *program, const void *subject,
                        bool *agrees, clr_error *error) {
    return run_trial(context, program, subject, CLR_OF_REDO, NULL, agrees, error);
}

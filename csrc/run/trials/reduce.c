/* The cases of a plain reduction's traversals, merge and redo. A trial goes through shapes and
 * flavours of data. For each it takes the next form for which the planner would launch the program,
 * and compares twice: as the kernel finishes the results, and from the records that it leaves. */
#include "run/reduce/reduce.h"
#include "plan/programs.h"
#include "run/placement.h"
#include "run/reduce/run.h"
#include "run/trials/reduce_forms.h"
#include "run/trials/trial.h"

enum {
    MOST_OUTPUTS = GROUP_SHORT_OUTPUTS + 5,
    RESULT_BYTES = 1 << 20,
    RECORD_BYTES = 1 << 20,
    MOST_PARTS = 64,
    MERGED_PARTS = 37, /* enough for several rounds, or an uneven team */
    EVERY_FLAVOUR = (1 << CLR_FLAVOURS) - 1
};
_Static_assert(sizeof(u64) * PLAIN_FORMULAS * 2 * MOST_OUTPUTS <= RESULT_BYTES,
               "complex results of every kind must fit");

typedef struct {
    clr_trial base;
    int kind;
    const clr_kernel_set *kernels;
    int stored; /* the type that the program loads */
    int next_form, cases_run;

    /* The case in hand, with its arrays in host memory and on the device. */
    clr_case in_hand;
    clr_request requests[2];
    clr_problem on_host, on_device;
    const clr_problem *problem; /* the one that the plan is for */
    clr_plan plan;
    clr_run run;
    bool finishes; /* or else the program leaves records for the host to finish */
} trial;

/* ---- Finding a case for the program ---- */

static bool place_case(trial *t, clr_location at, clr_problem *problem) {
    clr_request *request = &t->requests[at.buffer != NULL];
    *request = t->in_hand.request;
    for (int k = 0; k < CLR_ARRAYS; k++) {
        if (!request->arrays[k].strides_bytes) continue;
        request->arrays[k].at.buffer = at.buffer;
        request->arrays[k].at.offset_bytes += at.offset_bytes;
    }
    return clr_prepare(request, problem, t->base.runner.error) == CLR_OK;
}

/* For all outputs at once, with their elements in so many `tiles`. */
static void plan_case(const trial *t, const clr_problem *problem, const clr_target *target,
                      i64 tiles, clr_plan *plan) {
    clr_make_plan(problem, target, problem->recipe.exact == t->kernels, plan);
    plan->kept.items = problem->layout.kept.items;
    plan->tile_items = plan->kept.items * divide_up(problem->layout.reduced.items, tiles);
}

/* The first tile's boxes. False unless they are the whole case. */
static bool take_tile(const trial *t, clr_box *kept, clr_box *reduced) {
    const clr_layout *layout = &t->problem->layout;
    clr_take_outputs(t->problem, &t->plan, 0, layout->kept.items, kept);
    clr_take_reduced(t->problem, &t->plan, kept, 0, layout->reduced.items, reduced);
    return kept->items == layout->kept.items && reduced->items == layout->reduced.items;
}

static i64 most_parts(const trial *t, bool finishes) {
    const i64 part_bytes = t->problem->layout.kept.items * t->kernels->record_bytes;
    return finishes ? 1 : greater(lesser(MOST_PARTS, RECORD_BYTES / part_bytes), 1);
}

/* Whether the case is one launch of the program, which `finishes` or else leaves records. */
static bool launches_program(const trial *t, bool finishes) {
    dev_program program;
    if (t->kind == CLR_MERGE_KERNEL) {
        clr_merge_program(&t->plan, &program);
        return dev_same_program(&program, t->base.program) && !(finishes && t->plan.host_finishes);
    }
    clr_box kept, reduced;
    clr_tile tile;
    clr_gather gather;
    if (!take_tile(t, &kept, &reduced)) return false;
    if (t->plan.feed == CLR_IN_PLACE)
        clr_tile_in_place(t->problem, &kept, &reduced, &tile);
    else
        clr_tile_gathered(t->problem, &t->plan, &kept, &reduced, &tile, &gather);
    clr_launch launch;
    job j = {.reduction = t->problem->recipe.terms, .outputs = (u32)kept.items};
    if (!clr_plan_launch(&t->plan, &tile, finishes, most_parts(t, finishes), &launch, &j))
        return false;
    if (t->kind == CLR_REDO_KERNEL) {
        clr_redo_program(&t->plan, &launch, &program);
        return finishes && dev_same_program(&program, t->base.program);
    }
    clr_traversal_program(&t->plan, &launch, &program);
    return dev_same_program(&program, t->base.program) &&
           (!finishes || (t->plan.traversal_may_finish && launch.parts == 1));
}

static bool take_form(trial *t, const clr_case_shape *shape, int form) {
    if (!clr_make_case(shape, form, t->stored, &t->in_hand) ||
        !place_case(t, (clr_location){NULL, (i64)(uintptr_t)t->base.inputs}, &t->on_host) ||
        (t->on_host.recipe.first != t->kernels && t->on_host.recipe.exact != t->kernels) ||
        !place_case(t, (clr_location){t->base.buffer, 0}, &t->on_device))
        return false;
    /* Planned for results on the device, a kernel finishes however few there are. */
    clr_target *target = &t->base.runner.target;
    target->results_on_device = true;
    t->problem = &t->on_device;
    plan_case(t, t->problem, target, 1, &t->plan);
    if (t->plan.feed != CLR_IN_PLACE) { /* gathering on the device would take the copy program */
        t->problem = &t->on_host;
        plan_case(t, t->problem, target, 1, &t->plan);
    }
    target->results_on_device = false;
    return launches_program(t, false) || launches_program(t, true);
}

static bool take_next_form(trial *t, const clr_case_shape *shape) {
    for (int tried = 0; tried < clr_case_forms; tried++)
        if (take_form(t, shape, t->next_form++ % clr_case_forms)) return true;
    return false;
}

/* ---- Running it ---- */

/* Traverses every tile, and leaves the parts unmerged. */
static clr_status traverse(clr_run *run, const clr_plan *plan, i64 tiles, i64 parts_each) {
    const clr_layout *layout = &run->problem->layout;
    const bool finishes = run->job.finish;
    clr_box kept, reduced;
    clr_take_outputs(run->problem, plan, 0, layout->kept.items, &kept);
    i64 capacity = tiles * parts_each;
    CLR_TRY(run->engine->reserve(run, plan, capacity, &capacity));
    for (i64 position = 0; position < layout->reduced.items; position += reduced.items) {
        clr_tile tile;
        clr_launch launch;
        clr_take_reduced(run->problem, plan, &kept, position, layout->reduced.items, &reduced);
        CLR_TRY(run->engine->feed(run, plan, &kept, &reduced, &tile));
        for (bool complete = false; !complete; run->parts.held += launch.parts) {
            complete = clr_plan_launch(plan, &tile, finishes, parts_each, &launch, &run->job);
            run->job.first_part = (u32)run->parts.held;
            CLR_TRY(run->engine->traverse(run, plan, &launch));
        }
    }
    return CLR_OK;
}

static clr_status run_traversal(trial *t, clr_run *run, unsigned *notes) {
    clr_plan plan = t->plan;
    plan.host_finishes = false; /* which keeps the records in scratch memory */
    run->job.finish = t->finishes;
    CLR_TRY(traverse(run, &plan, 1, most_parts(t, t->finishes)));
    return t->finishes ? clr_await_results(run, notes)
                       : clr_await_records(run, &plan, run->parts.held, false, notes);
}

/* The host engine makes the records. */
static clr_status run_merge(trial *t, clr_run *run, unsigned *notes) {
    clr_run host = *run;
    host.engine = &clr_host_engine;
    host.problem = &t->on_host;
    host.runner.target = clr_target_for(t->on_host.request, NULL);
    clr_plan plan;
    plan_case(t, host.problem, &host.runner.target, MERGED_PARTS, &plan);
    clr_status status = traverse(&host, &plan, MERGED_PARTS, 1);

    plan = t->plan;
    plan.host_finishes = false;
    i64 parts = host.parts.held;
    const i64 bytes = parts * run->job.outputs * t->kernels->record_bytes;
    if (status == CLR_OK) status = run->engine->reserve(run, &plan, parts, &parts);
    if (status == CLR_OK)
        status = clr_await_upload(&run->runner, host.host.records, bytes, run->device.records, 0);
    clr_release_run(&host);
    plan.host_finishes = !t->finishes;
    return status == CLR_OK ? run->engine->collect(run, &plan, parts, notes) : status;
}

static clr_status run_program(void *argument) {
    trial *t = argument;
    unsigned *notes = &t->base.found_notes;
    CLR_TRY(clr_start_engine(&t->run));
    if (t->kind == CLR_TRAVERSAL_KERNEL) return run_traversal(t, &t->run, notes);
    if (t->kind == CLR_MERGE_KERNEL) return run_merge(t, &t->run, notes);
    clr_box kept, reduced;
    take_tile(t, &kept, &reduced);
    *notes = t->base.expected_notes & CALLERS_NOTES; /* a redo makes none */
    return clr_redo_tile(&t->run, &t->plan, &kept, &reduced);
}

static clr_status run_case(trial *t, clr_flavour flavour) {
    clr_trial *base = &t->base;
    const clr_recipe *recipe = &t->problem->recipe;
    const i64 outputs = t->problem->layout.kept.items;
    clr_location expected[PLAIN_FORMULAS], found[PLAIN_FORMULAS];
    base->result_count = 0;
    for (int result = 0; result < PLAIN_FORMULAS; result++) {
        const int type = (int)recipe->terms.result_type[result];
        const i64 offset_bytes = result * outputs * (i64)sizeof(u64);
        expected[result] = (clr_location){NULL, (i64)(uintptr_t)base->expected + offset_bytes};
        found[result] = (clr_location){NULL, (i64)(uintptr_t)base->found + offset_bytes};
        if (type >= 0)
            base->results[base->result_count++] = (clr_trial_result){
                type, offset_bytes, outputs / recipe->states_to_result * TYPE_BYTES(type)};
    }
    base->name = t->in_hand.name;
    const bool reads_buffer = t->kind != CLR_MERGE_KERNEL && t->problem == &t->on_device;
    base->sent_bytes = reads_buffer ? t->in_hand.bytes : 0;

    clr_report report;
    clr_fill_case(&t->in_hand, flavour, (u64)++t->cases_run << 16, base->inputs);
    CLR_TRY(clr_reduce(&t->on_host, expected, &report, base->runner.error));
    base->expected_notes = report.notes;
    for (int finishes = 0; finishes < 2; finishes++) {
        if (!launches_program(t, finishes)) continue;
        t->finishes = finishes;
        t->run = (clr_run){base->runner, .problem = t->problem, .results = found,
                           .job = {.outputs = (u32)outputs, .note_tag = clr_new_note_tag()}};
        const clr_status status = clr_compare(base, &t->run.runner, run_program);
        clr_release_run(&t->run);
        CLR_TRY(status);
    }
    return CLR_OK;
}

/* `flavours` has a bit for each. */
static clr_status run_shape(trial *t, clr_case_shape shape, unsigned flavours) {
    for (clr_flavour flavour = 0; flavour < CLR_FLAVOURS; flavour++) {
        if (!(flavours >> flavour & 1)) continue;
        if (!take_next_form(t, &shape)) break;
        CLR_TRY(run_case(t, flavour));
    }
    return CLR_OK;
}

/* ---- The shapes ---- */

static clr_status run_traversal_shapes(trial *t, const clr_launch *launch) {
    /* A GPU's loads are as wide as the layout allows, so the layout has to allow just that. */
    const i64 width = t->base.runner.target.groups ? launch->width : 1;
    const i64 wide = (67 / width | 1) * width, narrow = (13 / width | 1) * width;
    const clr_case_shape shapes[] = {
        {{3, 2, 701}, true, width},      /* long rows, in two dimensions */
        {{19, 1, 203}, true, width},     /* many rows of middle length */
        {{5, 3, 67}, true, width},       /* few of them */
        {{3, 23, 14}, true, width},      /* many short runs to each */
        {{41, 1, 19}, true, width},      /* rows that are read as columns */
        {{1, 150, wide}, false, width},  /* long columns */
        {{2, 13, wide}, false, width},   /* short ones, in two dimensions */
        {{1, 11, narrow}, false, width}, /* few of them */
        {{1, 512, 3}, false, width},     /* too few to fill a vector */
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
static clr_status run_merge_shapes(trial *t) {
    t->base.runner.target.groups = false;
    CLR_TRY(run_shape(t, (clr_case_shape){{5, 1, 3 * MERGED_PARTS}, true, 1}, EVERY_FLAVOUR));
    t->base.runner.target.groups = true;
    return run_shape(t, (clr_case_shape){{11, 1, 2 * MERGED_PARTS}, true, 1}, EVERY_FLAVOUR);
}

/* Rows and columns, each in two dimensions. */
static clr_status run_redo_shapes(trial *t) {
    t->base.marks = 0x5b; /* five results in seven */
    CLR_TRY(run_shape(t, (clr_case_shape){{41, 2, 9}, true, 1}, EVERY_FLAVOUR));
    return run_shape(t, (clr_case_shape){{3, 12, 23}, false, 1}, EVERY_FLAVOUR);
}

static clr_status run_cases(clr_trial *base) {
    trial *t = (trial *)base;
    const clr_reduce_subject *subject = base->subject;
    t->kind = (int)subject->kind;
    t->kernels = subject->plan->kernels;
    t->stored = t->kind == CLR_MERGE_KERNEL ? t->kernels->element : subject->plan->stored;
    base->runner.target.limits.compute_units = 2;
    base->runner.target.limits.max_allocation_bytes = INT32_MAX;
    if (t->kind == CLR_TRAVERSAL_KERNEL) return run_traversal_shapes(t, subject->launch);
    return t->kind == CLR_MERGE_KERNEL ? run_merge_shapes(t) : run_redo_shapes(t);
}

const clr_cases clr_reduce_cases = {sizeof(trial), CLR_CASE_BYTES, RESULT_BYTES, run_cases};

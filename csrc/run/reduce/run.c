#include "run/reduce/run.h"

#include <stdlib.h>

#include "plan/shares.h"
#include "run/cores.h"
#include "run/device_runner.h"

#define OPEN_NOTES (1U << NOTE_UNPROVEN | 1U << NOTE_ODD_MODE)

static clr_status traverse_tile(clr_run *run, const clr_plan *plan, clr_tile *tile,
                                bool only_tile) {
    job *j = &run->job;
    const i64 affordable = plan->record_bytes / ((i64)j->outputs * plan->kernels->record_bytes);
    for (bool complete = false; !complete;) {
        clr_launch launch;
        const i64 most_parts =
            greater((run->parts.capacity ? run->parts.capacity : affordable) - 1, 1);
        complete =
            clr_plan_launch(plan, tile, only_tile && run->parts.held == 0, most_parts, &launch, j);
        j->finish = plan->traversal_may_finish && only_tile && complete && run->parts.held == 0 &&
                    launch.parts == 1;
        if (!j->finish && run->parts.capacity == 0) {
            /* Room for a second launch spares merging after each. */
            const i64 least = launch.parts + 1;
            run->parts.capacity = only_tile ? least : greater(least, lesser(2 * least, affordable));
            CLR_TRY(run->engine->reserve(run, plan, least, &run->parts.capacity));
        }
        if (!j->finish && run->parts.held + launch.parts > run->parts.capacity) {
            CLR_TRY(run->engine->merge(run, plan, run->parts.held));
            run->parts.held = 1;
        }
        j->first_part = (u32)run->parts.held;
        CLR_TRY(run->engine->traverse(run, plan, &launch));
        run->parts.held += launch.parts;
    }
    return CLR_OK;
}

clr_status clr_poll_caller(clr_run *run) {
    return run->on_worker ? CLR_OK : clr_poll(run->runner.progress, run->runner.error);
}

clr_status clr_add_elements(clr_run *run, const clr_plan *plan, const clr_box *kept, i64 first,
                            i64 end, bool *settled) {
    const clr_problem *problem = run->problem;
    clr_box reduced;
    for (i64 tiles = 1; first < end && !*settled; first += reduced.items, tiles++) {
        if (run->begun) CLR_TRY(clr_poll_caller(run));
        clr_take_reduced(problem, plan, kept, first, end, &reduced);
        clr_tile tile;
        CLR_TRY(run->engine->feed(run, plan, kept, &reduced, &tile));
        CLR_TRY(traverse_tile(run, plan, &tile, reduced.items == problem->layout.reduced.items));
        run->begun = true;
        if (!run->redoing) clr_advance(run->runner.progress, kept->items * reduced.items);
        /* Waiting for a device holds up the next upload, so it is asked ever less often. */
        const bool asks =
            run->runner.target.on_host || (first + reduced.items < end && !(tiles & (tiles - 1)));
        unsigned notes = 0;
        if (run->job.reduction.may_settle && kept->items == 1 && asks &&
            !clr_only_queues(&run->runner))
            CLR_TRY(run->engine->take_notes(run, &notes));
        *settled = notes >> NOTE_SETTLED & 1;
    }
    return CLR_OK;
}

static clr_status reduce_box(clr_run *run, const clr_plan *plan, const clr_box *kept,
                             unsigned *notes) {
    const i64 length = run->problem->layout.reduced.items;
    run->job.outputs = (u32)kept->items;
    run->job.finish = false;
    run->job.note_tag = clr_new_note_tag();
    run->parts.held = run->parts.capacity = 0;

    bool settled = false;
    if (length == 0)
        CLR_TRY(clr_poll_caller(run));
    else if (plan->threads > 1 && !run->in_share && kept->items * length > plan->share_items)
        CLR_TRY(clr_share_elements(run, plan, kept));
    else
        CLR_TRY(clr_add_elements(run, plan, kept, 0, length, &settled));
    return run->engine->collect(run, plan, run->parts.held, notes);
}

clr_status clr_reduce_outputs(clr_run *run, const clr_plan *plan, i64 first, i64 end) {
    if (!run->in_share && plan->share_outputs && end - first > plan->share_outputs)
        return clr_share_outputs(run, plan, first, end);
    clr_box kept;
    for (; first < end; first += kept.items) {
        unsigned notes = 0;
        clr_take_outputs(run->problem, plan, first, end, &kept);
        run->first_output = first;
        clr_status status = reduce_box(run, plan, &kept, &notes);
        run->runner.report->notes |= notes;
        const bool may_have_marks = STATE_HAS(plan->kernels->state, FAST_TIER);
        if (status == CLR_OK &&
            (clr_only_queues(&run->runner) ? may_have_marks : notes & OPEN_NOTES))
            status = clr_redo_unproven(run, notes, first, first + kept.items);
        if (status == CLR_OK) continue;
        if (may_have_marks && !clr_only_queues(&run->runner))
            clr_erase_marks(run, first, first + kept.items);
        return status;
    }
    return CLR_OK;
}

clr_status clr_start_engine(clr_run *run) {
    const clr_runner *runner = &run->runner;
    run->engine = runner->context ? &clr_device_engine : &clr_host_engine;
    run->job.reduction = run->problem->recipe.terms;
    if (!runner->context) return CLR_OK;
    return clr_find_notes(runner, &run->device.readback);
}

clr_status clr_execute(void *argument) {
    clr_run *run = argument;
    CLR_TRY(clr_start_engine(run));
    if (run->runner.target.on_host && clr_repays_threads(run->problem))
        run->runner.target.threads = clr_thread_count(run->runner.settings);
    clr_plan plan;
    clr_make_plan(run->problem, &run->runner.target, false, &plan);
    run->will_redo = true;
    run->runner.report->exact = STATE_HAS(plan.kernels->state, EXACT_TIER);
    CLR_TRY(clr_reduce_outputs(run, &plan, 0, run->problem->layout.kept.items));
    run->runner.report->exact &= !(run->runner.report->notes >> NOTE_SHORT_CUT & 1);
    return CLR_OK;
}

void clr_release_run(clr_run *run) {
    clr_release(&run->records);
    clr_release(&run->gathered);
    clr_release(&run->finished);
}

/* The kernels of a plain reduction, run on a device. */
#include <string.h>

#include "kernels/tuning.h"
#include "plan/programs.h"
#include "run/reduce/engine.h"
#include "run/trials/trial.h"

/* Wraps the host memory of `reach`. The wrap starts `*shift_bytes` from address 0. */
static clr_status wrap(const clr_run *run, clr_reach reach, dev_memory *memory, i64 *shift_bytes) {
    i64 lead_bytes = 0;
    CLR_TRY(dev_wrap(run->runner.stream, clr_host_address(reach.start), reach.end - reach.start,
                     memory, &lead_bytes, run->runner.error));
    *shift_bytes = reach.start - lead_bytes;
    return CLR_OK;
}

static clr_status feed_in_place(clr_run *run, const clr_box *kept, const clr_box *reduced,
                                clr_tile *tile) {
    const clr_array *arrays = run->problem->request->arrays;
    const int second = clr_second_operand(run->problem);
    const bool two = arrays[second].strides_bytes != NULL;
    clr_tile_in_place(run->problem, kept, reduced, tile);
    if (arrays[CLR_X].at.buffer) {
        run->device.x = dev_buffer_memory(arrays[CLR_X].at.buffer);
        run->device.y = two ? dev_buffer_memory(arrays[second].at.buffer) : NULL;
        return CLR_OK;
    }

    clr_reach x = clr_tile_reach(run->problem, kept, reduced, CLR_X);
    const clr_reach y = clr_tile_reach(run->problem, kept, reduced, second);
    /* Operands that may share a page cannot be wrapped apart. */
    const bool one_wrap =
        two && x.start < y.end + CLR_PAGE_BYTES && y.start < x.end + CLR_PAGE_BYTES;
    if (one_wrap) x = (clr_reach){lesser(x.start, y.start), greater(x.end, y.end)};
    i64 shift_bytes = 0;
    CLR_TRY(wrap(run, x, &run->device.x, &shift_bytes));
    tile->x_offset -= shift_bytes / clr_item_bytes(run->problem, CLR_X);
    run->device.y = one_wrap ? run->device.x : NULL;
    if (two && !one_wrap) CLR_TRY(wrap(run, y, &run->device.y, &shift_bytes));
    tile->y_offset -= shift_bytes / clr_item_bytes(run->problem, second);
    return CLR_OK;
}

static clr_status feed(clr_run *run, const clr_plan *plan, const clr_box *kept,
                       const clr_box *reduced, clr_tile *tile) {
    clr_runner *runner = &run->runner;
    const clr_array *arrays = run->problem->request->arrays;
    /* A wrap of host memory has to end before the next tile's, which may overlap it. */
    const i64 most_queued = arrays[CLR_X].at.buffer ? plan->tile_items : 0;
    if (plan->feed != CLR_STAGED)
        CLR_TRY(clr_await_room(runner, kept->items * reduced->items, most_queued));
    if (plan->feed == CLR_IN_PLACE) return feed_in_place(run, kept, reduced, tile);

    clr_gather gather;
    clr_tile_gathered(run->problem, plan, kept, reduced, tile, &gather);
    if (plan->feed == CLR_STAGED) {
        void *staging = NULL;
        CLR_TRY(clr_await_staging(runner, &gather, &staging));
        CLR_TRY(clr_queue_staged(runner, gather.bytes, &run->device.x));
    } else {
        CLR_TRY(clr_queue_gather(runner, &gather, arrays, &run->device.x));
    }
    run->device.y = run->device.x;
    return CLR_OK;
}

static clr_status reserve(clr_run *run, const clr_plan *plan, i64 least, i64 *parts) {
    const i64 part_bytes = (i64)run->job.outputs * plan->kernels->record_bytes;
    /* The host merges a few records sooner than another launch would. A CPU device's are few. */
    const bool groups = plan->target->groups;
    const i64 few = (groups ? READBACK_RECORD_BYTES : CLR_READBACK_ROOM_BYTES) / part_bytes;
    if (plan->host_finishes && least <= few) {
        *parts = groups ? few : lesser(few, least * MERGE_PARTS);
        run->device.records = run->device.readback;
        run->job.records_offset_bytes = CLR_NOTES_BYTES;
        return CLR_OK;
    }
    run->job.records_offset_bytes = 0;
    return clr_scratch(&run->runner, CLR_SLOT_STATES, *parts * part_bytes, &run->device.records);
}

/* The whole plan rests on the size of the work-groups. So a kernel that cannot have that size ends
 * the run, and clr_reduce() plans again. */
static clr_status queue(clr_run *run, const dev_program *program, clr_reduce_subject subject,
                        i64 groups) {
    const clr_runner *runner = &run->runner;
    dev_kernel *kernel = NULL;
    CLR_TRY(dev_kernel_for(runner->stream, program, &kernel, runner->error));
    if (dev_kernel_group_limit(kernel) < program->group_items) {
        run->group_limit = dev_kernel_group_limit(kernel);
        return clr_fail(runner->error, CLR_DRIVER, "%s cannot run in groups of %d", program->entry,
                        program->group_items);
    }
    CLR_TRY(clr_try_kernel(runner, program, kernel, &clr_reduce_cases, &subject));
    if (run->job.finish) CLR_TRY(clr_aim_at_results(run, false));
    const dev_memory arguments[] = {run->device.x, run->device.y, run->device.records,
                                    run->device.results, run->device.readback};
    return CLR_QUEUE_LAUNCH(runner, kernel, groups, arguments, &run->job);
}

static clr_status queue_traversal(clr_run *run, const clr_plan *plan, const clr_launch *launch) {
    clr_report *report = run->runner.report;
    dev_program program;
    clr_traversal_program(plan, launch, &program);
    if (!report->vector_width) {
        stpcpy(report->kernel, program.entry);
        report->vector_width = launch->width;
    }
    return queue(run, &program, (clr_reduce_subject){CLR_TRAVERSAL_KERNEL, plan, launch},
                 launch->groups);
}

typedef enum { INTO_FIRST_PART, INTO_READBACK, INTO_RESULTS } merge_goal;

static clr_status queue_merge_into(clr_run *run, const clr_plan *plan, i64 parts, merge_goal goal) {
    job *j = &run->job;
    dev_program program;
    clr_merge_program(plan, &program);
    do {
        const i64 groups = clr_share_merge(plan, parts, j);
        parts = j->parts_after;
        j->finish = goal == INTO_RESULTS && parts == 1;
        const bool to_readback = goal == INTO_READBACK && parts == 1;
        run->device.results = to_readback ? run->device.readback : run->device.records;
        j->merged_offset_bytes = to_readback ? CLR_NOTES_BYTES : j->records_offset_bytes;
        CLR_TRY(queue(run, &program, (clr_reduce_subject){CLR_MERGE_KERNEL, plan, NULL}, groups));
    } while (parts > 1);
    return CLR_OK;
}

static clr_status queue_merge(clr_run *run, const clr_plan *plan, i64 parts) {
    const job next = run->job; /* the traversal that this makes room for */
    const clr_status status = queue_merge_into(run, plan, parts, INTO_FIRST_PART);
    run->job = next;
    return status;
}

static clr_status collect(clr_run *run, const clr_plan *plan, i64 parts, unsigned *notes) {
    if (!plan->host_finishes) {
        if (!run->job.finish) CLR_TRY(queue_merge_into(run, plan, parts, INTO_RESULTS));
        return clr_await_results(run, notes);
    }
    bool in_readback = run->device.records == run->device.readback;
    if (!in_readback && parts > 1) {
        in_readback =
            (i64)run->job.outputs * plan->kernels->record_bytes <= CLR_READBACK_ROOM_BYTES;
        CLR_TRY(queue_merge_into(run, plan, parts, in_readback ? INTO_READBACK : INTO_FIRST_PART));
        parts = 1;
    }
    return clr_await_records(run, plan, parts, in_readback, notes);
}

static clr_status redo(clr_run *run, const clr_plan *plan, const clr_launch *launch) {
    dev_program program;
    clr_redo_program(plan, launch, &program);
    const i64 groups = clr_share_redo(plan, program.group_items, &run->job);
    run->job.finish = false;
    run->job.note_tag |= (u64)1 << 62; /* apart from the fast tier's, whose note asks for a redo */
    CLR_TRY(clr_await_marked_results(run));
    CLR_TRY(queue(run, &program, (clr_reduce_subject){CLR_REDO_KERNEL, plan, NULL}, groups));
    const u32 before = run->redone_so_far;
    unsigned notes = 0; /* the fast tier has made them all already */
    CLR_TRY(clr_await_results(run, &notes));
    run->runner.report->redone += run->redone_so_far - before;
    return CLR_OK;
}

const clr_engine clr_device_engine = {
    feed, reserve, queue_traversal, queue_merge, clr_await_notes, collect, redo};

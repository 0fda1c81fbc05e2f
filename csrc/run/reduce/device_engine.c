/* The kernels, run on a device. */
#include <string.h>

#include "kernels/tuning.h"
#include "run/cores.h"
#include "run/host_copy.h"
#include "run/reduce/engine.h"
#include "run/reduce/programs.h"
#include "run/trials/trials.h"

enum { SLOT_RECORDS, SLOT_RESULTS, SLOT_GATHERED };

/* The readback starts with the notes. Records for the host to finish, or results, follow if they
 * fit. */
enum { NOTES_BYTES = 128, MAIL_BYTES = DEV_READBACK_BYTES - NOTES_BYTES };
STATIC_ASSERT(REDONE_SLOT < NOTES_BYTES / sizeof(u64), "the notes fit");

static bool overlap_or_nearly(clr_reach a, clr_reach b) {
    return a.start < b.end + CLR_PAGE_BYTES && b.start < a.end + CLR_PAGE_BYTES;
}

/* Wraps the host memory of `reach`. The wrap starts `*shift_bytes` from address 0. */
static clr_status wrap(clr_run *run, clr_reach reach, dev_memory *memory, i64 *shift_bytes) {
    i64 lead_bytes = 0;
    CLR_TRY(dev_wrap(run->stream, clr_host_address(reach.start), reach.end - reach.start, false,
                     memory, &lead_bytes, run->error));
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
    const bool shared = two && overlap_or_nearly(x, y);
    if (shared) x = (clr_reach){lesser(x.start, y.start), greater(x.end, y.end)};
    run->wrapped[0] = x;
    run->wrapped[1] = two ? y : x;
    i64 shift_bytes = 0;
    CLR_TRY(wrap(run, x, &run->device.x, &shift_bytes));
    tile->x_offset -= shift_bytes / clr_item_bytes(run->problem, CLR_X);
    run->device.y = shared ? run->device.x : NULL;
    if (two && !shared) CLR_TRY(wrap(run, y, &run->device.y, &shift_bytes));
    tile->y_offset -= shift_bytes / clr_item_bytes(run->problem, second);
    return CLR_OK;
}

static clr_status gather_on_device(clr_run *run, const clr_gather *gather) {
    CLR_TRY(dev_scratch(run->stream, SLOT_GATHERED, gather->bytes, &run->device.x, run->error));
    for (int k = 0; k < gather->count; k++) {
        const dev_buffer *from = run->problem->request->arrays[gather->operands[k]].at.buffer;
        CLR_TRY(clr_copy_on_device(run->stream, &run->target.limits, &gather->copies[k],
                                   dev_buffer_memory(from), run->device.x, run->error));
    }
    return CLR_OK;
}

/* A device that shares memory reads the host's copy in place. */
static clr_status stage(clr_run *run, const clr_gather *gather) {
    const bool shared = run->target.limits.shares_memory;
    void *staging = NULL;
    if (shared)
        CLR_TRY(clr_grow(&run->scratch, gather->bytes, run->error));
    else
        CLR_TRY(dev_stage_begin(run->stream, gather->bytes, &staging, run->error));
    const int limit = clr_thread_count(&run->problem->request->settings);
    for (int k = 0; k < gather->count; k++) {
        const int used =
            clr_copy_for_device(&gather->copies[k], shared ? run->scratch.start : staging, limit);
        run->report->threads = (int)greater(run->report->threads, used);
    }
    if (!shared) run->report->bytes_copied += gather->bytes;
    if (!shared) return dev_stage_send(run->stream, gather->bytes, &run->device.x, run->error);
    i64 lead_bytes = 0; /* none: the block starts on a page */
    return dev_wrap(run->stream, run->scratch.start, gather->bytes, false, &run->device.x,
                    &lead_bytes, run->error);
}

static clr_status feed(clr_run *run, const clr_plan *plan, const clr_box *kept,
                       const clr_box *reduced, clr_tile *tile) {
    /* The queue never runs far ahead, so Ctrl-C is prompt. The staging ring sees to that itself. */
    const bool ring = plan->feed == CLR_STAGED && !run->target.limits.shares_memory;
    const bool resident = run->problem->request->arrays[CLR_X].at.buffer;
    const i64 items = kept->items * reduced->items;
    run->items_queued += items;
    if (run->begun && !ring && (!resident || run->items_queued > plan->tile_items)) {
        CLR_TRY(dev_finish(run->stream, run->error));
        run->items_queued = items;
    }
    if (plan->feed == CLR_IN_PLACE) return feed_in_place(run, kept, reduced, tile);

    clr_gather gather;
    clr_tile_gathered(run->problem, plan, kept, reduced, tile, &gather);
    CLR_TRY(plan->feed == CLR_STAGED ? stage(run, &gather) : gather_on_device(run, &gather));
    run->device.y = run->device.x;
    return CLR_OK;
}

static clr_status reserve(clr_run *run, const clr_plan *plan, i64 least, i64 *parts) {
    const i64 part_bytes = (i64)run->job.outputs * plan->kernels->record_bytes;
    /* The host merges a few records sooner than another launch would. A CPU device's are few. */
    const i64 readback_parts = (run->target.groups ? MAILED_RECORD_BYTES : MAIL_BYTES) / part_bytes;
    if (plan->host_finishes && least <= readback_parts) {
        *parts = run->target.groups ? readback_parts : lesser(readback_parts, least * MERGE_PARTS);
        run->device.records = run->device.notes;
        run->job.records_offset_bytes = NOTES_BYTES;
        return CLR_OK;
    }
    run->job.records_offset_bytes = 0;
    return dev_scratch(run->stream, SLOT_RECORDS, *parts * part_bytes, &run->device.records,
                       run->error);
}

/* A CPU device can write a large result in place, and share the page faults among its cores. */
static bool can_wrap_result(const clr_run *run, clr_reach result) {
    const dev_limits *limits = &run->target.limits;
    return limits->kind == DEV_CPU && limits->shares_memory &&
           !overlap_or_nearly(result, run->wrapped[0]) &&
           !overlap_or_nearly(result, run->wrapped[1]);
}

/* Kernels that `revise` results read them too, and so get scratch memory with a copy. */
static clr_status aim_at_results(clr_run *run, bool revise) {
    i64 *offsets = run->job.result_offset_bytes, bytes = NOTES_BYTES;
    int last = 0, fields = 0;
    for (int result = 0; result < PLAIN_FORMULAS; result++) {
        if (run->job.reduction.result_type[result] < 0) continue;
        offsets[result] = bytes;
        bytes += divide_up(clr_result_length(run, result), 64) * 64;
        last = result;
        fields++;
    }
    const i64 start = clr_result_start(run, last), length = clr_result_length(run, last);
    run->results_route = CLR_TO_PLACE;
    if (run->target.results_on_device) {
        run->device.results = dev_buffer_memory(run->results[last].buffer);
        offsets[last] = start;
        return CLR_OK;
    }
    if (!revise && bytes <= DEV_READBACK_BYTES) {
        run->results_route = CLR_TO_READBACK;
        run->device.results = run->device.notes;
        return CLR_OK;
    }
    if (!revise && fields == 1 && can_wrap_result(run, (clr_reach){start, start + length}))
        return dev_wrap(run->stream, clr_host_address(start), length, true, &run->device.results,
                        &offsets[last], run->error);
    run->results_route = CLR_TO_SCRATCH;
    CLR_TRY(dev_scratch(run->stream, SLOT_RESULTS, bytes, &run->device.results, run->error));
    for (int result = 0; revise && result < PLAIN_FORMULAS; result++) {
        const i64 held = clr_result_length(run, result);
        if (held == 0) continue;
        run->report->bytes_copied += held;
        CLR_TRY(dev_write(run->stream, clr_host_address(clr_result_start(run, result)), held,
                          run->device.results, offsets[result], run->error));
    }
    return CLR_OK;
}

static void aim_at_waiting(clr_run *run) {
    const i64 before =
        (run->first_output - run->waiting.first_output) / run->problem->recipe.states_to_result;
    for (int result = 0; result < PLAIN_FORMULAS; result++)
        run->job.result_offset_bytes[result] =
            run->waiting.offsets_bytes[result] +
            before * TYPE_BYTES(run->job.reduction.result_type[result]);
    run->device.results = run->waiting.memory;
    run->results_route = CLR_TO_PLACE;
}

static clr_status enqueue(clr_run *run, const dev_program *program, dev_trial *trial,
                          const void *subject, i64 groups, int group_items) {
    dev_kernel *kernel = NULL;
    CLR_TRY(dev_kernel_for(run->stream, program, &kernel, run->error));
    if (dev_kernel_group_limit(kernel) < group_items) {
        run->group_limit = dev_kernel_group_limit(kernel);
        return clr_fail(run->error, CLR_DRIVER, "%s cannot run in groups of %d", program->entry,
                        group_items);
    }
    CLR_TRY(dev_check_kernel(run->stream, kernel, trial, subject, run->error));
    if (run->job.finish) CLR_TRY(aim_at_results(run, false));
    const dev_memory memories[] = {run->device.x, run->device.y, run->device.records,
                                   run->device.results, run->device.notes};
    return dev_launch(run->stream, kernel, groups, group_items, memories, 5, &run->job,
                      sizeof run->job, run->error);
}

static clr_status traverse(clr_run *run, const clr_plan *plan, const clr_launch *launch) {
    dev_program program;
    clr_traversal_program(plan, launch, &program);
    if (!run->report->vector_width) {
        stpcpy(run->report->kernel, program.entry);
        run->report->vector_width = launch->width;
    }
    const clr_planned_launch planned = {plan, launch};
    return enqueue(run, &program, clr_try_traversal, &planned, launch->groups, plan->group_items);
}

typedef enum { INTO_PLACE, INTO_READBACK, INTO_RESULTS } merge_goal;

/* Teams merge any number of parts at once. States that have no teams take rounds instead. */
static clr_status merge_into(clr_run *run, const clr_plan *plan, i64 parts, merge_goal goal) {
    job *j = &run->job;
    const bool teams = STATE_MERGES_IN_GROUP(plan->kernels->state, plan->kernels->element);
    const u32 group_items = (u32)clr_team_group(plan);
    dev_program program;
    clr_merge_program(plan, (int)group_items, &program);
    j->team = 1;
    while (teams && run->target.groups && j->team < group_items &&
           (i64)j->team * MERGE_PARTS_PER_MEMBER < parts)
        j->team *= 2;
    j->span = group_items / j->team;

    do {
        j->parts_before = (u32)parts;
        parts = teams ? 1 : divide_up(parts, MERGE_PARTS);
        j->parts_after = (u32)parts;
        j->finish = goal == INTO_RESULTS && parts == 1;
        const bool mails = goal == INTO_READBACK && parts == 1;
        run->device.results = mails ? run->device.notes : run->device.records;
        j->merged_offset_bytes = mails ? NOTES_BYTES : j->records_offset_bytes;
        CLR_TRY(enqueue(run, &program, clr_try_merge, plan, divide_up(parts * j->outputs, j->span),
                        (int)group_items));
    } while (parts > 1);
    return CLR_OK;
}

static clr_status merge(clr_run *run, const clr_plan *plan, i64 parts) {
    const job next = run->job; /* the traversal that this makes room for */
    const clr_status status = merge_into(run, plan, parts, INTO_PLACE);
    run->job = next;
    return status;
}

static clr_status read_readback(clr_run *run, i64 record_bytes, const u8 **records,
                                unsigned *notes) {
    const void *contents = NULL;
    CLR_TRY(dev_readback_read(run->stream, NOTES_BYTES + record_bytes, &contents, run->error));
    *notes = clr_read_notes(run->job.note_tag, contents);
    memcpy(&run->redone_so_far, (const u64 *)contents + REDONE_SLOT, sizeof(u32));
    run->report->bytes_copied += record_bytes;
    *records = (const u8 *)contents + NOTES_BYTES;
    run->device.x = run->device.y = run->device.results = NULL; /* their wraps have ended */
    return CLR_OK;
}

static clr_status take_notes(clr_run *run, unsigned *notes) {
    const u8 *records = NULL;
    return read_readback(run, 0, &records, notes);
}

clr_status clr_download(clr_run *run, dev_memory from, i64 offset_bytes, i64 bytes, void *to) {
    run->report->bytes_copied += bytes;
    return dev_read(run->stream, from, offset_bytes, bytes, to, run->error);
}

static clr_status finish_on_host(clr_run *run, const clr_plan *plan, const void *records, i64 parts,
                                 unsigned *notes) {
    if (!run->target.results_on_device)
        return clr_finish_on_host(run, plan, records, parts, NULL, notes);
    const int result = clr_first_result(&run->job);
    const i64 bytes = clr_result_length(run, result);
    CLR_TRY(clr_grow(&run->finished, bytes, run->error));
    CLR_TRY(clr_finish_on_host(run, plan, records, parts, run->finished.start, notes));
    run->report->bytes_copied += bytes;
    return dev_write(run->stream, run->finished.start, bytes,
                     dev_buffer_memory(run->results[result].buffer), clr_result_start(run, result),
                     run->error);
}

static clr_status collect_records(clr_run *run, const clr_plan *plan, i64 parts, unsigned *notes) {
    const i64 part_bytes = (i64)run->job.outputs * plan->kernels->record_bytes;
    bool mailed = run->device.records == run->device.notes;
    const u8 *records = NULL;
    if (!mailed && parts > 1) {
        mailed = part_bytes <= MAIL_BYTES;
        CLR_TRY(merge_into(run, plan, parts, mailed ? INTO_READBACK : INTO_PLACE));
        parts = 1;
    }
    CLR_TRY(read_readback(run, mailed ? parts * part_bytes : 0, &records, notes));
    if (*notes >> NOTE_ODD_MODE & 1) return CLR_OK;
    if (!mailed && parts > 0) {
        CLR_TRY(clr_grow(&run->records, part_bytes, run->error));
        records = run->records.start;
        CLR_TRY(clr_download(run, run->device.records, 0, part_bytes, run->records.start));
    }
    return finish_on_host(run, plan, records, parts, notes);
}

clr_status clr_fetch_waiting(clr_run *run) {
    dev_memory memory = run->waiting.memory;
    if (!memory) return CLR_OK;
    run->waiting.memory = NULL;
    run->first_output = run->waiting.first_output;
    run->job.outputs = (u32)run->waiting.outputs;
    for (int result = 0; result < PLAIN_FORMULAS; result++) {
        const i64 bytes = clr_result_length(run, result);
        if (bytes > 0)
            CLR_TRY(clr_download(run, memory, run->waiting.offsets_bytes[result], bytes,
                                 clr_host_address(clr_result_start(run, result))));
    }
    return CLR_OK;
}

/* Waits for the kernels, and brings their results where they belong. */
static clr_status fetch_results(clr_run *run, unsigned *notes) {
    const i64 *offsets = run->job.result_offset_bytes;
    const bool mailed = run->results_route == CLR_TO_READBACK;
    i64 end = NOTES_BYTES;
    for (int result = 0; mailed && result < PLAIN_FORMULAS; result++)
        if (clr_result_length(run, result)) end = offsets[result] + clr_result_length(run, result);
    dev_memory scratch = run->device.results;
    const u8 *mail = NULL;
    CLR_TRY(read_readback(run, end - NOTES_BYTES, &mail, notes));

    for (int result = 0; mailed && result < PLAIN_FORMULAS; result++) {
        const i64 bytes = clr_result_length(run, result);
        if (bytes > 0)
            memcpy(clr_host_address(clr_result_start(run, result)),
                   mail + (offsets[result] - NOTES_BYTES), (size_t)bytes);
    }
    if (run->results_route != CLR_TO_SCRATCH) return CLR_OK;
    run->waiting.memory = scratch;
    run->waiting.first_output = run->first_output;
    run->waiting.outputs = run->job.outputs;
    memcpy(run->waiting.offsets_bytes, offsets, sizeof run->waiting.offsets_bytes);
    const bool waits =
        run->will_redo && *notes >> NOTE_UNPROVEN & 1 && !(*notes >> NOTE_ODD_MODE & 1);
    return waits ? CLR_OK : clr_fetch_waiting(run);
}

static clr_status collect(clr_run *run, const clr_plan *plan, i64 parts, unsigned *notes) {
    if (plan->host_finishes) return collect_records(run, plan, parts, notes);
    if (!run->job.finish) CLR_TRY(merge_into(run, plan, parts, INTO_RESULTS));
    return fetch_results(run, notes);
}

static clr_status redo(clr_run *run, const clr_plan *plan, const clr_launch *launch) {
    const dev_limits *limits = &run->target.limits;
    dev_program program;
    const int group_items = clr_redo_program(plan, launch, &program);
    const i64 outputs = run->job.outputs / run->job.reduction.components;
    run->job.span =
        (u32)lesser(divide_up(outputs, (i64)limits->compute_units * REDO_GROUPS_PER_UNIT),
                    (i64)group_items * REDO_SEARCH_OUTPUTS);
    run->job.finish = false;
    run->job.note_tag |= (u64)1 << 62; /* apart from the fast tier's, whose note asks for a redo */
    if (run->waiting.memory)
        aim_at_waiting(run);
    else
        CLR_TRY(aim_at_results(run, true));
    CLR_TRY(
        enqueue(run, &program, clr_try_redo, plan, divide_up(outputs, run->job.span), group_items));
    const u32 before = run->redone_so_far;
    unsigned notes = 0; /* none that the fast tier has not made */
    CLR_TRY(fetch_results(run, &notes));
    run->report->redone += run->redone_so_far - before;
    return CLR_OK;
}
STATIC_ASSERT(GROUP_ITEMS <= (1 << 16) / REDO_SEARCH_OUTPUTS, "a list has 16-bit entries");

const clr_engine clr_device_engine = {feed, reserve, traverse, take_notes, merge, collect, redo};

/* The passes of a scan on a device. */
#include "run/scan/engine.h"
#include "run/trials/trial.h"

clr_status clr_await_carries(clr_scan_run *run, i64 count) {
    const i64 bytes = count * (i64)sizeof(scan_carry);
    CLR_TRY(clr_scratch(&run->runner, CLR_SLOT_OPERANDS, bytes, &run->device.carries));
    return clr_await_upload(&run->runner, run->host.carries, bytes, run->device.carries, 0);
}

clr_status clr_await_list(clr_scan_run *run, const void *list, i64 bytes, dev_buffer **buffer) {
    clr_runner *runner = &run->runner;
    CLR_TRY(clr_await_all(runner));
    if (*buffer && dev_buffer_bytes(*buffer) < bytes) dev_buffer_release(*buffer), *buffer = NULL;
    if (!*buffer)
        CLR_TRY(dev_buffer_create_temporary(runner->context, bytes, buffer, runner->error));
    return clr_await_upload(runner, list, bytes, dev_buffer_memory(*buffer), 0);
}

void clr_scan_inputs(const clr_scan_run *run, dev_memory *memories) {
    const clr_array *arrays = run->request->arrays;
    const dev_buffer *buffers[CLR_SCAN_INPUTS] = {
        arrays[CLR_X].at.buffer,    arrays[CLR_Y].at.buffer, arrays[CLR_Y].at.buffer,
        arrays[CLR_MASK].at.buffer, run->device.rows,        run->device.bounds};
    for (int k = 0; k < CLR_SCAN_INPUTS; k++) memories[k] = dev_buffer_memory(buffers[k]);
}

/* Such a pass makes no notes. Its kernel counts the entries that it redoes in their place. */
static bool counts_entries(const clr_scan_run *run) {
    return run->job.redoes && STATE_HAS(run->kernel->state, EXACT_TIER);
}

clr_status clr_begin_device_pass(clr_scan_run *run, i64 node_bytes) {
    static const u32 none = 0;
    const clr_runner *runner = &run->runner;
    dev_program program;
    clr_describe_scan(&runner->target, &run->job, run->kernel->state, &program);
    CLR_TRY(clr_find_kernel(runner, &program, &clr_scan_cases, run, &run->device.kernel));
    run->device.group_items = program.group_items;
    if (node_bytes) CLR_TRY(clr_scratch(runner, CLR_SLOT_STATES, node_bytes, &run->device.nodes));
    run->job.note_tag = clr_new_note_tag();
    if (!counts_entries(run) || clr_only_queues(runner))
        return clr_find_notes(runner, &run->device.notes);
    CLR_TRY(clr_scratch(runner, CLR_SLOT_RESULTS, sizeof none, &run->device.notes));
    return dev_write(runner->stream, &none, sizeof none, run->device.notes, 0, runner->error);
}

clr_status clr_await_device_pass(clr_scan_run *run) {
    clr_runner *runner = &run->runner;
    if (clr_only_queues(runner)) return CLR_OK;
    if (counts_entries(run)) {
        u32 count = 0;
        CLR_TRY(
            dev_read(runner->stream, run->device.notes, 0, sizeof count, &count, runner->error));
        run->marks = count;
        return clr_await_all(runner);
    }
    const u64 *readback = NULL;
    CLR_TRY(clr_await_readback(runner, 0, &readback));
    const unsigned notes = clr_read_notes(run->job.note_tag, readback);
    run->marks = notes >> NOTE_UNPROVEN & 1;
    run->odd_mode = notes >> NOTE_ODD_MODE & 1;
    runner->report->notes |= notes & 1U << NOTE_SHORT_CUT;
    return CLR_OK;
}

clr_status clr_scan_on_device(void *argument) {
    clr_scan_run *run = argument;
    const i64 items = run->job.lines * run->job.segments, item_length = run->item_length;
    clr_runner *runner = &run->runner;
    scan_job *job = &run->job;
    dev_memory arguments[] = {[CLR_SCAN_INPUTS] = run->device.carries,
                              run->device.nodes,
                              dev_buffer_memory(run->out.at.buffer),
                              run->device.notes};
    clr_scan_inputs(run, arguments);
    const bool slow = clr_scan_program(job, run->kernel->state) == SCAN_GENERAL || job->redoes;
    const i64 elements = (i64)runner->target.limits.compute_units * SCAN_LAUNCH_ITEMS_PER_UNIT /
                         (slow && !job->guard_tag ? 16 : 1);
    const int group_items = run->device.group_items;
    const i64 most = divide_up(elements, item_length * group_items) * group_items;
    for (job->first_item = 0; job->first_item < items; job->first_item = job->end_item) {
        job->end_item = lesser(job->first_item + most, items);
        const i64 count = job->end_item - job->first_item;
        CLR_TRY(clr_await_room(runner, count * item_length, most * item_length));
        if (job->first_item > 0) CLR_TRY(clr_poll(runner->progress, runner->error));
        CLR_TRY(CLR_QUEUE_LAUNCH(runner, run->device.kernel, divide_up(count, group_items),
                                 arguments, job));
        if (!job->builds && !job->redoes) clr_advance(runner->progress, count);
    }
    return CLR_OK;
}

clr_status clr_run_series_pass(clr_scan_run *run, i64 least_rounds) {
    const clr_runner *runner = &run->runner;
    scan_job *job = &run->job;
    dev_program program;
    dev_kernel *kernel = NULL;
    clr_describe_series(&runner->target, job, &program);
    CLR_TRY(clr_find_kernel(runner, &program, &clr_series_cases, run, &kernel));
    clr_plan_series(&runner->target, program.group_items, least_rounds, job);
    const i64 groups = job->lines * job->segments;
    dev_memory totals = NULL, notes = NULL;
    if (job->segments > 1)
        CLR_TRY(clr_scratch(runner, CLR_SLOT_STATES, groups * SERIES_TOTAL_BYTES, &totals));
    CLR_TRY(clr_find_notes(runner, &notes));
    const dev_memory memories[] = {dev_buffer_memory(run->request->arrays[CLR_X].at.buffer),
                                   dev_buffer_memory(run->out.at.buffer), totals, notes};
    job->note_tag = clr_new_note_tag();
    job->builds = true;
    if (totals) CLR_TRY(CLR_QUEUE_LAUNCH(runner, kernel, groups, memories, job));
    job->builds = false;
    CLR_TRY(CLR_QUEUE_LAUNCH(runner, kernel, groups, memories, job));
    return clr_await_device_pass(run);
}

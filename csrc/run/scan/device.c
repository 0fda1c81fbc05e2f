/* Launches on a device. */
#include <stdio.h>

#include "run/reduce/run.h"
#include "run/scan/engine.h"

extern const char *const clr_source_scan[];

enum { SLOT_NODES, SLOT_CARRIES, SLOT_REDONE };

clr_status clr_upload_carries(clr_scan_run *run, i64 bytes) {
    CLR_TRY(dev_scratch(run->stream, SLOT_CARRIES, bytes, &run->carries, run->error));
    run->report->bytes_copied += bytes;
    return dev_write(run->stream, run->host.carries, bytes, run->carries, 0, run->error);
}

static bool counts_entries(const clr_scan_run *run) {
    return run->job.redoes && STATE_HAS(run->kernel->state, EXACT_TIER);
}

/* A CPU gains nothing from work-groups. Only a built kernel can tell how large its own may be. */
static clr_status build(clr_scan_run *run) {
    dev_program program = {.source = clr_source_scan,
                           .entry = "scan",
                           .flushes_subnormals = clr_pretence.flush_subnormals > 0};
    char defines[96];
    const scan_job *job = &run->job;
    const bool is_common = clr_scan_program(job, run->kernel->state) == SCAN_COMMON;
    const int most = is_common ? SCAN_STAGING_ITEMS : SCAN_GROUP_ITEMS;
    int items = run->on_gpu ? (int)lesser(most, run->limits.max_group_items) : 1;
    clr_scan_defines(job, run->kernel->state, defines, sizeof defines);
    do {
        run->group_items = items;
        (void)snprintf(program.options, sizeof program.options, " -DGROUP=%d%s", items, defines);
        CLR_TRY(dev_kernel_for(run->stream, &program, &run->built, run->error));
        items /= 2;
    } while (items > 0 && dev_kernel_group_limit(run->built) < run->group_items);
    return dev_check_kernel(run->stream, run->built, clr_try_scan, run, run->error);
}

clr_status clr_begin_device_tier(clr_scan_run *run, i64 node_bytes) {
    static const u32 none = 0;
    CLR_TRY(build(run));
    if (node_bytes)
        CLR_TRY(dev_scratch(run->stream, SLOT_NODES, node_bytes, &run->nodes, run->error));
    run->job.note_tag = clr_new_note_tag();
    if (!counts_entries(run)) return dev_readback(run->stream, &run->notes, run->error);
    CLR_TRY(dev_scratch(run->stream, SLOT_REDONE, sizeof none, &run->notes, run->error));
    return dev_write(run->stream, &none, sizeof none, run->notes, 0, run->error);
}

clr_status clr_end_device_tier(clr_scan_run *run) {
    if (counts_entries(run)) {
        u32 redone = 0;
        CLR_TRY(dev_read(run->stream, run->notes, 0, sizeof redone, &redone, run->error));
        run->marks = redone;
        return dev_finish(run->stream, run->error);
    }
    const void *slots = NULL;
    CLR_TRY(dev_readback_read(run->stream, NOTES * sizeof(u64), &slots, run->error));
    const unsigned notes = clr_read_notes(run->job.note_tag, slots);
    run->marks = notes >> NOTE_UNPROVEN & 1;
    run->odd_mode = notes >> NOTE_ODD_MODE & 1;
    run->report->notes |= notes & 1U << NOTE_SHORT_CUT;
    return CLR_OK;
}

static dev_memory memory_of(const clr_array *array) {
    return array->at.buffer ? dev_buffer_memory(array->at.buffer) : NULL;
}

clr_status clr_scan_on_device(clr_scan_run *run, i64 items, i64 item_length) {
    const clr_request *request = run->request;
    const dev_memory memories[] = {memory_of(&request->arrays[CLR_X]),
                                   memory_of(&request->arrays[CLR_MASK]),
                                   run->carries,
                                   run->nodes,
                                   memory_of(&run->out),
                                   run->notes};
    const i64 elements = (i64)run->units * SCAN_LAUNCH_ITEMS_PER_UNIT /
                         (STATE_HAS(run->kernel->state, EXACT_TIER) || run->job.redoes ? 16 : 1);
    const i64 most = divide_up(elements, item_length * run->group_items) * run->group_items;
    scan_job *job = &run->job;
    for (job->first_item = 0; job->first_item < items; job->first_item = job->end_item) {
        if (job->first_item > 0) {
            CLR_TRY(dev_finish(run->stream, run->error));
            CLR_TRY(clr_poll(&run->progress, run->error));
        }
        job->end_item = lesser(job->first_item + most, items);
        const i64 count = job->end_item - job->first_item;
        CLR_TRY(dev_launch(run->stream, run->built, divide_up(count, run->group_items),
                           run->group_items, memories, 6, job, sizeof *job, run->error));
        if (!job->builds && !job->redoes) clr_advance(&run->progress, count);
    }
    return CLR_OK;
}

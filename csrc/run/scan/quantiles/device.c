/* A moving quantile on a device, tile by tile: see kernels/scan/quantiles/wavelet.cl. */
#include <string.h>

#include "plan/scan/quantiles.h"
#include "run/scan/engine.h"
#include "run/trials/trial.h"

typedef struct {
    dev_kernel *kernel;
    int group_items;
} built;

typedef struct {
    clr_scan_run *run;
    quantile_job job;
    i64 matrix_items; /* that fit in one */
    built counter, mover;
    dev_memory rows, levels;
} launches;

static clr_status build(clr_scan_run *run, bool counts, built *found) {
    dev_program program;
    clr_describe_wavelet(&run->runner.target, counts, &program);
    CLR_TRY(clr_find_kernel(&run->runner, &program, &clr_wavelet_cases, run, &found->kernel));
    found->group_items = program.group_items;
    return CLR_OK;
}

static clr_status queue_stage(launches *l, int stage, built by, i64 items) {
    dev_memory memories[] = {
        [CLR_SCAN_INPUTS] = l->rows, l->levels, dev_buffer_memory(l->run->out.at.buffer)};
    clr_scan_inputs(l->run, memories);
    l->job.stage = stage;
    return CLR_QUEUE_LAUNCH(&l->run->runner, by.kernel, divide_up(items, by.group_items), memories,
                            &l->job);
}

/* The keys that may be queued to go through a level. */
static i64 most_queued(const launches *l) {
    return (i64)l->run->runner.target.limits.compute_units * SCAN_LAUNCH_ITEMS_PER_UNIT / 16;
}

static clr_status await_room(launches *l, i64 keys) {
    clr_runner *runner = &l->run->runner;
    CLR_TRY(clr_await_room(runner, keys, most_queued(l)));
    return clr_poll(runner->progress, runner->error);
}

static clr_status make_room(launches *l, i64 items) {
    quantile_job *job = &l->job;
    job->keys = items * job->reach;
    job->words = job->keys / WORD_KEYS + 1;
    job->block_bits = __builtin_ctz((unsigned)l->counter.group_items);
    job->blocks = divide_up(job->words, l->counter.group_items);
    const i64 level_bytes = (2 * job->words + job->blocks + 1) * (i64)sizeof(u32);
    const clr_runner *runner = &l->run->runner;
    CLR_TRY(clr_scratch(runner, CLR_SLOT_OPERANDS, 2 * job->keys * (i64)sizeof(i64), &l->rows));
    return clr_scratch(runner, CLR_SLOT_STATES, levels_of(job) * level_bytes, &l->levels);
}

static clr_status await_matrix(launches *l) {
    quantile_job *job = &l->job;
    const i64 items = job->scan.end_item - job->scan.first_item;
    CLR_TRY(make_room(l, items));
    CLR_TRY(queue_stage(l, STAGE_LOAD, l->mover, job->keys));
    for (job->level = 0; job->level < levels_of(job); job->level++) {
        CLR_TRY(await_room(l, job->keys));
        CLR_TRY(queue_stage(l, STAGE_COUNT_WORDS, l->counter, job->words));
        CLR_TRY(queue_stage(l, STAGE_COUNT_BLOCKS, l->counter, 1));
        CLR_TRY(queue_stage(l, STAGE_PARTITION, l->mover, job->keys));
    }

    /* An entry goes through all levels, so fewer make a launch. */
    const i64 entries = items * job->scan.segment_length, group_items = l->mover.group_items;
    const i64 most = divide_up(most_queued(l), levels_of(job) * group_items) * group_items;
    for (job->first_entry = 0; job->first_entry < entries; job->first_entry += most) {
        const i64 count = lesser(entries - job->first_entry, most);
        CLR_TRY(await_room(l, levels_of(job) * count));
        CLR_TRY(queue_stage(l, STAGE_DESCEND, l->mover, count));
        clr_advance(l->run->runner.progress, count);
    }
    return CLR_OK;
}

static clr_status await_items(void *argument) {
    launches *l = argument;
    scan_job *scan = &l->job.scan;
    const i64 items = scan->lines * scan->segments;
    for (scan->first_item = 0; scan->first_item < items; scan->first_item = scan->end_item) {
        scan->end_item = lesser(scan->first_item + l->matrix_items, items);
        CLR_TRY(await_matrix(l));
    }
    return CLR_OK;
}

clr_status clr_quantiles_on_device(clr_scan_run *run, i64 jobs) {
    clr_runner *runner = &run->runner;
    const i64 most_keys =
        clr_pretence.tile_items > 0
            ? clr_pretence.tile_items
            : lesser(SCAN_WAVELET_KEYS, runner->target.limits.max_allocation_bytes / 32);
    launches l = {run, .job = clr_plan_wavelet(run->request, &run->job, most_keys)};
    scan_job *scan = &l.job.scan;
    l.matrix_items = greater(most_keys / l.job.reach, 1);
    stpcpy(runner->report->kernel, "scan_quantiles");
    runner->report->vector_width = 1;
    runner->progress->total = jobs * scan->lines * scan->segments * scan->segment_length;
    CLR_TRY(build(run, true, &l.counter));
    CLR_TRY(build(run, false, &l.mover));
    CLR_TRY(clr_each_scan_tile(run, scan, await_items, &l));
    return clr_await_all(runner);
}

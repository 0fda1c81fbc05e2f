/* The kernels, run by one of the host's threads. */
#include <string.h>

#include "run/host_copy.h"
#include "run/reduce/engine.h"

static i64 result_bytes(const clr_run *run, int result, i64 outputs) {
    const int type = (int)run->job.reduction.result_type[result];
    return type < 0 ? 0
                    : (outputs >> (run->problem->recipe.states_to_result - 1)) * TYPE_BYTES(type);
}

i64 clr_result_start(const clr_run *run, int result) {
    return run->results[result].offset_bytes + result_bytes(run, result, run->first_output);
}

i64 clr_result_length(const clr_run *run, int result) {
    return result_bytes(run, result, run->job.outputs);
}

/* The job's offsets count from the first result. */
static void aim_at_results(clr_run *run, memories *m) {
    const i64 base = clr_result_start(run, clr_first_result(&run->job));
    m->results = clr_host_address(base);
    for (int result = 0; result < PLAIN_FORMULAS; result++)
        if (run->job.reduction.result_type[result] >= 0)
            run->job.result_offset_bytes[result] = clr_result_start(run, result) - base;
}

int clr_first_result(const job *j) {
    int result = 0;
    while (j->reduction.result_type[result] < 0) result++;
    return result;
}

clr_status clr_finish_on_host(clr_run *run, const clr_plan *plan, const void *records, i64 parts,
                              void *instead, unsigned *notes) {
    job *j = &run->job;
    u64 slots[NOTES] = {0};
    memories m = {.records = (u8 *)records, .notes = slots};
    j->records_offset_bytes = 0;
    j->parts_before = (u32)parts;
    j->parts_after = 1;
    j->finish = true;
    if (run->problem->request->sink) return clr_sink_outputs(run, plan, &m, notes);

    aim_at_results(run, &m);
    if (instead) m.results = instead;
    plan->kernels->merge(j, &m);
    *notes |= clr_read_notes(j->note_tag, slots);
    return CLR_OK;
}

static clr_status feed(clr_run *run, const clr_plan *plan, const clr_box *kept,
                       const clr_box *reduced, clr_tile *tile) {
    if (plan->feed == CLR_IN_PLACE) {
        clr_tile_in_place(run->problem, kept, reduced, tile);
        run->host.x = clr_host_address(tile->x_offset * TYPE_BYTES(plan->kernels->element));
        run->host.y = clr_host_address(tile->y_offset *
                                       (tile->masked ? 1 : TYPE_BYTES(plan->kernels->element)));
        tile->x_offset = tile->y_offset = 0;
        return CLR_OK;
    }
    clr_gather gather;
    clr_tile_gathered(run->problem, plan, kept, reduced, tile, &gather);
    CLR_TRY(clr_grow(&run->gathered, gather.bytes, run->runner.error));
    for (int k = 0; k < gather.count; k++) clr_copy_on_host(&gather.copies[k], run->gathered.start);
    run->host.x = run->host.y = run->gathered.start;
    return CLR_OK;
}

static clr_status reserve(clr_run *run, const clr_plan *plan, i64 least, i64 *parts) {
    const i64 part_bytes = (i64)run->job.outputs * plan->kernels->record_bytes;
    *parts = greater(least, (i64)sizeof run->few_records / part_bytes);
    const i64 bytes = *parts * part_bytes;
    run->job.records_offset_bytes = 0;
    run->host.records = (u8 *)run->few_records;
    if (bytes <= (i64)sizeof run->few_records) return CLR_OK;
    CLR_TRY(clr_grow(&run->records, bytes, run->runner.error));
    run->host.records = run->records.start;
    return CLR_OK;
}

static clr_status traverse(clr_run *run, const clr_plan *plan, const clr_launch *launch) {
    clr_report *report = run->runner.report;
    const bool rows = launch->traversal == TRAVERSAL_SLICE_ROWS;
    if (!report->vector_width) {
        stpcpy(report->kernel, rows ? "host_rows" : "host_columns");
        report->vector_width = launch->width;
    }
    run->host.notes = run->host_notes;
    run->job.features = (u32)launch->features;
    if (run->job.finish) aim_at_results(run, &run->host);
    (rows ? plan->kernels->rows : plan->kernels->columns)(&run->job, &run->host);
    return CLR_OK;
}

static clr_status take_notes(clr_run *run, unsigned *notes) {
    *notes = clr_read_notes(run->job.note_tag, run->host_notes);
    return CLR_OK;
}

static clr_status merge(clr_run *run, const clr_plan *plan, i64 parts) {
    run->job.parts_before = (u32)parts;
    run->job.parts_after = 1;
    plan->kernels->merge(&run->job, &run->host);
    return CLR_OK;
}

static clr_status collect(clr_run *run, const clr_plan *plan, i64 parts, unsigned *notes) {
    *notes |= clr_read_notes(run->job.note_tag, run->host_notes);
    if (!run->job.finish)
        return clr_finish_on_host(run, plan, run->host.records, parts, NULL, notes);
    return CLR_OK;
}

static clr_status redo(clr_run *run, const clr_plan *plan, const clr_launch *launch) {
    run->host.notes = run->host_notes;
    run->job.features = (u32)launch->features;
    aim_at_results(run, &run->host);
    run->runner.report->redone += plan->kernels->redo(&run->job, &run->host);
    run->runner.report->notes |=
        clr_read_notes(run->job.note_tag, run->host_notes) & 1U << NOTE_SHORT_CUT;
    return CLR_OK;
}

const clr_engine clr_host_engine = {feed, reserve, traverse, merge, take_notes, collect, redo};

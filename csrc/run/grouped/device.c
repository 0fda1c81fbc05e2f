/* Grouped reductions on a device. Data in host memory is staged, a tile at a time. */
#include <stdlib.h>
#include <string.h>

#include "run/grouped/programs.h"
#include "run/reduce/engine.h"
#include "run/reduce/programs.h"

typedef struct {
    clr_grouped_launcher launcher;
    clr_grouped_run *run;
    clr_table_plan plan;
    clr_table table;
    clr_block results; /* of a table, on their way to places apart; or the table itself */
    i64 items_queued;
    bool awaits_survey;
} device_run;

static clr_status stage(device_run *d, const clr_grouped_tile *tile, dev_memory *scratch) {
    void *staging = NULL;
    CLR_TRY(dev_stage_begin(d->launcher.stream, tile->scratch_bytes, &staging, d->run->error));
    clr_gather_grouped(d->run, tile, staging, true);
    d->run->report.bytes_copied += tile->scratch_bytes;
    return dev_stage_send(d->launcher.stream, tile->scratch_bytes, scratch, d->run->error);
}

static clr_status gather(device_run *d, const clr_grouped_tile *tile, dev_memory *scratch) {
    const clr_grouped_problem *problem = &d->run->problem;
    dev_stream *stream = d->launcher.stream;
    if (tile->scratch_bytes == 0) return CLR_OK;
    CLR_TRY(dev_scratch(stream, SLOT_GATHERED, tile->scratch_bytes, scratch, d->run->error));
    for (int k = 0; k < tile->copy_count; k++) {
        dev_memory from = dev_buffer_memory(problem->arrays[tile->copy_source[k]].at.buffer);
        CLR_TRY(clr_copy_on_device(stream, &d->run->target.limits, &tile->copies[k], from, *scratch,
                                   d->run->error));
    }
    if (!tile->needs_labels) return CLR_OK;
    upkeep_job j = clr_labelling_job(problem, tile);
    return clr_launch_upkeep(&d->launcher, &j, *scratch,
                             dev_buffer_memory(problem->grouping.offsets.at.buffer));
}

static clr_status feed(device_run *d, const clr_grouped_tile *tile) {
    const clr_array *arrays = d->run->problem.arrays;
    dev_memory scratch = NULL;
    /* The queue never runs far ahead, so Ctrl-C is prompt. The staging ring sees to that itself. */
    if (arrays[CLR_X].at.buffer && d->items_queued >= d->plan.in_place_items) {
        CLR_TRY(dev_finish(d->launcher.stream, d->run->error));
        d->items_queued = 0;
    }
    d->items_queued += tile->rows * d->table.columns.items;
    CLR_TRY(clr_poll(&d->run->progress, d->run->error));
    CLR_TRY(arrays[CLR_X].at.buffer ? gather(d, tile, &scratch) : stage(d, tile, &scratch));
    for (int k = 0; k < TILE_OPERANDS; k++) {
        const int source = tile->source[k];
        d->launcher.memories[k] = source == CLR_IN_SCRATCH ? scratch
                                  : source == CLR_NOWHERE
                                      ? NULL
                                      : dev_buffer_memory(arrays[source].at.buffer);
    }
    return CLR_OK;
}

/* One ROUND_ through the rows from `row` to `end`, or with a negative one, a survey. */
static clr_status read_rows(device_run *d, i64 row, i64 end, int round) {
    clr_grouped_tile tile;
    for (; row < end; row += tile.rows) {
        clr_take_grouped_tile(&d->run->problem, &d->run->target, &d->plan, &d->table, row, end,
                              round < 0, &tile);
        CLR_TRY(feed(d, &tile));
        tile.job.round = (u32)greater(round, 0);
        CLR_TRY(round < 0 ? clr_launch_survey(&d->launcher, &tile.job)
                          : clr_launch_add(&d->launcher, &tile.job));
        if (round == 0) clr_advance(&d->run->progress, tile.rows * d->table.columns.items);
    }
    return CLR_OK;
}

static clr_status do_upkeep_on_table(device_run *d, int upkeep, i64 items) {
    upkeep_job j = {.table = d->table.form, .items = items, .upkeep = upkeep};
    return clr_launch_upkeep(&d->launcher, &j, d->launcher.memories[CLR_TABLE], NULL);
}

static clr_status make_table(device_run *d, i64 words) {
    CLR_TRY(dev_scratch(d->launcher.stream, SLOT_TABLE, words * 8, &d->launcher.memories[CLR_TABLE],
                        d->run->error));
    return do_upkeep_on_table(d, UPKEEP_CLEAR, words);
}

static bool needs_round(const clr_grouped_run *run, int round) {
    const cell_form *form = &run->problem.form;
    if (!run->target.groups || !(form->fields & FIELDS_OF_KEYS)) return false;
    if (round == ROUND_KEY_LOW) return form->element != TYPE_F32;
    return form->position && (round == ROUND_POSITION_LOW || run->problem.rows.items > UINT32_MAX);
}

static clr_status fill_table(device_run *d) {
    const i64 rows = d->run->problem.rows.items;
    CLR_TRY(make_table(d, d->table.form.copy_step * d->table.form.copies));
    const i64 most = clr_rows_between_carries(&d->run->target, &d->table.form);
    for (i64 row = 0; row < rows; row += most) {
        if (row > 0) CLR_TRY(do_upkeep_on_table(d, UPKEEP_CARRY, d->table.form.cells));
        CLR_TRY(read_rows(d, row, lesser(row + most, rows), ROUND_KEY_HIGH));
    }
    for (int round = ROUND_KEY_LOW; round < ROUNDS; round++)
        if (needs_round(d->run, round)) CLR_TRY(read_rows(d, 0, rows, round));
    return CLR_OK;
}

/* Brings one dense result of the table to its runs in host memory. */
static clr_status download(device_run *d, const finish_job *j, dev_memory from, i64 offset_bytes,
                           i64 item_bytes, u8 *to) {
    const i64 bytes = j->table.cells * item_bytes, run_bytes = j->run * item_bytes;
    d->run->report.bytes_copied += bytes;
    dev_stream *stream = d->launcher.stream;
    if (!j->gap) return dev_read(stream, from, offset_bytes, bytes, to, d->run->error);
    const bool at_once = run_bytes < LEAST_DOWNLOAD_BYTES;
    if (at_once) {
        CLR_TRY(clr_grow(&d->results, bytes, d->run->error));
        CLR_TRY(dev_read(stream, from, offset_bytes, bytes, d->results.start, d->run->error));
    }
    for (i64 done = 0; done < bytes; done += run_bytes, to += run_bytes + j->gap * item_bytes) {
        if (at_once)
            memcpy(to, (u8 *)d->results.start + done, (size_t)run_bytes);
        else
            CLR_TRY(dev_read(stream, from, offset_bytes + done, run_bytes, to, d->run->error));
    }
    return CLR_OK;
}

static clr_status finish_on_host(device_run *d, finish_job *j) {
    const i64 bytes = j->table.copy_step * j->table.copies * 8;
    CLR_TRY(clr_grow(&d->results, bytes, d->run->error));
    CLR_TRY(dev_read(d->launcher.stream, d->launcher.memories[CLR_TABLE], 0, bytes,
                     d->results.start, d->run->error));
    d->run->report.bytes_copied += bytes;
    j->span = j->table.cells;
    d->run->report.redone += clr_finish_cells(j, d->results.start, 0);
    return CLR_OK;
}

/* Where a device leaves the results of a table: in their places, or densely, to be downloaded. */
static clr_status place_results(device_run *d, finish_job *j, dev_memory *results) {
    const clr_grouped_problem *problem = &d->run->problem;
    if (problem->grouping.results_buffer) {
        *results = dev_buffer_memory(problem->grouping.results_buffer);
        return CLR_OK;
    }
    j->gap = 0;
    i64 bytes = 0;
    for (u32 k = 0; k < j->output_count; k++) {
        j->outputs[k].offset_bytes = bytes;
        bytes +=
            divide_up(j->table.cells, 64) * 64 * clr_output_bytes(&problem->form, &j->outputs[k]);
    }
    return dev_scratch(d->launcher.stream, SLOT_RESULTS, bytes, results, d->run->error);
}

/* The fast tier. It sets `*marked` unless it proves all of the table's results. */
static clr_status try_strip(device_run *d, const clr_grouped_tile *tile, const finish_job *j,
                            dev_memory results, bool *marked) {
    CLR_TRY(feed(d, tile));
    strip_job strip = {.tile = tile->job, .finish = *j};
    CLR_TRY(clr_run_strip(&d->launcher, &strip, results, marked));
    if (!*marked) clr_advance(&d->run->progress, tile->rows * d->table.columns.items);
    return CLR_OK;
}

static void plan_tables(device_run *d, bool surveys) {
    clr_plan_tables(&d->run->problem, &d->run->target, surveys || d->awaits_survey, &d->plan);
    /* With no table, only the results need room, and that of a tile holds four for each item. */
    const i64 column_results = d->plan.groups * d->run->problem.grouping.output_count;
    if (d->awaits_survey)
        d->plan.columns = greater(4 * d->plan.tile_items / greater(column_results, 4), 1);
}

/* The next table starts where the one in hand does. */
static clr_status take_table_again(device_run *d) {
    d->table = (clr_table){.first_column = d->table.first_column};
    return CLR_OK;
}

static clr_status survey_late(device_run *d) {
    d->awaits_survey = false;
    d->run->report.exact = true;
    CLR_TRY(clr_survey(d->run));
    plan_tables(d, false);
    return take_table_again(d);
}

static clr_status make_results(device_run *d) {
    const clr_grouped_problem *problem = &d->run->problem;
    finish_job placed;
    clr_make_finish_job(problem, &d->table, &placed);
    if (d->run->host_finishes) {
        CLR_TRY(fill_table(d));
        return finish_on_host(d, &placed);
    }
    finish_job j = placed;
    dev_memory results = NULL;
    bool marked = false;
    CLR_TRY(place_results(d, &j, &results));
    if (d->run->tries_strips) {
        const i64 rows = problem->rows.items;
        clr_grouped_tile tile;
        clr_take_grouped_tile(problem, &d->run->target, &d->plan, &d->table, 0, rows, false, &tile);
        if (tile.rows < rows) {
            d->run->tries_strips = d->table.columns.items > 1;
            if (!d->run->tries_strips && d->awaits_survey) return survey_late(d);
            d->plan.columns = greater(d->table.columns.items / divide_up(rows, tile.rows), 1);
            return take_table_again(d);
        }
        CLR_TRY(try_strip(d, &tile, &j, results, &marked));
    }
    j.redoes = marked && !d->run->keeps_marks;
    if (j.redoes && d->awaits_survey) return survey_late(d);
    if (j.redoes || !d->run->tries_strips) {
        CLR_TRY(fill_table(d));
        CLR_TRY(clr_launch_finish(&d->launcher, &j, results));
    }
    for (u32 k = 0; k < j.output_count && !problem->grouping.results_buffer; k++)
        CLR_TRY(download(d, &placed, results, j.outputs[k].offset_bytes,
                         clr_output_bytes(&problem->form, &j.outputs[k]),
                         clr_host_address(placed.outputs[k].offset_bytes)));
    return CLR_OK;
}

static clr_status go_through_tables(device_run *d, extent *found) {
    const clr_grouped_problem *problem = &d->run->problem;
    if (found) CLR_TRY(make_table(d, 2));
    while (clr_next_table(problem, &d->run->target, &d->plan, problem->columns.items, &d->table))
        CLR_TRY(found ? read_rows(d, 0, problem->rows.items, -1) : make_results(d));
    if (found)
        CLR_TRY(dev_read(d->launcher.stream, d->launcher.memories[CLR_TABLE], 0, 2 * sizeof *found,
                         found, d->run->error));
    return dev_finish(d->launcher.stream, d->run->error);
}

/* A survey is asked for with `found`. */
static clr_status run_in_stream(clr_grouped_run *run, extent *found) {
    device_run d = {.launcher.run = run, .run = run};
    d.awaits_survey = run->tries_strips && !found;
    if (d.awaits_survey) run->report.exact = false;
    plan_tables(&d, found != NULL);
    CLR_TRY(dev_stream_open(run->context, run->problem.grouping.request->timed, &d.launcher.stream,
                            run->error));
    const clr_status status = go_through_tables(&d, found);
    run->report.kernel_seconds += dev_kernel_seconds(d.launcher.stream);
    dev_stream_close(d.launcher.stream);
    free(d.results.start);
    return status;
}

clr_status clr_survey_on_device(clr_grouped_run *run, extent found[2]) {
    return run_in_stream(run, found);
}

clr_status clr_tabulate_on_device(clr_grouped_run *run) { return run_in_stream(run, NULL); }

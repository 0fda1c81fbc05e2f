/* A grouped reduction on a device, table by table. A GPU may first try the fast tier on a table's
 * columns, as a strip, and then fills the table only if some result is left unproven. */
#include <stdlib.h>
#include <string.h>

#include "run/grouped/grouped.h"
#include "run/grouped/scatter.h"
#include "run/trials/trial.h"

typedef struct {
    clr_grouped_run *run;
    clr_runner *runner;
    clr_table_plan plan;
    clr_table table;
    dev_memory operands[TILE_ARRAYS], cells; /* of the tile and the table in hand */
    clr_pages downloaded;                    /* a table, or results on their way to places apart */
    bool survey_is_due;                      /* it was put off, since strips need none */
} device_run;

/* ---- Launches ---- */

static clr_status queue(device_run *d, clr_grouped_kernel which, void *job, size_t job_bytes,
                        const dev_memory *memories, size_t memory_bytes) {
    clr_grouped_run *run = d->run;
    const clr_target *target = &d->runner->target;
    dev_program program;
    dev_kernel *kernel = NULL;
    run->kernel = which;
    clr_describe_grouped(target, &run->problem.form, which, clr_big_digits_of(run), &program);
    CLR_TRY(clr_find_kernel(d->runner, &program, &clr_grouped_cases, run, &kernel));
    if (CLR_ADDS(which) || which == CLR_STRIP) stpcpy(run->report.kernel, program.entry);
    const i64 groups = clr_share_grouped(target, which, program.group_items, job);
    return dev_launch(d->runner->stream, kernel, groups, memories,
                      (int)(memory_bytes / sizeof(dev_memory)), job, job_bytes, d->runner->error);
}

/* The arguments after the job are the kernel's memories. */
#define QUEUE(d, which, job, ...)                                                                  \
    queue(d, which, job, sizeof *(job), (dev_memory[]){__VA_ARGS__},                               \
          sizeof((dev_memory[]){__VA_ARGS__}))
#define ARRAYS(d)                                                                                  \
    (d)->operands[OPERAND_X], (d)->operands[OPERAND_Y], (d)->operands[OPERAND_W],                  \
        (d)->operands[TILE_MASK], (d)->operands[TILE_LABELS]

static clr_status queue_adding(device_run *d, tile_job *j) {
    const clr_target *target = &d->runner->target;
    d->run->report.vector_width = target->vector && j->dense ? LOAD_WIDTH : 1;
    return QUEUE(d, clr_choose_adding(&d->run->problem, target), j, ARRAYS(d), d->cells);
}

/* ---- Filling a table ---- */

static clr_status stage(device_run *d, const clr_grouped_tile *tile, dev_memory *scratch) {
    void *staging = NULL;
    CLR_TRY(clr_await_staging(d->runner, &tile->gather, &staging));
    clr_label_on_host(d->run, tile, staging);
    return clr_queue_staged(d->runner, tile->gather.bytes, scratch);
}

static clr_status gather(device_run *d, const clr_grouped_tile *tile, dev_memory *scratch) {
    const clr_grouped_problem *problem = &d->run->problem;
    CLR_TRY(clr_await_room(d->runner, tile->rows * d->table.columns.items, d->plan.in_place_items));
    if (tile->gather.bytes == 0) return CLR_OK;
    CLR_TRY(clr_queue_gather(d->runner, &tile->gather, problem->arrays, scratch));
    if (tile->binning.items) {
        dev_memory values = dev_buffer_memory(problem->arrays[CLR_LABELS].at.buffer);
        return clr_queue_binning(
            d->runner, tile->binning, tile->values_source == CLR_IN_SCRATCH ? *scratch : values,
            dev_buffer_memory(problem->request->groups.bins.bounds.at.buffer), *scratch);
    }
    if (!tile->needs_labels) return CLR_OK;
    upkeep_job j = clr_labelling_job(problem, tile);
    return QUEUE(d, CLR_UPKEEP, &j, *scratch,
                 dev_buffer_memory(problem->request->groups.offsets.at.buffer));
}

static clr_status feed(device_run *d, const clr_grouped_tile *tile) {
    const clr_array *arrays = d->run->problem.arrays;
    dev_memory scratch = NULL;
    CLR_TRY(clr_poll(d->runner->progress, d->runner->error));
    CLR_TRY(arrays[CLR_X].at.buffer ? gather(d, tile, &scratch) : stage(d, tile, &scratch));
    for (int k = 0; k < TILE_ARRAYS; k++) {
        const int source = tile->source[k];
        d->operands[k] = source == CLR_IN_SCRATCH ? scratch
                         : source == CLR_NOWHERE  ? NULL
                                                  : dev_buffer_memory(arrays[source].at.buffer);
    }
    return CLR_OK;
}

enum { SURVEY_ROUND = -1 };

/* Takes the rows from `row` to `end` through one ROUND_, or the SURVEY_ROUND. */
static clr_status read_rows(device_run *d, i64 row, i64 end, int round) {
    const bool surveys = round == SURVEY_ROUND;
    clr_grouped_tile tile;
    for (; row < end; row += tile.rows) {
        clr_take_grouped_tile(&d->run->problem, &d->runner->target, &d->plan, &d->table, row, end,
                              surveys, &tile);
        CLR_TRY(feed(d, &tile));
        tile.job.round = surveys ? 0 : (u32)round;
        CLR_TRY(surveys ? QUEUE(d, CLR_SURVEY, &tile.job, ARRAYS(d), d->cells)
                        : queue_adding(d, &tile.job));
        if (round == 0) clr_advance(d->runner->progress, tile.rows * d->table.columns.items);
    }
    return CLR_OK;
}

static clr_status queue_table_upkeep(device_run *d, int upkeep, i64 items) {
    upkeep_job j = {.table = d->table.form, .items = items, .upkeep = upkeep};
    return QUEUE(d, CLR_UPKEEP, &j, d->cells, NULL);
}

static clr_status queue_empty_table(device_run *d, i64 words) {
    CLR_TRY(clr_scratch(d->runner, CLR_SLOT_STATES, words * 8, &d->cells));
    return queue_table_upkeep(d, UPKEEP_CLEAR, words);
}

static clr_status fill_table(device_run *d) {
    const table_form *table = &d->table.form;
    const i64 rows = d->run->problem.rows.items;
    const i64 most_rows = clr_rows_between_carries(&d->runner->target, table);
    CLR_TRY(queue_empty_table(d, table->copy_step * table->copies));
    for (i64 row = 0; row < rows; row += most_rows) {
        if (row > 0) CLR_TRY(queue_table_upkeep(d, UPKEEP_CARRY, table->cells));
        CLR_TRY(read_rows(d, row, lesser(row + most_rows, rows), ROUND_KEY_HIGH));
    }
    for (int round = ROUND_KEY_LOW; round < ROUNDS; round++)
        if (clr_needs_round(&d->run->problem, &d->runner->target, round))
            CLR_TRY(read_rows(d, 0, rows, round));
    return CLR_OK;
}

/* ---- Collecting its results ---- */

/* Lays the outputs one after the other from `start`, without gaps. Returns where they end. */
static i64 pack_outputs(finish_job *j, i64 start) {
    j->gap = 0;
    for (u32 k = 0; k < j->output_count; k++) {
        j->outputs[k].offset_bytes = start;
        start += divide_up(j->table.cells, 64) * 64 * TYPE_BYTES(j->outputs[k].type);
    }
    return start;
}

/* Kernels write results in their places if those are on the device, and else to scratch memory. */
static clr_status aim_at_results(device_run *d, finish_job *j, dev_memory *results) {
    *results = dev_buffer_memory(d->run->problem.results_buffer);
    if (d->run->problem.results_buffer) return CLR_OK;
    return clr_scratch(d->runner, CLR_SLOT_RESULTS, pack_outputs(j, 0), results);
}

/* Brings a dense output to its place in host memory: runs with gaps between them, as `j` says. */
static clr_status await_output(device_run *d, const finish_job *j, u32 output, dev_memory from,
                               i64 offset_bytes) {
    const i64 item_bytes = TYPE_BYTES(j->outputs[output].type);
    const i64 bytes = j->table.cells * item_bytes, run_bytes = j->run * item_bytes;
    u8 *to = clr_host_address(j->outputs[output].offset_bytes);
    if (!j->gap) return clr_await_download(d->runner, from, offset_bytes, bytes, to);
    const bool at_once = run_bytes < LEAST_DOWNLOAD_BYTES;
    if (at_once) {
        CLR_TRY(clr_grow(&d->downloaded, bytes, d->runner->error));
        CLR_TRY(clr_await_download(d->runner, from, offset_bytes, bytes, d->downloaded.start));
    }
    for (i64 done = 0; done < bytes; done += run_bytes, to += run_bytes + j->gap * item_bytes) {
        if (at_once)
            memcpy(to, (u8 *)d->downloaded.start + done, (size_t)run_bytes);
        else
            CLR_TRY(clr_await_download(d->runner, from, offset_bytes + done, run_bytes, to));
    }
    return CLR_OK;
}

typedef struct {
    const device_run *run;
    finish_job job;
    u64 *table;
    _Atomic i64 redone;
} finishing;

static clr_status finish_task(void *context, i64 share, int worker, clr_error *error) {
    (void)worker;
    finishing *f = context;
    const clr_grouped_problem *problem = &f->run->run->problem;
    if (problem->request->sink)
        return clr_sink_cells(problem, &f->run->table, f->table, share, f->job.span, error);
    f->redone += clr_finish_cells(&f->job, f->table, share);
    return CLR_OK;
}

/* Brings a packed output from the host to its place on the device, as `j` says. */
static clr_status await_upload(device_run *d, const finish_job *j, u32 output, const u8 *from) {
    const i64 item_bytes = TYPE_BYTES(j->outputs[output].type);
    const u32 run = j->gap ? j->run : j->table.cells;
    dev_memory results = dev_buffer_memory(d->run->problem.results_buffer);
    for (u32 cell = 0; cell < j->table.cells; cell += run)
        CLR_TRY(clr_await_upload(d->runner, from + cell * item_bytes, run * item_bytes, results,
                                 j->outputs[output].offset_bytes +
                                     place_of_cell(j, cell) * item_bytes));
    return CLR_OK;
}

/* Results that belong on the device are made behind the table, and then sent there. */
static clr_status await_table_and_finish(device_run *d, const finish_job *placed) {
    const bool uploads = d->run->problem.results_buffer;
    const i64 bytes = placed->table.copy_step * placed->table.copies * 8;
    finishing f = {.run = d, .job = *placed};
    CLR_TRY(
        clr_grow(&d->downloaded, uploads ? pack_outputs(&f.job, bytes) : bytes, d->runner->error));
    f.table = d->downloaded.start;
    if (uploads) pack_outputs(&f.job, (i64)(uintptr_t)f.table + bytes);
    CLR_TRY(clr_await_download(d->runner, d->cells, 0, bytes, f.table));
    f.job.span = GROUPED_THREAD_CELLS;
    CLR_TRY(clr_share(d->runner, finish_task, &f, divide_up(placed->table.cells, f.job.span),
                      d->runner->target.threads));
    d->run->report.redone += f.redone;
    for (u32 k = 0; k < placed->output_count && uploads; k++)
        CLR_TRY(await_upload(d, placed, k, clr_host_address(f.job.outputs[k].offset_bytes)));
    return CLR_OK;
}

/* Puts the list of the rows in the place of their labels, once the tile has been fed. */
static clr_status queue_list(device_run *d, strip_job *strip) {
    const clr_grouped_problem *problem = &d->run->problem;
    const clr_location prepared = problem->request->groups.list;
    strip->listed_groups = (u32)problem->groups;
    if (prepared.buffer) {
        strip->list_offset = prepared.offset_bytes;
        d->operands[TILE_LABELS] = dev_buffer_memory(prepared.buffer);
        return CLR_OK;
    }
    const byte_strides *at = &strip->tile.at[TILE_LABELS];
    const clr_array labels = {{NULL, at->offset},
                              strip->tile.rows_inner ? &at->inner : &at->outer,
                              .dtype.type = strip->tile.label_bytes == 4 ? TYPE_I32 : TYPE_I64};
    clr_scatter_run listing = {*d->runner, .labels = d->operands[TILE_LABELS]};
    (void)clr_plan_listing(&labels, problem->rows.items, problem->groups, false, &listing.plan);
    CLR_TRY(clr_queue_scatter(&listing));
    strip->list_offset = listing.plan.job.list_offset;
    d->operands[TILE_LABELS] = listing.list;
    return CLR_OK;
}

/* Runs the fast tier on a tile of all rows. Sets `*marked` unless that proves every result. */
static clr_status await_strip(device_run *d, const clr_grouped_tile *tile, const finish_job *j,
                              dev_memory results, bool *marked) {
    strip_job strip = {.tile = tile->job, .finish = *j, .note_tag = clr_new_note_tag(), .one = 1};
    dev_memory notes = NULL;
    const u64 *readback = NULL;
    CLR_TRY(feed(d, tile));
    if (tile->job.label_bytes) CLR_TRY(queue_list(d, &strip));
    CLR_TRY(dev_readback(d->runner->stream, &notes, d->runner->error));
    CLR_TRY(QUEUE(d, CLR_STRIP, &strip, ARRAYS(d), results, notes));
    CLR_TRY(clr_await_readback(d->runner, 0, &readback));
    *marked = clr_read_notes(strip.note_tag, readback) >> NOTE_UNPROVEN & 1;
    if (!*marked) clr_advance(d->runner->progress, tile->rows * d->table.columns.items);
    return CLR_OK;
}

/* ---- Going through the tables ---- */

/* Has the next table start where the one in hand does, to suit a changed plan. */
static clr_status take_table_again(device_run *d) {
    d->table = (clr_table){.first_column = d->table.first_column};
    return CLR_OK;
}

static clr_status survey_late(device_run *d) {
    d->survey_is_due = false;
    d->run->report.exact = true;
    CLR_TRY(clr_survey(d->run));
    clr_plan_tables(&d->run->problem, &d->runner->target, false, &d->plan);
    return take_table_again(d);
}

/* A strip has all rows in one tile, and a tile of this table has only `tile_rows`. */
static clr_status narrow_strips(device_run *d, i64 tile_rows) {
    const i64 columns = d->table.columns.items, rows = d->run->problem.rows.items;
    d->run->tries_strips = columns > 1;
    if (!d->run->tries_strips && d->survey_is_due) return survey_late(d);
    d->plan.columns = greater(columns / divide_up(rows, tile_rows), 1);
    return take_table_again(d);
}

static clr_status make_results(device_run *d) {
    clr_grouped_run *run = d->run;
    const clr_grouped_problem *problem = &run->problem;
    finish_job placed;
    clr_make_finish_job(problem, &d->table, &placed);
    finish_job j = placed;
    dev_memory results = NULL;
    bool marked = false;
    if (run->tries_strips || !clr_host_finishes(run)) CLR_TRY(aim_at_results(d, &j, &results));
    if (run->tries_strips) {
        clr_grouped_tile tile;
        clr_take_grouped_tile(problem, &d->runner->target, &d->plan, &d->table, 0,
                              problem->rows.items, false, &tile);
        if (tile.rows < problem->rows.items) return narrow_strips(d, tile.rows);
        CLR_TRY(await_strip(d, &tile, &j, results, &marked));
    }
    j.redoes = marked && !run->keeps_marks;
    if (j.redoes && d->survey_is_due) return survey_late(d);
    if (j.redoes || !run->tries_strips) {
        CLR_TRY(fill_table(d));
        if (clr_host_finishes(run)) return await_table_and_finish(d, &placed);
        CLR_TRY(QUEUE(d, CLR_FINISH, &j, d->cells, results));
    }
    for (u32 k = 0; k < j.output_count && !problem->results_buffer; k++)
        CLR_TRY(await_output(d, &placed, k, results, j.outputs[k].offset_bytes));
    return CLR_OK;
}

static bool take_next_table(device_run *d) {
    const clr_grouped_problem *problem = &d->run->problem;
    return clr_next_table(problem, &d->runner->target, &d->plan, problem->columns.items, &d->table);
}

clr_status clr_tabulate_on_device(clr_grouped_run *run) {
    device_run d = {run, &run->runner, .survey_is_due = run->tries_strips};
    clr_plan_device_tables(&run->problem, &run->runner.target, run->tries_strips, &d.plan);
    run->report.exact = !run->tries_strips;
    clr_status status = CLR_OK;
    while (status == CLR_OK && take_next_table(&d)) status = make_results(&d);
    clr_release(&d.downloaded);
    return status == CLR_OK ? clr_await_all(&run->runner) : status;
}

/* The kernels leave the extents in the place of a table. */
clr_status clr_survey_on_device(clr_grouped_run *run, extent found[OPERANDS]) {
    device_run d = {run, .runner = &run->runner};
    clr_plan_tables(&run->problem, &run->runner.target, true, &d.plan);
    CLR_TRY(queue_empty_table(&d, OPERANDS));
    while (take_next_table(&d)) CLR_TRY(read_rows(&d, 0, run->problem.rows.items, SURVEY_ROUND));
    CLR_TRY(dev_read(run->runner.stream, d.cells, 0, OPERANDS * sizeof *found, found,
                     run->runner.error));
    return clr_await_all(&run->runner);
}

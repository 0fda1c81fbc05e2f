/* Tables of cells on the host's threads. Each thread has whole tables to itself where there are
 * enough columns. Otherwise all threads fill one table, each in a copy of its own. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "kernels/grouped/cpu/vectors.h"
#include "plan/pretend.h"
#include "run/grouped/grouped.h"
#include "run/host_copy.h"
#include "run/threads.h"

enum { HUGE_PAGE_BYTES = 2 << 20 };

typedef struct {
    clr_grouped_run *run;
    clr_target target;
    clr_table_plan plan;
    u64 *words; /* of all tables */
    i64 table_words;
    bool surveys;

    /* What the threads share at the moment */
    clr_table table;
    i64 first_row, end_row, share_rows;
    upkeep_job upkeep;
    finish_job finish;
} host_run;

void clr_label_on_host(const clr_grouped_run *run, const clr_grouped_tile *tile, u8 *scratch) {
    if (tile->binning.items) clr_bin_on_host(run, tile, scratch);
    if (!tile->needs_labels) return;
    upkeep_job j = clr_labelling_job(&run->problem, tile);
    j.offsets_offset_bytes = 0;
    clr_do_upkeep(&j, (u64 *)scratch,
                  clr_host_address(run->problem.request->groups.offsets.at.offset_bytes), 0);
}

clr_status clr_feed_worker(const clr_grouped_run *run, int worker, clr_grouped_tile *tile,
                           tile_memory *m, clr_error *error) {
    CLR_TRY(clr_grow(&run->workers[worker].scratch, tile->gather.bytes, error));
    u8 *scratch = run->workers[worker].scratch.start;
    for (int k = 0; k < tile->gather.count; k++) clr_copy_on_host(&tile->gather.copies[k], scratch);
    clr_label_on_host(run, tile, scratch);
    for (int k = 0; k < TILE_ARRAYS; k++) {
        const i64 offset = tile->job.at[k].offset;
        m->arrays[k] =
            tile->source[k] == CLR_IN_SCRATCH ? scratch + offset : clr_host_address(offset);
        tile->job.at[k].offset = 0;
    }
    return CLR_OK;
}

static clr_status read_rows(const host_run *h, const clr_table *table, i64 row, i64 end, int worker,
                            clr_error *error) {
    clr_grouped_worker *own = &h->run->workers[worker];
    clr_grouped_tile tile;
    tile_memory m;
    for (; row < end && !h->run->balls_fail; row += tile.rows) {
        clr_take_grouped_tile(&h->run->problem, &h->target, &h->plan, table, row, end, h->surveys,
                              &tile);
        CLR_TRY(clr_feed_worker(h->run, worker, &tile, &m, error));
        if (h->surveys) {
            clr_survey_tile(&tile.job, m, own->found);
            continue;
        }
        m.table = h->words + worker * h->table_words;
        if (!h->run->tries_balls)
            own->taken |= clr_add_tile(&tile.job, m, &own->split);
        else if (!clr_add_tile_to_balls(&tile.job, m))
            h->run->balls_fail = true;
        clr_advance(&h->run->progress, tile.rows * table->columns.items);
    }
    return CLR_OK;
}

static void finish_share(clr_grouped_run *run, const finish_job *j, u64 *words, i64 share,
                         int worker) {
    const u32 first = (u32)share * j->span, end = (u32)lesser((i64)first + j->span, j->table.cells);
    if (!run->tries_balls)
        run->workers[worker].redone += clr_finish_cells(j, words, share);
    else if (!run->balls_fail && clr_best_vectors()->finish_ball_cells(j, words, first, end) > 0)
        run->balls_fail = true;
}

/* One worker clears, fills and finishes a table. */
static clr_status fill_alone(const host_run *h, const clr_table *table, int worker,
                             clr_error *error) {
    const i64 rows = h->run->problem.rows.items;
    if (h->surveys) return read_rows(h, table, 0, rows, worker, error);
    u64 *words = h->words + worker * h->table_words;
    memset(words, 0, (size_t)table->form.copy_step * sizeof *words);
    CLR_TRY(read_rows(h, table, 0, rows, worker, error));
    if (h->run->problem.request->sink)
        return clr_sink_cells(&h->run->problem, table, words, 0, table->form.cells, error);
    finish_job j;
    clr_make_finish_job(&h->run->problem, table, &j);
    j.span = table->form.cells;
    finish_share(h->run, &j, words, 0, worker);
    return CLR_OK;
}

static clr_status columns_task(void *context, i64 share, int worker, clr_error *error) {
    const host_run *h = context;
    const clr_grouped_problem *problem = &h->run->problem;
    clr_table table = {.first_column = share * h->plan.columns};
    const i64 end = lesser(table.first_column + h->plan.columns, problem->columns.items);
    while (clr_next_table(problem, &h->target, &h->plan, end, &table))
        CLR_TRY(fill_alone(h, &table, worker, error));
    return CLR_OK;
}

static clr_status rows_task(void *context, i64 share, int worker, clr_error *error) {
    const host_run *h = context;
    const i64 row = h->first_row + share * h->share_rows;
    return read_rows(h, &h->table, row, lesser(row + h->share_rows, h->end_row), worker, error);
}

static clr_status upkeep_task(void *context, i64 share, int worker, clr_error *error) {
    (void)worker, (void)error;
    const host_run *h = context;
    clr_do_upkeep(&h->upkeep, h->words, NULL, share);
    return CLR_OK;
}

static clr_status deposit_task(void *context, i64 copy, int worker, clr_error *error) {
    (void)worker, (void)error;
    const host_run *h = context;
    clr_best_vectors()->deposit_split_sums(&h->run->workers[copy].split, &h->table.form,
                                           h->words + copy * h->table_words);
    return CLR_OK;
}

static clr_status finish_task(void *context, i64 share, int worker, clr_error *error) {
    const host_run *h = context;
    if (h->run->problem.request->sink)
        return clr_sink_cells(&h->run->problem, &h->table, h->words, share, h->finish.span, error);
    finish_share(h->run, &h->finish, h->words, share, worker);
    return CLR_OK;
}

static clr_status share_out(host_run *h, clr_task *task, i64 shares, int threads) {
    CLR_TRY(clr_share(&h->run->runner, task, h, shares, threads));
    return clr_poll(&h->run->progress, h->run->runner.error);
}

static clr_status share_upkeep(host_run *h, int upkeep, i64 items, i64 span) {
    h->upkeep =
        (upkeep_job){.table = h->table.form, .items = items, .span = span, .upkeep = upkeep};
    return share_out(h, upkeep_task, divide_up(items, span), h->plan.threads);
}

static clr_status share_rows(host_run *h, i64 first, i64 end, int threads) {
    const i64 most = clr_pretence.share_items > 0 ? clr_pretence.share_items : GROUPED_SHARE_ITEMS;
    const i64 even = divide_up(end - first, threads > 1 ? 4 * threads : 1);
    h->first_row = first;
    h->end_row = end;
    h->share_rows = greater(lesser(most / greater(h->table.columns.items, 1), even), 1);
    return share_out(h, rows_task, divide_up(end - first, h->share_rows), threads);
}

static clr_status fill_together(host_run *h) {
    const i64 rows = h->run->problem.rows.items, cells = h->table.form.cells;
    h->table_words = h->table.form.copy_step;
    CLR_TRY(share_upkeep(h, UPKEEP_CLEAR, h->table_words * h->plan.copies, HUGE_PAGE_BYTES / 8));
    const i64 most_rows = h->run->tries_balls ? rows : CARRY_ROWS;
    for (i64 row = 0; row < rows; row += most_rows) {
        if (row > 0) CLR_TRY(share_upkeep(h, UPKEEP_CARRY, cells, GROUPED_THREAD_CELLS));
        CLR_TRY(share_rows(h, row, lesser(row + most_rows, rows), h->plan.copies));
        if (h->run->workers->split.words)
            CLR_TRY(share_out(h, deposit_task, h->plan.copies, h->plan.copies));
    }
    clr_make_finish_job(&h->run->problem, &h->table, &h->finish);
    h->finish.span = GROUPED_THREAD_CELLS;
    return share_out(h, finish_task, divide_up(cells, h->finish.span), h->plan.threads);
}

static clr_status go_through_tables(host_run *h) {
    const clr_grouped_problem *problem = &h->run->problem;
    const i64 columns = problem->columns.items;
    if (h->plan.table_each)
        return share_out(h, columns_task, divide_up(columns, h->plan.columns), h->plan.threads);
    while (clr_next_table(problem, &h->target, &h->plan, columns, &h->table))
        CLR_TRY(h->surveys ? share_rows(h, 0, problem->rows.items, h->plan.threads)
                           : fill_together(h));
    return CLR_OK;
}

/* A large table is reached at random, which small pages make several times slower. */
static u64 *allocate_words(i64 words) {
    const i64 unit = words * 8 < HUGE_PAGE_BYTES ? 64 : HUGE_PAGE_BYTES;
    const size_t bytes = (size_t)(divide_up(words * 8, unit) * unit);
    u64 *start = aligned_alloc((size_t)unit, bytes);
    if (start && unit == HUGE_PAGE_BYTES) (void)madvise(start, bytes, MADV_HUGEPAGE);
    return start;
}

static clr_status make_split_sums(const host_run *h) {
    const i64 bytes = h->plan.groups * 2 * (i64)sizeof(u64);
    for (clr_grouped_worker *own = h->run->workers; own < h->run->workers + h->plan.copies; own++) {
        CLR_TRY(clr_grow(&own->states, bytes, h->run->runner.error));
        own->split.words = memset(own->states.start, 0, (size_t)bytes);
    }
    return CLR_OK;
}

static clr_status use_tables(clr_grouped_run *run, bool surveys) {
    host_run h = {
        run, {.on_host = true, .threads = run->runner.target.threads}, .surveys = surveys};
    clr_plan_tables(&run->problem, &h.target, surveys, &h.plan);
    if (surveys) return go_through_tables(&h);
    stpcpy(run->report.kernel, "host_grouped");
    run->report.vector_width = 1;
    if (h.plan.splits_sums && clr_best_vectors()) CLR_TRY(make_split_sums(&h));
    h.table_words = clr_copy_words(h.plan.groups * h.plan.columns, &run->problem.form);
    const i64 words = h.table_words * (h.plan.table_each ? h.plan.threads : h.plan.copies);
    if (!(h.words = allocate_words(words)))
        return clr_fail(run->runner.error, CLR_NO_MEMORY,
                        "cannot allocate %lld bytes for the groups", (long long)words * 8);
    const clr_status status = go_through_tables(&h);
    free(h.words);
    return status;
}

clr_status clr_group_on_host(clr_grouped_run *run, extent *found) {
    const int threads = run->runner.target.threads;
    run->workers = calloc((size_t)threads, sizeof *run->workers);
    if (!run->workers) return clr_no_memory(run->runner.error);
    const clr_grouped_vectors *vectors = clr_best_vectors();
    const clr_status status =
        run->strips.columns ? clr_reduce_in_strips(run) : use_tables(run, found != NULL);
    for (clr_grouped_worker *own = run->workers; own < run->workers + threads; own++) {
        for (int k = 0; found && k < OPERANDS; k++) merge_extents(&found[k], own->found[k]);
        if (vectors && own->taken) run->report.vector_width = vectors->lanes;
        if (own->taken & CLR_TOOK_SHORT_CUT) {
            run->report.exact = false;
            run->report.notes |= 1U << NOTE_SHORT_CUT;
        }
        run->report.redone += own->redone;
        clr_release(&own->scratch);
        clr_release(&own->states);
    }
    free(run->workers);
    return status;
}

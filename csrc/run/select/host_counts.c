/* The searches of kernels/select/search.h on the host. They take whatever the quicker ways cannot.
 */
#include <stdlib.h>
#include <string.h>

#include "run/select/host.h"

enum { HOST_DIGIT_BITS = 16 };

typedef struct {
    clr_host_selection *host;
    const clr_selection *s;
    const clr_reading *reading;
    clr_range columns, groups, rows;
    i64 tile_columns, tile_rows, down; /* the last: the tiles along the rows */
    i64 readings;                      /* that make the whole of these slices' progress */
    i64 *counts[CLR_MOST_THREADS];     /* each thread's */
} counting;

/* Keys of one column, `step` apart, with any labels of their rows. */
typedef struct {
    const void *keys;
    const u8 *keeps;
    const i64 *labels;
    i64 first, step, count;
    const i64 *searches;
    i64 *counts;
} key_run;

INLINE void count_run(const counting *c, const key_run *run, int key_bytes) {
    const clr_reading reading = *c->reading;
    const clr_range groups = c->groups;
    const i64 count = c->s->wanted.count;
    const bool has_nan = TYPE_HAS_NAN(c->s->wanted.type), has_marks = c->s->has_marks;
    const u64 absent = ~(u64)0 << (64 - 8 * key_bytes);
    for (i64 row = 0, at = run->first; row < run->count; row++, at += run->step) {
        const u64 group = run->labels ? (u64)run->labels[row] - (u64)groups.first : 0;
        const u64 key =
            unsigned_key(key_bytes == 8 ? ((const i64 *)run->keys)[at]
                                        : (i64)((u64)((const u32 *)run->keys)[at] << 32));
        if (group >= (u64)groups.count ||
            (run->keeps ? !run->keeps[at] : has_marks && key == absent))
            continue;
        const target *targets = TARGETS_OF(run->searches + group * reading.search_words);
        const i64 bin =
            has_nan && key == 0 ? COUNT_OF_NANS : bin_of(key, targets, count, reading.digit);
        if (bin >= 0) run->counts[group * reading.count_words + bin]++;
    }
}

static clr_status count_tile(void *context, i64 share, int worker, clr_error *error) {
    const counting *c = context;
    const clr_selection *s = c->s;
    clr_selector *own = &c->host->selectors[worker];
    const clr_range columns = clr_range_from(c->columns.first + share / c->down * c->tile_columns,
                                             c->tile_columns, clr_end_of(c->columns));
    const clr_range rows = clr_range_from(c->rows.first + share % c->down * c->tile_rows,
                                          c->tile_rows, clr_end_of(c->rows));
    unsigned flags = 0;
    CLR_TRY(clr_load_keys(c->host, s, own, columns, rows, false, &flags, error));
    key_run run = {own->keys.start, clr_has_array(s, CLR_MASK) ? own->keeps.start : NULL,
                   .step = s->columns_are_inner ? columns.count : 1, .count = rows.count};
    if (clr_has_array(s, CLR_ROW_LABELS) || c->groups.count > 1)
        CLR_TRY(clr_load_labels(s, own, rows, &run.labels, error));
    for (i64 k = 0; k < columns.count; k++) {
        const i64 slice = (columns.first - c->columns.first + k) * c->groups.count;
        run.first = s->columns_are_inner ? k : k * rows.count;
        run.searches = c->reading->searches + slice * c->reading->search_words;
        run.counts = c->counts[worker] + slice * c->reading->count_words;
        if (c->host->key_bytes == 8)
            count_run(c, &run, 8);
        else
            count_run(c, &run, 4);
    }
    clr_advance(c->host->runner->progress, columns.count * rows.count / c->readings);
    return CLR_OK;
}

static clr_range rows_of_groups(const clr_selection *s, clr_range groups) {
    if (clr_has_array(s, CLR_ROW_LABELS)) return (clr_range){0, s->rows.items};
    const i64 first = clr_first_row(s, groups.first);
    return (clr_range){first, greater(clr_first_row(s, clr_end_of(groups)) - first, 0)};
}

static clr_status count_on_threads(counting *c) {
    clr_host_selection *host = c->host;
    const i64 items = c->columns.count * c->rows.count;
    const i64 words = c->reading->slices * c->reading->count_words,
              bytes = words * (i64)sizeof(i64);
    /* Each further thread needs counts of its own. */
    const i64 affordable = 1 + lesser(SELECT_COUNTS_BYTES / 2 / bytes, items / words);
    const int threads = (int)lesser(clr_threads_for(host, items), affordable);
    c->counts[0] = c->reading->counts;
    for (int k = 1; k < threads; k++) {
        CLR_TRY(clr_grow(&host->selectors[k].own, bytes, host->runner->error));
        c->counts[k] = memset(host->selectors[k].own.start, 0, (size_t)bytes);
    }
    const i64 shares = c->down * divide_up(c->columns.count, c->tile_columns);
    CLR_TRY(clr_share(host->runner, count_tile, c, shares, threads));
    for (int k = 1; k < threads; k++)
        for (i64 word = 0; word < words; word++) c->counts[0][word] += c->counts[k][word];
    return CLR_OK;
}

clr_status clr_count_on_host(clr_host_selection *host, const clr_selection *s, clr_range columns,
                             clr_range groups, const clr_reading *reading, i64 readings) {
    counting c = {
        host, s, reading, columns, groups, rows_of_groups(s, groups), .readings = readings};
    stpcpy(host->runner->report->kernel, "host_select_counts");
    if (c.rows.count == 0) return CLR_OK;
    c.tile_columns =
        lesser(clr_tile_columns(host, s, lesser(c.rows.count, host->tile_items)), columns.count);
    c.tile_rows = greater(4 * host->tile_items / c.tile_columns, 1);
    c.down = divide_up(c.rows.count, c.tile_rows);
    return count_on_threads(&c);
}

static clr_rounds plan_rounds(const clr_selection *s, i64 columns, clr_range groups) {
    return clr_plan_rounds(&s->wanted, columns, groups.count,
                           rows_of_groups(s, groups).count / groups.count / 4, HOST_DIGIT_BITS,
                           SELECT_COUNTS_BYTES);
}

static i64 readings_of_round(const clr_selection *s, int bits) {
    return divide_up(8 * TYPE_BYTES(s->wanted.type), bits);
}

i64 clr_readings_of_counts(const clr_selection *s, i64 groups) {
    const clr_rounds rounds = plan_rounds(s, 1, (clr_range){0, groups});
    return readings_of_round(s, rounds.bits) * divide_up(groups, rounds.groups);
}

/* `memory` has room for the searches of a round, and their counts. */
static clr_status search_round(clr_host_selection *host, const clr_selection *s, clr_range columns,
                               clr_range groups, int bits, i64 *memory) {
    const ranking *wanted = &s->wanted;
    clr_error *error = host->runner->error;
    clr_reading reading = {.slices = columns.count * groups.count,
                           .searches = memory,
                           .search_words = search_words(wanted->count)};
    reading.counts = memory + reading.slices * reading.search_words;
    while ((reading.digit = clr_next_digit(reading.digit, bits, wanted->type)).bits) {
        reading.count_words = count_words(wanted->count, reading.digit);
        memset(reading.counts, 0, (size_t)(reading.slices * reading.count_words) * sizeof(i64));
        CLR_TRY(clr_count_on_host(host, s, columns, groups, &reading, readings_of_round(s, bits)));
        CLR_TRY(clr_narrow(&reading, wanted, s->fractions, error));
        CLR_TRY(clr_poll(host->runner->progress, error));
    }
    for (i64 slice = 0; slice < reading.slices; slice++) {
        const i64 *search = reading.searches + slice * reading.search_words;
        const i64 offset = clr_result_offset(s, columns.first + slice / groups.count,
                                             groups.first + slice % groups.count);
        clr_finish_search(search, wanted, s->fractions, clr_host_address(offset), s->q_step_bytes);
        host->selectors->answers.met_empty |= is_empty(search, wanted);
    }
    return CLR_OK;
}

clr_status clr_select_by_counts(clr_host_selection *host, const clr_selection *s, clr_range columns,
                                clr_range groups) {
    const clr_rounds rounds = plan_rounds(s, columns.count, groups);
    const i64 count = s->wanted.count;
    const i64 words = search_words(count) + count_words(count, (key_digit){1, rounds.bits});
    i64 *memory = calloc((size_t)(rounds.columns * rounds.groups * words), sizeof(i64));
    clr_status status = memory ? CLR_OK : clr_no_memory(host->runner->error);
    for (i64 column = columns.first; column < clr_end_of(columns); column += rounds.columns)
        for (i64 group = groups.first; group < clr_end_of(groups) && status == CLR_OK;
             group += rounds.groups)
            status = search_round(
                host, s, clr_range_from(column, rounds.columns, clr_end_of(columns)),
                clr_range_from(group, rounds.groups, clr_end_of(groups)), rounds.bits, memory);
    free(memory);
    return status;
}

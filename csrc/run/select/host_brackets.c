/* Long slices, by kernels/select/cpu/brackets.h. They go in blocks: some columns of one group. Each
 * thread takes blocks of its own if there are many, and else all read one together. */
#include <math.h>
#include <stdlib.h>

#include "run/select/host.h"

/* The most elements of a share. */
enum { SHARE_ITEMS = 1 << 22 };

typedef struct {
    clr_host_selection *host;
    const clr_selection *s;
    i64 *groups, group_count; /* that are long */
    i64 width, across;        /* the columns of a block, and the blocks of a group */
    bool *missed;             /* for each of those groups and each column */
} long_groups;

typedef struct {
    const long_groups *all;
    i64 number; /* of its group among the long ones */
    clr_range columns, rows;
    i64 sample, share_rows;
    long_slice *slices;
} block;

static clr_range rows_of(const clr_selection *s, i64 group) {
    const i64 first = clr_first_row(s, group);
    return (clr_range){first, greater(clr_first_row(s, group + 1) - first, 1)};
}

/* With that many, sampling costs about as much as selecting from the brackets. */
static i64 sample_size(const clr_host_selection *host, i64 rows) {
    const double root = cbrt((double)rows * (double)host->selection->wanted.count);
    return lesser(lesser((i64)(root * root / 3), rows / 8) + 1, host->largest_tile_items);
}

static i64 room_of_slice(const long_groups *all, i64 rows) {
    const i64 sample = sample_size(all->host, rows);
    const i64 widest = (i64)(BRACKET_DEVIATIONS * sqrt((double)sample)) + 17;
    return lesser(room_for_bracket(widest, sample, rows) * all->s->wanted.count, rows + rows / 16);
}

static i64 bytes_of_slice(const long_groups *all, i64 rows) {
    const i64 kept_bytes = 2 * room_of_slice(all, rows) * all->host->key_bytes + KEYS_PADDING_BYTES;
    return (i64)sizeof(long_slice) + all->s->wanted.count * (i64)sizeof(bracket) + kept_bytes;
}

static i64 budget_of(const clr_selection *s) {
    return clr_select_room(s->are_keys
                               ? SELECT_KEPT_BYTES
                               : SELECT_KEPT_BYTES + SELECT_SIZES_BYTES + SELECT_SORTED_BYTES);
}

static clr_status begin_block(const long_groups *all, i64 index, clr_selector *own, block *b,
                              clr_error *error) {
    const i64 number = index / all->across, count = all->s->wanted.count;
    *b =
        (block){all, number,
                clr_range_from(index % all->across * all->width, all->width, all->s->columns.items),
                .rows = rows_of(all->s, all->groups[number])};
    b->sample = sample_size(all->host, b->rows.count);
    b->share_rows = b->rows.count;
    const i64 bytes = bytes_of_slice(all, b->rows.count), room = room_of_slice(all, b->rows.count);
    CLR_TRY(clr_grow(&own->own, b->columns.count * bytes, error));
    b->slices = own->own.start;
    u8 *next = (u8 *)(b->slices + b->columns.count);
    for (i64 k = 0; k < b->columns.count; k++, next += bytes - (i64)sizeof(long_slice))
        b->slices[k] =
            (long_slice){(bracket *)next, 0, (bracket *)next + count, room, .rows = b->rows.count};
    return CLR_OK;
}

static clr_status bracket_column(void *context, i64 column, int worker, clr_error *error) {
    const block *b = context;
    clr_host_selection *host = b->all->host;
    clr_selector *own = &host->selectors[worker];
    unsigned flags = 0;
    CLR_TRY(clr_load_sample(host, b->all->s, own, b->columns.first + column, b->rows, b->sample,
                            &flags, error));
    host->loops->choose_brackets(&b->slices[column], own->keys.start, own->spare.start, b->sample,
                                 flags & KEYS_HAVE_MARKS, &own->answers);
    return CLR_OK;
}

static clr_status sift_rows(void *context, i64 share, int worker, clr_error *error) {
    const block *b = context;
    const clr_selection *s = b->all->s;
    clr_host_selection *host = b->all->host;
    clr_selector *own = &host->selectors[worker];
    const clr_range all =
        clr_range_from(b->rows.first + share * b->share_rows, b->share_rows, clr_end_of(b->rows));
    const i64 width = b->columns.count;
    const i64 step = greater(host->tile_items * (width > 1 ? 4 : 1) / (width > 1 ? width : 4), 1);
    for (i64 row = all.first; row < clr_end_of(all) && !clr_has_clash(host); row += step) {
        const clr_range rows = clr_range_from(row, step, clr_end_of(all));
        unsigned flags = 0;
        CLR_TRY(clr_load_keys(host, s, own, b->columns, rows, s->wanted.skip_nan, &flags, error));
        u8 *keys = own->keys.start, *spare = own->spare.start;
        const i64 pitch = padded_pitch(rows.count, host->key_bytes);
        if (width > 1) {
            host->loops->transpose(spare, pitch, keys, rows.count, width);
            keys = spare, spare = own->keys.start;
        }
        for (i64 k = 0; k < width; k++)
            host->loops->sift(&b->slices[k], keys + k * pitch * host->key_bytes, spare, rows.count,
                              flags & KEYS_HAVE_MARKS, &s->wanted);
    }
    clr_advance(host->runner->progress, all.count * width);
    return CLR_OK;
}

static clr_status finish_column(void *context, i64 column, int worker, clr_error *error) {
    (void)error;
    const block *b = context;
    const long_groups *all = b->all;
    const i64 among_all = b->columns.first + column;
    u8 *result = clr_host_address(clr_result_offset(all->s, among_all, all->groups[b->number]));
    all->missed[b->number * all->s->columns.items + among_all] =
        clr_has_clash(all->host) ||
        !all->host->loops->select_in_brackets(&b->slices[column], result,
                                              &all->host->selectors[worker].answers);
    return CLR_OK;
}

static clr_status do_block_alone(void *context, i64 index, int worker, clr_error *error) {
    const long_groups *all = context;
    block b;
    CLR_TRY(begin_block(all, index, &all->host->selectors[worker], &b, error));
    for (i64 k = 0; k < b.columns.count; k++) CLR_TRY(bracket_column(&b, k, worker, error));
    CLR_TRY(sift_rows(&b, 0, worker, error));
    for (i64 k = 0; k < b.columns.count; k++) CLR_TRY(finish_column(&b, k, worker, error));
    return CLR_OK;
}

static clr_status do_block_together(const long_groups *all, i64 index) {
    clr_runner *runner = all->host->runner;
    block b;
    CLR_TRY(begin_block(all, index, all->host->selectors, &b, runner->error));
    const i64 width = b.columns.count;
    const int threads = clr_threads_for(all->host, width * b.rows.count);
    b.share_rows = lesser(divide_up(b.rows.count, 8 * threads), divide_up(SHARE_ITEMS, width));
    CLR_TRY(clr_share(runner, bracket_column, &b, width, threads));
    CLR_TRY(clr_share(runner, sift_rows, &b, divide_up(b.rows.count, b.share_rows), threads));
    return clr_share(runner, finish_column, &b, width, threads);
}

static bool fits_budget(const long_groups *all, i64 rows) {
    return bytes_of_slice(all, rows) <= budget_of(all->s);
}

/* Lists the long groups. Those whose brackets would not fit are counted at once. */
static clr_status list_groups(long_groups *all, i64 most, i64 *longest) {
    const clr_selection *s = all->s;
    for (i64 group = 0; group < s->groups && all->group_count < most; group++) {
        const i64 rows = rows_of(s, group).count;
        if (rows <= all->host->longest_whole) continue;
        if (fits_budget(all, rows)) {
            all->groups[all->group_count++] = group;
            *longest = greater(*longest, rows);
        } else {
            CLR_TRY(clr_select_by_counts(all->host, s, (clr_range){0, s->columns.items},
                                         (clr_range){group, 1}));
        }
    }
    return CLR_OK;
}

static clr_status select_in_all(long_groups *all, i64 most_groups) {
    clr_host_selection *host = all->host;
    const clr_selection *s = all->s;
    const i64 columns = s->columns.items;
    i64 longest = 0;
    CLR_TRY(list_groups(all, most_groups, &longest));
    if (all->group_count == 0) return CLR_OK;
    const i64 fitting = budget_of(s) / bytes_of_slice(all, longest);
    const i64 abreast = s->columns_are_inner ? SELECT_RUN_BYTES / 2 / host->key_bytes : 1;
    all->width = lesser(lesser(abreast, columns), fitting);
    all->across = divide_up(columns, all->width);

    const i64 blocks = all->group_count * all->across;
    const bool go_alone = blocks >= 2 * host->threads && all->width * longest <= SHARE_ITEMS &&
                          all->width * host->threads <= fitting;
    if (go_alone) CLR_TRY(clr_share(host->runner, do_block_alone, all, blocks, host->threads));
    for (i64 index = 0; !go_alone && index < blocks; index++) {
        CLR_TRY(do_block_together(all, index));
        CLR_TRY(clr_poll(host->runner->progress, host->runner->error));
    }
    host->runner->report->notes |= 1U << NOTE_SHORT_CUT;

    for (int k = 0; k < host->threads; k++) clr_release(&host->selectors[k].own);
    for (i64 k = 0; k < all->group_count * columns && !clr_has_clash(host); k++)
        if (all->missed[k])
            CLR_TRY(clr_select_by_counts(host, s, (clr_range){k % columns, 1},
                                         (clr_range){all->groups[k / columns], 1}));
    return CLR_OK;
}

clr_status clr_select_in_brackets(clr_host_selection *host, const clr_selection *s) {
    const i64 most_groups = lesser(s->rows.items / (host->longest_whole + 1), s->groups);
    if (most_groups == 0 || clr_has_clash(host)) return CLR_OK;
    long_groups all = {host, s, .groups = malloc((size_t)most_groups * sizeof(i64)),
                       .missed = calloc((size_t)most_groups, (size_t)s->columns.items)};
    const clr_status status = all.groups && all.missed ? select_in_all(&all, most_groups)
                                                       : clr_no_memory(host->runner->error);
    free(all.groups);
    free(all.missed);
    return status;
}

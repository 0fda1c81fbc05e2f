/* Slices by labels. The keys of a cohort of groups are put in the order of those, and are then a
 * selection by offsets.
 *
 * Each thread has a stripe of the rows, and for each group a cursor of its own. Rows go in blocks.
 */
#include <stdlib.h>
#include <string.h>

#include "run/select/host.h"

/* The blocks that a thread takes before Ctrl-C is looked for. */
enum { LEG_BLOCKS = 256 };

/* The keys of several columns are sorted in batches that a shared cache holds. */
enum { CACHED_BYTES = 8 << 20 };

/* A pass that leaves out most rows costs about this share of a reading that counts. */
enum { PASSES_PER_READING = 3 };

enum { APART_WORDS = 32 };

typedef struct {
    i64 least, greatest;
} label_bounds;

typedef struct {
    clr_host_selection *host;
    const clr_selection *s;
    i64 stripes, block_rows, blocks, leg;
    label_bounds *bounds; /* of each block, by which those of sorted labels are passed over */

    clr_range window; /* the groups whose sizes are known */
    i64 *cursors;     /* for each stripe and each of those: first its size */
    i64 pitch;        /* of the stripes there, which share no cache line */
    i64 *edges;

    clr_range cohort, columns;
    void *keys;
    _Atomic bool has_marks;
    clr_selection sorted;
    i64 strides_bytes[1];
} sorting;

typedef clr_status block_step(sorting *, clr_selector *, i64 block, i64 *cursors, clr_error *);

typedef struct {
    sorting *sort;
    block_step *step;
} pass;

static clr_status do_leg(void *context, i64 stripe, int worker, clr_error *error) {
    const pass *p = context;
    sorting *t = p->sort;
    const i64 first = t->blocks * stripe / t->stripes + t->leg * LEG_BLOCKS;
    const i64 end = lesser(first + LEG_BLOCKS, t->blocks * (stripe + 1) / t->stripes);
    for (i64 block = first; block < end; block++)
        CLR_TRY(
            p->step(t, &t->host->selectors[worker], block, t->cursors + stripe * t->pitch, error));
    return CLR_OK;
}

static clr_status for_each_block(sorting *t, block_step *step) {
    clr_runner *runner = t->host->runner;
    pass p = {t, step};
    for (t->leg = 0; t->leg * LEG_BLOCKS * t->stripes < t->blocks; t->leg++) {
        CLR_TRY(clr_share(runner, do_leg, &p, t->stripes, (int)t->stripes));
        CLR_TRY(clr_poll(runner->progress, runner->error));
    }
    return CLR_OK;
}

static clr_range rows_of(const sorting *t, i64 block) {
    return clr_range_from(block * t->block_rows, t->block_rows, t->s->rows.items);
}

static bool may_have(const sorting *t, i64 block, clr_range groups) {
    return t->bounds[block].least < clr_end_of(groups) && t->bounds[block].greatest >= groups.first;
}

static clr_status count_sizes(sorting *t, clr_selector *own, i64 block, i64 *sizes,
                              clr_error *error) {
    const clr_range rows = rows_of(t, block), window = t->window;
    if (window.first > 0 && !may_have(t, block, window)) return CLR_OK;
    const i64 *labels = NULL;
    CLR_TRY(clr_load_labels(t->s, own, rows, &labels, error));
    label_bounds bounds = {INT64_MAX, -1};
    for (i64 k = 0; k < rows.count; k++) {
        const u64 group = (u64)labels[k] - (u64)window.first;
        if (group < (u64)window.count) sizes[group]++;
        bounds.least = (u64)labels[k] < (u64)bounds.least ? labels[k] : bounds.least;
        bounds.greatest = greater(bounds.greatest, labels[k]);
    }
    t->bounds[block] = bounds;
    return CLR_OK;
}

/* Each row has `bytes` of keys. Labels that are changed meanwhile cannot lead beyond the room. */
INLINE void scatter_rows(const sorting *t, const u8 *keys, const i64 *labels, i64 rows,
                         i64 *cursors, size_t bytes) {
    const clr_range cohort = t->cohort;
    const i64 room = t->edges[cohort.count];
    u8 *sorted = t->keys;
    cursors += cohort.first - t->window.first;
    for (i64 k = 0; k < rows; k++) {
        const u64 group = (u64)labels[k] - (u64)cohort.first;
        if (group >= (u64)cohort.count) continue;
        const i64 place = cursors[group]++;
        if (place < room) memcpy(sorted + place * bytes, keys + k * bytes, bytes);
    }
}

static clr_status scatter(sorting *t, clr_selector *own, i64 block, i64 *cursors,
                          clr_error *error) {
    if (!may_have(t, block, t->cohort)) return CLR_OK;
    const clr_range all = rows_of(t, block);
    const i64 step = greater(t->host->tile_items / t->columns.count, 1);
    const size_t bytes = (size_t)(t->columns.count * t->host->key_bytes);
    for (i64 row = all.first; row < clr_end_of(all); row += step) {
        const clr_range rows = clr_range_from(row, step, clr_end_of(all));
        const i64 *labels = NULL;
        unsigned flags = 0;
        CLR_TRY(clr_load_labels(t->s, own, rows, &labels, error));
        CLR_TRY(clr_load_keys(t->host, t->s, own, t->columns, rows, t->s->wanted.skip_nan, &flags,
                              error));
        if (flags & KEYS_HAVE_MARKS && !t->has_marks) t->has_marks = true;
        if (bytes == 4)
            scatter_rows(t, own->keys.start, labels, rows.count, cursors, 4);
        else if (bytes == 8)
            scatter_rows(t, own->keys.start, labels, rows.count, cursors, 8);
        else
            scatter_rows(t, own->keys.start, labels, rows.count, cursors, bytes);
    }
    return CLR_OK;
}

static i64 *cursor_of(const sorting *t, i64 stripe, i64 group) {
    return t->cursors + stripe * t->pitch + (group - t->window.first);
}

static i64 size_of(const sorting *t, i64 group) {
    i64 size = 0;
    for (i64 stripe = 0; stripe < t->stripes; stripe++) size += *cursor_of(t, stripe, group);
    return size;
}

/* Turns the cohort's sizes into where each stripe's rows of each group end. */
static void find_edges(sorting *t) {
    i64 end = t->edges[0] = 0;
    for (i64 k = 0; k < t->cohort.count; t->edges[++k] = end) {
        for (i64 stripe = 0; stripe < t->stripes; stripe++) {
            i64 *cursor = cursor_of(t, stripe, t->cohort.first + k);
            end = *cursor += end;
        }
    }
}

/* From those ends to the starts. Scattering takes them to the ends again. */
static void rewind_cursors(sorting *t) {
    for (i64 stripe = t->stripes - 1; stripe >= 0; stripe--)
        memcpy(cursor_of(t, stripe, t->cohort.first),
               stripe ? cursor_of(t, stripe - 1, t->cohort.first) : t->edges,
               (size_t)t->cohort.count * sizeof(i64));
}

static void describe_sorted(sorting *t) {
    clr_selection *sorted = &t->sorted;
    const i64 bytes = t->host->key_bytes, width = t->columns.count;
    *sorted = *t->s;
    memset(sorted->arrays, 0, sizeof sorted->arrays);
    sorted->arrays[CLR_X] = (clr_array){{NULL, (i64)(uintptr_t)t->keys},
                                        t->strides_bytes,
                                        .dtype.type = bytes == 8 ? TYPE_I64 : TYPE_I32};
    sorted->offsets =
        (clr_array){{NULL, (i64)(uintptr_t)t->edges}, .strides_bytes = t->strides_bytes};
    sorted->groups = t->cohort.count;
    sorted->columns.count = sorted->rows.count = 0;
    clr_append_dimension(&sorted->columns, &(clr_dimension){width, {bytes}});
    clr_append_dimension(&sorted->rows,
                         &(clr_dimension){t->edges[t->cohort.count], {width * bytes}});
    sorted->columns_are_inner = width > 1;
    sorted->are_keys = true;
    sorted->has_marks = t->has_marks;
    sorted->results.offset_bytes = clr_result_offset(t->s, t->columns.first, t->cohort.first);
}

static clr_status select_in_cohort(sorting *t) {
    clr_host_selection *host = t->host;
    const clr_selection *s = t->s;
    find_edges(t);
    const i64 column_bytes = greater(t->edges[t->cohort.count], 1) * host->key_bytes;
    i64 width = 1;
    if (s->columns_are_inner) {
        width = greater(CACHED_BYTES / column_bytes, 64 / host->key_bytes);
        width = lesser(width, clr_select_room(SELECT_SORTED_BYTES) / column_bytes);
        width = greater(lesser(lesser(width, host->tile_items), s->columns.items), 1);
    }
    free(t->keys);
    if (!(t->keys = clr_allocate(width * column_bytes))) return clr_no_memory(host->runner->error);
    for (i64 column = 0; column < s->columns.items && !clr_has_clash(host); column += width) {
        t->columns = clr_range_from(column, width, s->columns.items);
        t->has_marks = false;
        rewind_cursors(t);
        CLR_TRY(for_each_block(t, scatter));
        describe_sorted(t);
        CLR_TRY(clr_select_in_runs(host, &t->sorted));
    }
    return CLR_OK;
}

/* Cuts the window into cohorts whose keys fit. Groups that are too large by themselves make cohorts
 * too, which are counted. */
static clr_status select_in_window(sorting *t) {
    const i64 room = clr_select_room(SELECT_SORTED_BYTES) / t->host->key_bytes;
    const i64 end = clr_end_of(t->window);
    for (i64 group = t->window.first; group < end && !clr_has_clash(t->host);) {
        const bool is_large = size_of(t, group) > room;
        t->cohort.first = group;
        for (i64 rows = 0; group < end; group++) {
            const i64 size = size_of(t, group);
            if (is_large ? size <= room : (rows += size) > room) break;
        }
        t->cohort.count = group - t->cohort.first;
        CLR_TRY(is_large ? clr_select_by_counts(t->host, t->s, (clr_range){0, t->s->columns.items},
                                                t->cohort)
                         : select_in_cohort(t));
    }
    return CLR_OK;
}

/* Each cohort reads the blocks that may have its groups. With very many rows in mixed order, the
 * few readings of a search are less. */
static bool are_cohorts_too_many(const sorting *t) {
    const double room = (double)clr_select_room(SELECT_SORTED_BYTES) / (double)t->host->key_bytes;
    double share = 0;
    for (i64 block = 0; block < t->blocks; block++) {
        const label_bounds bounds = t->bounds[block];
        share += (double)greater(lesser(bounds.greatest, t->s->groups - 1) - bounds.least, 0);
    }
    share /= (double)greater(t->blocks, 1) * (double)t->s->groups;
    return share * (double)t->s->rows.items / room >
           (double)(PASSES_PER_READING * clr_readings_of_counts(t->s, t->s->groups));
}

static clr_status select_in_windows(sorting *t, i64 window_groups) {
    const clr_selection *s = t->s;
    for (i64 group = 0; group < s->groups; group += window_groups) {
        t->window = clr_range_from(group, window_groups, s->groups);
        memset(t->cursors, 0, (size_t)(t->stripes * t->pitch) * sizeof(i64));
        CLR_TRY(for_each_block(t, count_sizes));
        if (group == 0 && are_cohorts_too_many(t))
            return clr_select_by_counts(t->host, s, (clr_range){0, s->columns.items},
                                        (clr_range){0, s->groups});
        CLR_TRY(select_in_window(t));
    }
    return CLR_OK;
}

clr_status clr_select_by_labels(clr_host_selection *host, const clr_selection *s) {
    sorting *t = calloc(1, sizeof *t);
    if (!t) return clr_no_memory(host->runner->error);
    const i64 rows = s->rows.items, words = clr_select_room(SELECT_SIZES_BYTES) / (i64)sizeof(i64);
    const i64 abreast = s->columns_are_inner ? lesser(s->columns.items, host->tile_items) : 1;
    t->host = host;
    t->s = s;
    t->stripes = lesser(clr_threads_for(host, rows * abreast), greater(words / s->groups - 1, 2));
    t->block_rows = greater(lesser(host->tile_items, divide_up(rows, 4 * t->stripes)), 1);
    t->blocks = divide_up(rows, t->block_rows);
    const i64 window_groups = lesser(s->groups, greater(words / (t->stripes + 1), 1));
    t->bounds = calloc((size_t)t->blocks + 1, sizeof *t->bounds);
    t->pitch = window_groups + APART_WORDS;
    t->cursors = malloc((size_t)(t->stripes * t->pitch) * sizeof(i64));
    t->edges = malloc((size_t)(window_groups + 1) * sizeof(i64));
    const clr_status status = t->bounds && t->cursors && t->edges
                                  ? select_in_windows(t, window_groups)
                                  : clr_no_memory(host->runner->error);
    free(t->bounds), free(t->cursors), free(t->edges), free(t->keys), free(t);
    return status;
}

/* Selection on the host's threads: what its files share. */
#ifndef CLR_RUN_SELECT_HOST_H
#define CLR_RUN_SELECT_HOST_H

#include "kernels/select/cpu/loops.h"
#include "run/select/select.h"

/* One thread's memory. */
typedef struct {
    _Alignas(64) answers answers;
    clr_pages keys, spare, keeps, labels, positions;
    void *lanes;
    clr_pages own; /* for the way in hand: brackets, or counts */
} clr_selector;

typedef struct {
    clr_runner *runner;
    const clr_selection *selection;
    const clr_reading *reading;
    const clr_select_loops *loops;
    i64 key_bytes;
    i64 tile_items, largest_tile_items, longest_whole;
    int threads;
    clr_selector *selectors;
    _Atomic unsigned flags; /* the KEYS_ of all tiles so far */
} clr_host_selection;

/* Whether marks have failed, so that everything has to be counted. */
static inline bool clr_has_clash(const clr_host_selection *host) {
    return host->flags == (KEYS_HAVE_MARKS | KEYS_HAVE_GREATEST);
}

/* ---- host.c ---- */

/* The threads that so many elements repay. */
int clr_threads_for(const clr_host_selection *host, i64 items);

/* For a selection without labels. */
clr_status clr_select_in_runs(clr_host_selection *host, const clr_selection *s);

/* Where the rows of a group start, if there are no labels. The last ends at that of `s->groups`. */
i64 clr_first_row(const clr_selection *s, i64 group);

/* The first group whose rows start at `row` or later; or else `s->groups`. */
i64 clr_group_from(const clr_selection *s, i64 row);

/* ---- host_loads.c ---- */

/* Fills own->keys, with the rows whole if the columns are inner, and else the columns. Sets KEYS_
 * flags. With masks, own->keeps has a byte for each key. own->spare gets room for a key_tile's. */
clr_status clr_load_keys(clr_host_selection *host, const clr_selection *s, clr_selector *own,
                         clr_range columns, clr_range rows, bool skip_nan, unsigned *flags,
                         clr_error *error);

/* The same for `count` of one column's rows, spread over the span at random. */
clr_status clr_load_sample(clr_host_selection *host, const clr_selection *s, clr_selector *own,
                           i64 column, clr_range rows, i64 count, unsigned *flags,
                           clr_error *error);

/* The group of each row, from its label or from the offsets. It may be none of the groups. */
clr_status clr_load_labels(const clr_selection *s, clr_selector *own, clr_range rows,
                           const i64 **labels, clr_error *error);

/* The columns that are worth loading together, for so many rows at least. */
i64 clr_tile_columns(const clr_host_selection *host, const clr_selection *s, i64 rows);

/* ---- The ways ---- */

/* host_tiles.c: the groups of at most host->longest_whole rows */
clr_status clr_select_in_tiles(clr_host_selection *host, const clr_selection *s);

/* host_brackets.c: the longer ones */
clr_status clr_select_in_brackets(clr_host_selection *host, const clr_selection *s);

/* host_groups.c: a selection with labels */
clr_status clr_select_by_labels(clr_host_selection *host, const clr_selection *s);

/* host_counts.c: any slices, by searches; and one reading of all */
clr_status clr_select_by_counts(clr_host_selection *host, const clr_selection *s, clr_range columns,
                                clr_range groups);
clr_status clr_count_on_host(clr_host_selection *host, const clr_selection *s, clr_range columns,
                             clr_range groups, const clr_reading *reading, i64 readings);

/* How often clr_select_by_counts() would read the rows of a column. */
i64 clr_readings_of_counts(const clr_selection *s, i64 groups);

#endif

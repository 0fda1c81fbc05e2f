/* Slices that a thread loads whole. A share has the groups that start in a band of rows, in some of
 * the columns. */
#include "run/select/host.h"

/* The most groups of a tile. */
enum { TILE_GROUPS = 1024 };

typedef struct {
    clr_host_selection *host;
    const clr_selection *s;
    i64 band_rows, bands, share_columns;
} tiling;

static clr_status select_in_tile(const tiling *t, clr_selector *own, clr_range columns,
                                 clr_range groups, clr_error *error) {
    const clr_selection *s = t->s;
    const i64 *edges = own->labels.start;
    const clr_range rows = {edges[0], edges[groups.count] - edges[0]};
    unsigned flags = 0;
    CLR_TRY(clr_load_keys(t->host, s, own, columns, rows, s->wanted.skip_nan, &flags, error));
    const key_tile tile = {own->keys.start,
                           own->spare.start,
                           own->lanes,
                           flags & KEYS_HAVE_MARKS,
                           s->columns_are_inner,
                           rows.count,
                           columns.count,
                           groups.count,
                           edges,
                           clr_host_address(clr_result_offset(s, columns.first, groups.first)),
                           s->group_step_bytes,
                           s->column_step_bytes};
    t->host->loops->select_in_tile(&tile, &own->answers);
    clr_advance(t->host->runner->progress, rows.count * columns.count);
    return CLR_OK;
}

/* Lists the edges of a tile's groups, up to `end` or to a long one. They are made to rise, since
 * the caller's offsets may be changed meanwhile. */
static i64 list_edges(const tiling *t, i64 first, i64 end, i64 *edges) {
    i64 count = 0;
    edges[0] = clr_first_row(t->s, first);
    for (; first + count < end && count < TILE_GROUPS; count++) {
        edges[count + 1] = greater(clr_first_row(t->s, first + count + 1), edges[count]);
        if (edges[count + 1] - edges[count] > t->host->longest_whole) break;
    }
    return count;
}

static clr_status do_share(void *context, i64 share, int worker, clr_error *error) {
    const tiling *t = context;
    const clr_selection *s = t->s;
    clr_selector *own = &t->host->selectors[worker];
    const i64 band = share % t->bands;
    const i64 end = band + 1 < t->bands ? clr_group_from(s, (band + 1) * t->band_rows) : s->groups;
    const clr_range all =
        clr_range_from(share / t->bands * t->share_columns, t->share_columns, s->columns.items);
    CLR_TRY(clr_grow(&own->labels, (lesser(TILE_GROUPS, s->groups) + 1) * (i64)sizeof(i64), error));
    i64 *edges = own->labels.start;
    for (i64 group = clr_group_from(s, band * t->band_rows);
         group < end && !clr_has_clash(t->host);) {
        const clr_range groups = {group, list_edges(t, group, end, edges)};
        group += greater(groups.count, 1);
        const i64 width = clr_tile_columns(t->host, s, edges[groups.count] - edges[0]);
        for (i64 column = all.first; groups.count && column < clr_end_of(all); column += width)
            CLR_TRY(select_in_tile(t, own, clr_range_from(column, width, clr_end_of(all)), groups,
                                   error));
    }
    return CLR_OK;
}

clr_status clr_select_in_tiles(clr_host_selection *host, const clr_selection *s) {
    const i64 rows = s->rows.items;
    if (s->groups == 1 && clr_first_row(s, 1) - clr_first_row(s, 0) > host->longest_whole)
        return CLR_OK;
    const i64 abreast =
        s->columns_are_inner ? lesser(s->columns.items, SELECT_RUN_BYTES / host->key_bytes) : 1;
    const i64 band_rows =
        greater(s->groups == 1 ? rows : lesser(rows, host->tile_items / abreast), 1);
    const int threads = clr_threads_for(host, s->columns.items * greater(rows, s->groups));
    tiling t = {host, s, band_rows, greater(divide_up(rows, band_rows), 1),
                clr_tile_columns(host, s, band_rows)};
    if (t.bands < threads) {
        const i64 even = divide_up(s->columns.items, divide_up(threads, t.bands));
        t.share_columns = lesser(t.share_columns, even);
    }
    return clr_share(host->runner, do_share, &t,
                     t.bands * divide_up(s->columns.items, t.share_columns), threads);
}

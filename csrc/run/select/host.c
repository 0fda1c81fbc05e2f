/* Picks the host's way for each slice, and keeps its threads' memory. */
#include "run/select/host.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/base/builds_host.h"
#include "plan/pretend.h"

/* The positions that a thread keeps, for slices of different sizes. */
enum { KEPT_POSITIONS = 1024 };

int clr_threads_for(const clr_host_selection *host, i64 items) {
    const i64 least = clr_pretence.share_items > 0 ? clr_pretence.share_items : SELECT_THREAD_ITEMS;
    return (int)lesser(greater(items / least, 1), host->threads);
}

i64 clr_first_row(const clr_selection *s, i64 group) {
    if (!s->offsets.strides_bytes) return group ? s->rows.items : 0;
    const i64 *offsets = (const i64 *)clr_host_address(s->offsets.at.offset_bytes);
    return lesser(greater(offsets[group], 0), s->rows.items);
}

i64 clr_group_from(const clr_selection *s, i64 row) {
    i64 low = 0, high = s->groups;
    while (low < high) {
        const i64 middle = low + (high - low) / 2;
        if (clr_first_row(s, middle) < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

clr_status clr_select_in_runs(clr_host_selection *host, const clr_selection *s) {
    CLR_TRY(clr_select_in_tiles(host, s));
    return clr_select_in_brackets(host, s);
}

static clr_status begin_selector(const clr_host_selection *host, clr_selector *own) {
    const clr_selection *s = host->selection;
    const i64 count = s->wanted.count;
    i64 slots = 1;
    while (2 * slots * count <= KEPT_POSITIONS && slots <= s->rows.items) slots *= 2;
    const i64 bytes = slots * count * (i64)sizeof(known_position) + 4 * count * (i64)sizeof(i64);
    CLR_TRY(clr_grow(&own->positions, bytes + host->loops->lanes_bytes, host->runner->error));
    own->lanes = own->positions.start;
    answers *a = &own->answers;
    *a = (answers){s->wanted, s->fractions, s->q_step_bytes, .slots = slots};
    a->positions = (known_position *)((u8 *)own->lanes + host->loops->lanes_bytes);
    for (i64 slot = 0; slot < slots; slot++) a->positions[slot * count].count = -1;
    a->ranks = (i64 *)(a->positions + slots * count);
    a->found = a->ranks + 2 * count;
    return CLR_OK;
}

static clr_status select_all(void *argument) {
    clr_host_selection *host = argument;
    const clr_selection *s = host->selection;
    const clr_range columns = {0, s->columns.items}, groups = {0, s->groups};
    if (host->reading) return clr_count_on_host(host, s, columns, groups, host->reading, 1);
    for (int k = 0; k < host->threads; k++) CLR_TRY(begin_selector(host, &host->selectors[k]));
    CLR_TRY(
        (clr_has_array(s, CLR_ROW_LABELS) ? clr_select_by_labels : clr_select_in_runs)(host, s));
    if (!clr_has_clash(host)) return CLR_OK;
    for (int k = 0; k < host->threads; k++) host->selectors[k].answers.met_empty = false;
    return clr_select_by_counts(host, s, columns, groups);
}

static void plan(clr_host_selection *host) {
    const clr_selection *s = host->selection;
    const i64 pretended = clr_pretence.tile_items;
    host->key_bytes = KEY_BYTES_OF(s->wanted.type);
    const int keys = host->key_bytes == 8 ? TYPE_I64 : TYPE_I32;
    host->loops = clr_find_build(clr_select_builds, CLR_ANY, keys)->kernel_set;
    host->tile_items = pretended > 0 ? pretended : SELECT_TILE_BYTES / host->key_bytes;
    host->largest_tile_items = host->tile_items * (SELECT_LARGEST_TILE_BYTES / SELECT_TILE_BYTES);
    const i64 abreast = s->columns_are_inner ? lesser(s->columns.items, 64 / host->key_bytes) : 1;
    host->longest_whole = pretended > 0
                              ? pretended
                              : lesser(SELECT_LONGEST_WHOLE, host->largest_tile_items / abreast);

    host->threads = CLR_MOST_THREADS;
    host->threads = clr_threads_for(host, host->runner->progress->total);
    if (host->threads > 1) {
        host->runner->target.threads = clr_thread_count(host->runner->settings);
        const i64 affordable = SELECT_WORKERS_BYTES / (2 * SELECT_LARGEST_TILE_BYTES);
        host->threads =
            (int)lesser(lesser(host->threads, host->runner->target.threads), affordable);
    }
}

clr_status clr_select_on_host(clr_runner *runner, const clr_selection *selection,
                              const clr_reading *reading) {
    clr_host_selection host = {runner, selection, .reading = reading};
    plan(&host);
    const size_t bytes = (size_t)host.threads * sizeof(clr_selector);
    if (!(host.selectors = aligned_alloc(_Alignof(clr_selector), bytes)))
        return clr_no_memory(runner->error);
    memset(host.selectors, 0, bytes);
    runner->report->threads = 1;
    stpcpy(runner->report->kernel, "host_select");
    const clr_status status = clr_run_step(runner, select_all, &host);
    for (clr_selector *own = host.selectors; own < host.selectors + host.threads; own++) {
        runner->report->notes |= (unsigned)own->answers.met_empty << NOTE_EMPTY;
        clr_release(&own->keys), clr_release(&own->spare), clr_release(&own->keeps);
        clr_release(&own->labels), clr_release(&own->positions), clr_release(&own->own);
    }
    free(host.selectors);
    return status;
}

/* Windows of any bounds that never move back. The elements that a segment's windows hold are sorted
 * once. A window is then a set of ranks, and its quantile moves by about one member a step. */
#ifndef CLR_KERNELS_SCAN_QUANTILES_CPU_RANKED_HOST_H
#define CLR_KERNELS_SCAN_QUANTILES_CPU_RANKED_HOST_H

#include "kernels/scan/quantiles/cpu/entries_host.h"
#include "kernels/scan/quantiles/cpu/rank_set_host.h"
#include "kernels/scan/quantiles/cpu/sort_host.h"
#include "kernels/scan/quantiles/segment.h"

/* A batch is a chunk in each lane, one after the other in the same line. */
enum { BATCH = CHUNK * LANES };
STATIC_ASSERT(SCAN_RANKED_UNIT % BATCH == 0, "a segment has whole batches");

/* An element's index counts from the position `first`. */
typedef struct {
    i64 first, elements;
    u32 missing;  /* the rank of all missing elements: even, and above the others */
    i64 *keys;    /* by rank */
    u32 *ranks;   /* by index */
    u32 *present; /* by index, and for their end: the elements before it that are not missing */
} ranking;

/* The range of a window's indices, and the set of their ranks. */
typedef struct {
    u32 first, end;
    rank_set set;
    rank_cursor cursor;
} ranked_window;

/* For each step of a batch: the window's indices, and how many of its elements lie below the two
 * that the entry needs. `lower` is -1 if it needs none. */
typedef struct {
    u32 first[BATCH], end[BATCH];
    i32 lower[BATCH], upper[BATCH];
} ranked_steps;

/* For an item whose lanes all have one line: spreads them over the batch from `start` on. */
INLINE void take_batch(scan_item *item, i64 start) {
    EACH_LANE item->ahead.first[lane] = start + (i64)lane * CHUNK;
}

/* Fills in the keys, lists the indices of the elements that are not missing, and counts those. */
INLINE i64 fetch_elements(i64 *keys, u64 *indices, const ranking *r, quantile_worker *w,
                          scan_item *item) {
    take_batch(item, r->first);
    i64 present = 0;
    for (i64 done = 0; done < r->elements && goes_on(w, 0); done += BATCH) {
        key_chunk chunk;
        fetch_keys(&chunk, item, done, CHUNK);
        EACH_LANE {
            const i64 start = done + (i64)lane * CHUNK;
            for (int k = 0, count = steps_before(r->elements, start, CHUNK); k < count; k++) {
                keys[start + k] = chunk.keys[k][lane];
                indices[present] = (u64)(start + k);
                present += chunk.present[k][lane];
            }
        }
    }
    return present;
}

/* The worker's room has three arrays of words. The first has the keys by index. The second has the
 * indices, and then the keys by rank. The third is spare for the sort, and then has two halves. */
OUTLINE ranking rank_elements(quantile_worker *w, scan_item *item, i64 first, i64 end) {
    const i64 reach = w->job->reach;
    i64 *keys = (i64 *)w->room;
    u64 *indices = w->room + reach, *spare = indices + reach;
    ranking r = {first, end - first, 0, (i64 *)indices, (u32 *)spare, (u32 *)spare + reach};
    const i64 present = fetch_elements(keys, indices, &r, w, item);
    sort_indices(w, keys, indices, spare, present);
    r.missing = (u32)(present + present % 2);
    if (present < r.elements) EACH_UNLESS_STOPPED(w, k, r.elements) r.ranks[k] = r.missing;
    EACH_UNLESS_STOPPED(w, k, present) {
        const u32 index = (u32)indices[k];
        r.ranks[index] = (u32)k;
        r.keys[k] = keys[index];
    }
    u32 before = r.present[0] = 0;
    EACH_UNLESS_STOPPED(w, k, r.elements) r.present[k + 1] = before += r.ranks[k] < r.missing;
    return r;
}

/* An element enters (1) or leaves (-1). No cursor comes to the rank of the missing ones, so it does
 * not matter whether that is a member. It shares its word with the set's greatest. */
INLINE void take_rank(ranked_window *held, u64 rank, int sign) {
    flip_rank(held->set, rank, sign);
    held->cursor.below += sign * (i64)(rank < held->cursor.rank);
}

INLINE void note_bounds(ranked_steps *steps, unsigned step, window_bounds held, const ranking *r) {
    steps->first[step] = (u32)(held.first - r->first);
    steps->end[step] = (u32)(held.end - r->first);
}

/* The first of the `count` windows ends with the position `last`. */
OUTLINE void plan_steps(ranked_steps *restrict steps, selection *restrict s, unsigned count,
                        i64 last, quantile_worker *w, const scan_item *item,
                        const ranking *restrict r) {
    const scan_job *j = &w->job->scan;
    if (j->listed) /* Apart, the second loop becomes vectors. */
        for (unsigned k = 0; k < BATCH; k++) note_bounds(steps, k, window_at(item, last + k), r);
    else
        for (unsigned k = 0; k < BATCH; k++) note_bounds(steps, k, fixed_window_at(j, last + k), r);
    const i64 least = j->min_count;
    for (unsigned step = 0; step < count; step++) {
        const i64 elements = r->present[steps->end[step]] - r->present[steps->first[step]];
        s->counts[step % CHUNK][step / CHUNK] = elements;
        steps->lower[step] = -1;
        if (elements < least) continue;
        const known_position *at = position_among(w, elements);
        steps->lower[step] = (i32)at->lower_rank;
        steps->upper[step] = (i32)at->upper_rank;
    }
}

/* Moves the window through the steps, and finds the two keys of each. */
OUTLINE void select_keys(selection *s, const ranked_steps *steps, unsigned count, const ranking *r,
                         ranked_window *window) {
    const u32 *ranks = r->ranks;
    const i64 *keys = r->keys;
    ranked_window held = *window;
    for (unsigned step = 0; step < count; step++) {
        while (held.end < steps->end[step]) take_rank(&held, ranks[held.end++], 1);
        while (held.first < steps->first[step]) take_rank(&held, ranks[held.first++], -1);
        const i64 lower = steps->lower[step];
        if (lower < 0) continue;
        held.cursor = seek(held.set, held.cursor, lower);
        const u64 upper =
            member_from(held.set, held.cursor.rank + (u64)(steps->upper[step] - lower));
        s->lower[step % CHUNK][step / CHUNK] = keys[held.cursor.rank];
        s->upper[step % CHUNK][step / CHUNK] = keys[upper];
    }
    *window = held;
}

/* Does one item. */
static void slide_ranked(quantile_worker *w, i64 first_item) {
    scan_job job = w->job->scan;
    job.end_item = first_item + 1; /* So every lane has this item. */
    scan_item item;
    const i64 entries = take_segments(&item, &job, w->memories, first_item);
    const i64 start = item.ahead.first[0];
    const window_bounds first = window_at(&item, start);
    const ranking r =
        rank_elements(w, &item, first.first, window_at(&item, start + entries - 1).end);

    ranked_window held = {
        0, 0, new_rank_set(w->room + 3 * w->job->reach + 1, r.missing + 1), {0, 0}};
    EACH_UNLESS_STOPPED(w, k, first.end - first.first) take_rank(&held, r.ranks[held.end++], 1);
    take_batch(&item, start);
    selection s = {0};
    for (i64 done = 0; done < entries; done += BATCH) {
        const unsigned count = (unsigned)steps_before(entries, done, BATCH);
        if (!goes_on(w, count)) return;
        ranked_steps steps;
        plan_steps(&steps, &s, count, start + done, w, &item, &r);
        select_keys(&s, &steps, count, &r, &held);
        deliver_quantiles(w, &item, &s, done, CHUNK);
    }
}

#endif

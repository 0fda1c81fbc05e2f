/* The entries of a segment, for any bounds that never move back, and for any state.
 *
 * A pivot is a position that a run of windows all reach across. Each of them is the merger of a
 * suffix of the elements before the pivot, and a prefix of those from it on. When a window starts
 * at the pivot or beyond, its own end becomes the next pivot:
 *
 *   entry    suffix    pivot    prefix
 *   10       7 8 9 10    11
 *   11           9 10    11     11
 *   12             10    11     11 12
 *   13          12 13    14
 *
 * So an element joins a state about twice, and nothing is ever subtracted: a spike, an infinity or
 * a rounding error affects only the windows that hold it. */
#ifndef CLR_KERNELS_SCAN_GENERAL_PIVOTS_H
#define CLR_KERNELS_SCAN_GENERAL_PIVOTS_H

#include "kernels/scan/gather.h"
#if LANES > 1
#include "kernels/scan/general/batch_host.h"
#else
#define prefetch_rows(item, start, count) ((void)0)
#endif

#if !STATE_HAS(STATE, FAST_TIER)
#define state_borrow_centres(s, other) ((void)0)
#define state_join state_merge

INLINE void finish_states(u64 (*bits)[LANES], const scan_state *states, const scan_job *j,
                          int count) {
    const scan_job job = *j;
    EACH_STEP(count) STORE(u64, state_finish(&states[k], &job), bits[k]);
}
#endif

#define BATCH_ENTRIES (ON_DEVICE ? SCAN_DEVICE_BATCH : SCAN_HOST_BATCH)

/* For the `count` steps from step `start` of the segment on. */
INLINE void load_bounds(i64 (*first)[LANES], i64 (*end)[LANES], const scan_item *item, i64 start,
                        int count) {
#if LANES > 1
    if (fetch_bounds(first, end, item, start, count)) return;
#endif
    NO_UNROLL
    EACH_LANE {
        for (int k = 0; k < count; k++) {
            const window_bounds held = window_at(item, item->ahead.first[lane] + start + k);
            first[k][lane] = held.first;
            end[k][lane] = held.end;
        }
    }
}

/* The suffixes are made backwards, and so have to be kept. */
typedef struct {
    i64 first[BATCH_ENTRIES][LANES], end[BATCH_ENTRIES][LANES], pivots[BATCH_ENTRIES][LANES];
    scan_state states[BATCH_ENTRIES];
} batch;

OUTLINE void find_pivots(batch *b, const scan_item *item, i64 start, int count) {
    load_bounds(b->first, b->end, item, start, count);
    longs pivot = SPLAT(i64, 0);
    for (int k = 0; k < count; k++) {
        pivot = PICK(i64, LOAD(i64, b->first[k]) < pivot, pivot, LOAD(i64, b->end[k]));
        STORE(i64, pivot, b->pivots[k]);
    }
}

/* Empties the lanes in which `restarts` has all ones. */
INLINE void restart(scan_state *s, longs restarts) {
    if (!ANY(restarts != 0)) return;
    ulongs *words = (ulongs *)s;
    UNROLL
    for (int word = 0; word < NODE_WORDS; word++) words[word] &= ~AS(u64, restarts);
}

SELDOM void gather_apart(scan_state *s, const scan_item *item, longs first, longs end) {
    scan_range range;
    STORE(i64, first, range.first);
    STORE(i64, end, range.end);
    scan_state gathered;
    state_clear(&gathered);
    gather(&gathered, item, &range);
    *s = gathered;
}

/* Adds a range of any length. */
INLINE void extend(scan_state *s, reader *r, const scan_item *item, const scan_job *j, longs first,
                   longs end, int way) {
    if (RARELY(ANY(end - first > SCAN_NEAR_ELEMENTS))) {
        scan_state far;
        gather_apart(&far, item, first, end);
        state_merge(s, &far);
    } else {
        take_between(s, r, item, j, first, end, way, 1);
    }
}

OUTLINE void make_suffixes(batch *b, reader *r, const scan_item *item, int count) {
    const scan_job job = *item->job; /* which no store can change */
    scan_state s;
    state_clear(&s);
    longs pivot = LOAD(i64, b->pivots[count - 1]), reached = pivot;
    for (int k = count - 1; k >= 0; k--) {
        const longs own_pivot = LOAD(i64, b->pivots[k]), first = LOAD(i64, b->first[k]);
        restart(&s, TRUTH(own_pivot != pivot));
        reached = PICK(i64, own_pivot != pivot, own_pivot, reached);
        extend(&s, r, item, &job, first, reached, BACKWARDS);
        b->states[k] = s;
        pivot = own_pivot, reached = first;
    }
}

/* Makes each suffix a whole window. */
OUTLINE void join_prefixes(batch *b, reader *r, const scan_item *item, int count) {
    const scan_job job = *item->job;
    scan_state prefix;
    state_clear(&prefix);
    longs pivot = LOAD(i64, b->pivots[0]), reached = pivot;
    for (int k = 0; k < count; k++) {
        const longs own_pivot = LOAD(i64, b->pivots[k]), end = LOAD(i64, b->end[k]);
        restart(&prefix, TRUTH(own_pivot != pivot));
        reached = PICK(i64, own_pivot != pivot, own_pivot, reached);
        state_borrow_centres(&prefix, &b->states[k]);
        extend(&prefix, r, item, &job, reached, end, FORWARDS);
        scan_state whole = prefix;
        state_join(&whole, &b->states[k]);
        b->states[k] = whole;
        pivot = own_pivot, reached = end;
    }
}

/* Returns whether an entry is left unproven. */
OUTLINE bool make_entries(const batch *b, const scan_item *item, i64 start, int entries) {
    const ulongs nothing = SPLAT(u64, entry_of_nothing(item->job));
    const ulongs unproven = SPLAT(u64, UNPROVEN_BITS(item->job->result_type));
    longs marks = SPLAT(i64, 0);
    for (int done = 0; done < entries; done += CHUNK) {
        const int count = steps_before(entries, done, CHUNK);
        u64 bits[CHUNK][LANES];
        finish_states(bits, b->states + done, item->job, count);
        EACH_STEP(count) {
            const ulongs own =
                PICK(u64, LOAD(i64, b->first[done + k]) == LOAD(i64, b->end[done + k]), nothing,
                     LOAD(u64, bits[k]));
            if (STATE_HAS(STATE, FAST_TIER)) marks |= TRUTH(own == unproven);
            STORE(u64, own, bits[k]);
        }
        deliver(bits, item, start + done, count);
    }
    return ANY(marks != 0);
}

INLINE i64 scan_segments(const scan_item *item, i64 steps) {
    if (item->job->builds) {
        const longs first = LOAD(i64, item->ahead.first);
        scan_state node;
        gather_apart(&node, item, first, first + steps);
        store_node(&node, item);
        return 0;
    }
#if ON_DEVICE
    batch room, *b = &room;
#else
    batch *b = item->memories->room;
#endif
    reader r;
    open_reader(&r, item);
    bool marked = false;
    for (i64 start = 0; start < steps; start += BATCH_ENTRIES) {
        const int count = steps_before(steps, start, BATCH_ENTRIES);
        prefetch_rows(item, start, count);
        find_pivots(b, item, start, count);
        make_suffixes(b, &r, item, count);
        join_prefixes(b, &r, item, count);
        marked |= make_entries(b, item, start, count);
    }
    return marked;
}

#endif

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

#if !STATE_HAS(STATE, FAST_TIER)
#define state_borrow_centres(s, other) ((void)0)
#define state_join state_merge
#endif

#define BATCH_ENTRIES (ON_DEVICE ? SCAN_DEVICE_BATCH : SCAN_HOST_BATCH)

/* The suffixes are made backwards, and so have to be kept. */
typedef struct {
    i64 first[BATCH_ENTRIES][LANES], end[BATCH_ENTRIES][LANES], pivots[BATCH_ENTRIES][LANES];
    scan_state suffixes[BATCH_ENTRIES];
} batch;

/* For the `count` steps from step `start` of the segment on. */
INLINE void find_pivots(batch *b, const scan_item *item, i64 start, int count) {
    NO_UNROLL
    EACH_LANE {
        for (int k = 0; k < count; k++) {
            const window_bounds held = window_at(item, item->ahead.first[lane] + start + k);
            b->first[k][lane] = held.first;
            b->end[k][lane] = held.end;
        }
    }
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
INLINE void extend(scan_state *s, reader *r, const scan_item *item, longs first, longs end,
                   int way) {
    if (RARELY(ANY(end - first > SCAN_NEAR_ELEMENTS))) {
        scan_state far;
        gather_apart(&far, item, first, end);
        state_merge(s, &far);
    } else {
        take_between(s, r, item, first, end, way, 1);
    }
}

OUTLINE void make_suffixes(batch *b, reader *r, const scan_item *item, int count) {
    scan_state s;
    state_clear(&s);
    longs pivot = LOAD(i64, b->pivots[count - 1]), reached = pivot;
    for (int k = count - 1; k >= 0; k--) {
        const longs own_pivot = LOAD(i64, b->pivots[k]), first = LOAD(i64, b->first[k]);
        restart(&s, TRUTH(own_pivot != pivot));
        extend(&s, r, item, first, PICK(i64, own_pivot != pivot, own_pivot, reached), BACKWARDS);
        b->suffixes[k] = s;
        pivot = own_pivot, reached = first;
    }
}

/* Returns whether an entry is left unproven. */
OUTLINE bool make_entries(const batch *b, reader *r, const scan_item *item, i64 start, int count) {
    const scan_job *j = item->job;
    scan_state prefix;
    state_clear(&prefix);
    longs pivot = LOAD(i64, b->pivots[0]), reached = pivot, marks = SPLAT(i64, 0);
    u64 bits[CHUNK][LANES];
    for (int k = 0; k < count; k++) {
        const longs own_pivot = LOAD(i64, b->pivots[k]), end = LOAD(i64, b->end[k]);
        restart(&prefix, TRUTH(own_pivot != pivot));
        state_borrow_centres(&prefix, &b->suffixes[k]);
        extend(&prefix, r, item, PICK(i64, own_pivot != pivot, own_pivot, reached), end, FORWARDS);
        pivot = own_pivot, reached = end;

        scan_state whole = prefix;
        state_join(&whole, &b->suffixes[k]);
        const ulongs entries = PICK(u64, LOAD(i64, b->first[k]) == end,
                                    SPLAT(u64, entry_of_nothing(j)), state_finish(&whole, j));
        if (STATE_HAS(STATE, FAST_TIER)) marks |= TRUTH(entries == UNPROVEN_BITS(j->result_type));
        const int step = k % CHUNK;
        STORE(u64, entries, bits[step]);
        if (step == CHUNK - 1 || k == count - 1) deliver(bits, item, start + k - step, step + 1);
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
        find_pivots(b, item, start, count);
        make_suffixes(b, &r, item, count);
        marked |= make_entries(b, &r, item, start, count);
    }
    return marked;
}

#endif

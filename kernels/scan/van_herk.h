/* The entries of a segment without subtracting, after van Herk, and Gil and Werman. Extremes cannot
 * subtract, and the rescaled pass must not.
 *
 * Entries come in batches no longer than the window, so every window of a batch reaches across the
 * batch's start. A window is the merger of a suffix of the elements that leave during the batch,
 * the elements that stay throughout, and a prefix of those that enter. With a window of 5 and a
 * batch of the entries 10 to 12:
 *
 *   entry    suffix    stay    prefix
 *   10       6 7       8 9     10
 *   11         7       8 9     10 11
 *   12                 8 9     10 11 12 */
#ifndef CLR_KERNELS_SCAN_VAN_HERK_H
#define CLR_KERNELS_SCAN_VAN_HERK_H

#include "kernels/scan/gather.h"

#define SUFFIXES (ON_DEVICE ? SCAN_DEVICE_SUFFIXES(STATE) : SCAN_HOST_SUFFIXES)

/* As many whole batches as there is room for suffixes: `length` steps, from step `start` of the
 * segment on. There are several only if a batch is as long as the window, so that nothing stays. */
typedef struct {
    i64 start;
    int length, batch;
} sweep;

INLINE void make_suffixes(scan_state *suffixes, const scan_state *empty, const scan_item *item,
                          sweep at) {
    const scan_job *j = item->job;
    scan_state s = *empty;
    int left = at.batch;
    for (int end = at.length; end > 0; end -= CHUNK) {
        const int count = (int)lesser(CHUNK, end), first = end - count;
        scan_term terms[CHUNK_ROOM][LANES];
        fetch(terms, item, &item->ahead, at.start + first - lag_of(j, LEAVING), count);
        UNROLL_TAKING
        for (int k = CHUNK_PART(count) - 1; k >= 0; k--) {
            if (k >= count) continue;
            suffixes[first + k] = s;
            state_take(&s, j, terms[k], 1);
            if (--left > 0) continue;
            left = at.batch;
            s = *empty;
        }
        state_tidy(&s);
    }
}

/* `s` starts with the elements that stay, and grows by the prefix. Returns whether an entry is left
 * unproven. */
INLINE bool make_entries(scan_state s, const scan_state *suffixes, const scan_state *empty,
                         const scan_item *item, sweep at) {
    const scan_job *j = item->job;
    int left = at.batch;
    bool marked = false;
    for (int first = 0; first < at.length; first += CHUNK) {
        const int count = (int)lesser(CHUNK, at.length - first);
        scan_term terms[CHUNK_ROOM][LANES];
        u64 bits[CHUNK][LANES];
        fetch(terms, item, &item->ahead, at.start + first, count);
        EACH_TAKE(count) {
            if (k >= count) continue;
            state_take(&s, j, terms[k], 1);
            scan_state whole = suffixes[first + k];
            state_merge(&whole, &s);
            STORE(u64, state_finish(&whole, j), bits[k]);
            marked |= IS_RESCALED && bits[k][0] == UNPROVEN_BITS(j->result_type);
            if (--left > 0) continue;
            left = at.batch;
            s = *empty;
        }
        state_tidy(&s);
        deliver(bits, item, at.start + first, count);
    }
    return marked;
}

INLINE i64 scan_segments(const scan_item *item, i64 steps) {
    const scan_job *j = item->job;
    scan_state suffixes[SUFFIXES], empty;
    begin(&empty, item, &item->ahead);
    bool marked = false;
    for (sweep at = {0, 0, 0}; at.start < steps; at.start += at.length) {
        const int room = (int)lesser(SUFFIXES, steps - at.start);
        at.batch = (int)lesser(j->window, room);
        at.length = room / at.batch * at.batch;
        const i64 end = at.start + at.length;
        if (IS_RESCALED && !j->builds && next_due(item, at.start, end) >= end) continue;

        scan_state s = empty;
        scan_range stay = held_range(item, j->builds ? steps : at.start);
        if (!j->builds) EACH_LANE stay.first[lane] += at.batch;
        if (j->builds || at.batch < j->window) gather(&s, item, &stay);
        if (j->builds) {
            store_node(&s, item);
            break;
        }
        make_suffixes(suffixes, &empty, item, at);
        marked |= make_entries(s, suffixes, &empty, item, at);
    }
    return marked;
}

#endif

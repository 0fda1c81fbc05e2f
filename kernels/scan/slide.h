/* The entries of a segment, by sliding: each step subtracts the element that leaves, adds the one
 * that enters, and rounds. The fast tier marks an entry that it cannot prove with UNPROVEN_BITS. */
#ifndef CLR_KERNELS_SCAN_SLIDE_H
#define CLR_KERNELS_SCAN_SLIDE_H

#include "kernels/scan/gather.h"

#if STATE_HAS(STATE, FAST_TIER) && LANES > 1
#include "kernels/scan/cpu/renew_host.h"
#else
typedef int renewals;
#define renew(s, item, steps, entries, so_far) ((void)(so_far), false)
#endif

/* Takes the chunk that starts `done` steps into the segment, and makes its entries. Returns the
 * lanes in which it has marked some. */
INLINE longs take_steps(scan_state *s, const scan_item *item, scan_term (*entering)[LANES],
                        scan_term (*leaving)[LANES], u64 (*bits)[LANES], i64 done, int count,
                        renewals *renewed) {
    const scan_job *j = item->job;
    longs marks = SPLAT(i64, 0);
    (void)done, (void)count;
    EACH_TAKE(count) {
        if (has_window(j)) state_take(s, j, leaving[k], -1);
        state_take(s, j, entering[k], 1);
        ulongs entries;
        do entries = state_finish(s, j);
        while (renew(s, item, done + k + 1, entries, renewed));
        STORE(u64, entries, bits[k]);
        if (STATE_HAS(STATE, FAST_TIER)) marks |= TRUTH(entries == UNPROVEN_BITS(j->result_type));
    }
    state_tidy(s);
    return marks;
}

/* `s` holds the window before the segment. Returns whether it has marked an entry. */
INLINE bool slide(scan_state *s, const scan_item *item, i64 steps) {
    const bool leaves = has_window(item->job);
    longs marks = SPLAT(i64, 0);
    renewals renewed = {0};
    EACH_STAGE(start, item, steps) {
        load_stage(item, &item->ahead, start, 1 + leaves);
        EACH_CHUNK(done, start, steps) {
            const int count = (int)lesser(CHUNK, steps - done);
            scan_term entering[CHUNK_ROOM][LANES], leaving[CHUNK_ROOM][LANES];
            u64 bits[CHUNK][LANES];
            fetch_chunk(entering, ENTERING, item, &item->ahead, done, count);
            if (leaves) fetch_chunk(leaving, LEAVING, item, &item->ahead, done, count);
            if (!take_short_cut(s, item, entering, leaves ? leaving : NULL, bits, count))
                marks |= take_steps(s, item, entering, leaving, bits, done, count, &renewed);
            deliver_chunk(bits, item, done, count);
        }
        store_stage(item, start);
    }
    return ANY(marks != 0);
}

INLINE i64 scan_segments(const scan_item *item, i64 steps) {
    scan_state s;
    const scan_range held = held_range(item, item->job->builds ? steps : 0);
    begin(&s, item, &item->ahead);
    if (IS_COMMON || ANY(LOAD(i64, held.end) > 0))
        gather(&s, item, &held); /* It may have barriers. */
    if (!item->job->builds) return slide(&s, item, steps);
    store_node(&s, item);
    return 0;
}

#endif

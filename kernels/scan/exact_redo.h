/* The entries of a segment in the exact tier. The state goes from each entry that is due to the
 * next: it slides to a near one, and is gathered anew for a far one. So the work follows the number
 * of unproven entries, and the work-items of a GPU all round at the same time. */
#ifndef CLR_KERNELS_SCAN_EXACT_REDO_H
#define CLR_KERNELS_SCAN_EXACT_REDO_H

#include "kernels/scan/gather.h"

INLINE void slide_step(scan_state *s, const scan_item *item, i64 done) {
    const scan_job *j = item->job;
    NO_UNROLL
    for (int side = j->window ? LEAVING : ENTERING; side >= ENTERING; side--) {
        scan_term term[1][LANES];
        fetch_chunk(term, side, item, &item->ahead, done, 1);
        state_take(s, j, term[0], side == LEAVING ? -1 : 1);
    }
    state_tidy(s);
}

INLINE i64 scan_segments(const scan_item *item, i64 steps) {
    const scan_job *j = item->job;
    scan_state s;
    i64 redone = 0;
    for (i64 done = 0;;) { /* the steps that `s` has taken */
        const i64 end = j->builds ? steps : next_due(item, done, steps) + 1;
        if (end > steps) return redone;
        /* Sliding takes two terms a step, and gathering at most the window's. */
        if (done == 0 || (j->window && 2 * (end - done) > j->window + 1)) {
            const scan_range held = held_range(item, end);
            begin(&s, item, &item->ahead);
            gather(&s, item, &held);
            done = end;
        }
        if (j->builds) break;
        for (; done < end; done++) slide_step(&s, item, done);
        u64 bits[1][LANES] = {{state_finish(&s, j)}};
        deliver(bits, item, end - 1, 1);
        redone += j->redoes;
    }
    store_node(&s, item);
    return 0;
}

#endif

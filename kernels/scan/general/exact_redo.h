/* The entries of a segment in the exact tier. The state goes from each entry that is due to the
 * next: it slides to a near one, and is gathered anew for a far one. So the work follows the number
 * of unproven entries, and the work-items of a GPU all round at the same time. */
#ifndef CLR_KERNELS_SCAN_GENERAL_EXACT_REDO_H
#define CLR_KERNELS_SCAN_GENERAL_EXACT_REDO_H

#include "kernels/scan/gather.h"

INLINE void gather_anew(scan_state *s, const scan_item *item, window_bounds wanted) {
    const scan_range range = {{wanted.first}, {wanted.end}};
    state_clear(s);
    if (item->job->carries && !item->job->builds)
        state_carry(s, item->memories->carries + item->at[SCAN_CARRY][0]);
    gather(s, item, &range);
}

INLINE void slide(scan_state *s, const scan_item *item, window_bounds held, window_bounds wanted) {
    reader r;
    open_reader(&r, item);
    NO_UNROLL
    for (int sign = 1; sign >= -1; sign -= 2)
        take_between(s, &r, item, item->job, sign > 0 ? held.end : held.first,
                     sign > 0 ? wanted.end : wanted.first, FORWARDS, sign);
}

/* Whether sliding takes more elements than gathering does. */
INLINE bool is_far(const scan_job *j, window_bounds held, window_bounds wanted) {
    const i64 size = wanted.end - wanted.first;
    return (wanted.first - held.first) + (wanted.end - held.end) >
           (j->levels ? lesser(size, 2 * j->segment_length) : size);
}

/* It has one call of gather() for entries and for nodes, since each is a long copy of code. */
INLINE i64 scan_segments(const scan_item *item, i64 steps) {
    const scan_job *j = item->job;
    const i64 start = item->ahead.first[0];
    const window_bounds segment = {start, start + steps};
    window_bounds held = {0, -1};
    scan_state s;
    i64 redone = 0;
    for (i64 step = 0;; step++) {
        if (!j->builds && (step = next_due(item, step, steps)) >= steps) return redone;
        const window_bounds wanted = j->builds ? segment : window_at(item, start + step);
        if (held.end < 0 || is_far(j, held, wanted))
            gather_anew(&s, item, wanted);
        else
            slide(&s, item, held, wanted);
        if (j->builds) break;
        held = wanted;
        u64 bits[1][LANES] = {{held.first < held.end ? state_finish(&s, j) : entry_of_nothing(j)}};
        deliver(bits, item, step, 1);
        redone += j->redoes;
    }
    store_node(&s, item);
    return 0;
}

#endif

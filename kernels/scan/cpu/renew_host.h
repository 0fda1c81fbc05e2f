/* A ball keeps the errors of terms that have left, so after a spike it may prove no more entries.
 * The host then renews the state: it gathers the window anew. Each step earns a little credit, and
 * each renewal spends some, so the time stays linear even where renewing does not help. */
#ifndef CLR_KERNELS_SCAN_CPU_RENEW_HOST_H
#define CLR_KERNELS_SCAN_CPU_RENEW_HOST_H

#include "kernels/scan/gather.h"

typedef struct {
    i64 spent;      /* in steps of gathering */
    i64 last_steps; /* how far the state had slid at the last renewal */
} renewals;

OUTLINE void gather_anew(scan_state *s, const scan_item *item, i64 steps) {
    scan_range held = held_range(item, steps);
    EACH_LANE held.end[lane] = lesser(held.end[lane], item->job->length);
    begin(s, item, &held);
    gather(s, item, &held);
}

/* The lanes that renewing may help: those with an error, and those whose sum has decayed so far
 * below its scale that dividing it would underflow. */
INLINE longs is_stale(const scan_state *s) {
    const longs has_decayed = size_of(s->sum.high) < POWER_OF_TWO(-SUM_RANGE_BITS);
    return (state_error(s) != 0.0) | (has_decayed & (s->sum.high != 0.0));
}

/* `entries` are those of `s`, which has slid `steps`. Returns whether it has renewed `s`, so that
 * the entries are worth making again. */
INLINE bool renew(scan_state *s, const scan_item *item, i64 steps, ulongs entries,
                  renewals *so_far) {
    const scan_job *j = item->job;
    const longs unproven = entries == UNPROVEN_BITS(j->result_type);
    if (!j->window || !ANY(unproven & is_stale(s)) || so_far->last_steps == steps) return false;
    const i64 cost = CHUNK + (j->levels ? lesser(j->window, 2 * j->segment_length) : j->window);
    if (so_far->spent > steps * LANES * SCAN_RENEWAL_CREDIT + cost) return false;
    *so_far = (renewals){so_far->spent + cost, steps};
    gather_anew(s, item, steps);
    return true;
}

#endif

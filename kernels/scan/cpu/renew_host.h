/* A ball keeps the errors of terms that have left, so after a spike it may prove nothing more. The
 * host then gathers the window anew. Sliding earns the credit that pays for this, which keeps the
 * time linear where it does not help. */
#ifndef CLR_KERNELS_SCAN_CPU_RENEW_HOST_H
#define CLR_KERNELS_SCAN_CPU_RENEW_HOST_H

#include "kernels/scan/begin.h"
#include "kernels/scan/pyramid.h"

typedef struct {
    i64 spent;
    i64 last_steps; /* at the last one, or zero if that was in vain */
    i64 in_vain;    /* how many have been so in a row */
} renewals;

/* In steps, each of which takes a term in every lane. */
INLINE i64 renewal_cost(const scan_job *j) {
    return SCAN_HOST_CHUNK + (j->levels ? lesser(j->window, 2 * j->segment_length) : j->window);
}

/* In which lanes the sum has decayed, without an error, to where dividing it would underflow. */
INLINE longs has_outlived_scale(const scan_state *s) {
    return (size_of(s->sum.high) < POWER_OF_TWO(-SUM_RANGE_BITS)) & (s->sum.high != 0.0);
}

OUTLINE void gather_anew(scan_state *s, const scan_job *j, const scan_memories *m,
                         const scan_place *p, const scan_range *line, i64 steps) {
    scan_range held = held_range(j, line, steps);
    EACH_LANE held.end[lane] = lesser(held.end[lane], j->length);
    begin(s, j, m, p, &held);
    gather(s, j, m, p, &held);
}

/* `entries` are those of `s`, which has slid `steps` along `line`. Returns whether to make them
 * again. */
INLINE bool renew(scan_state *s, const scan_job *j, const scan_memories *m, const scan_place *p,
                  const scan_range *line, i64 steps, ulongs entries, renewals *so_far) {
    const longs is_stale = (state_error(s) != 0.0) | has_outlived_scale(s);
    if (!j->window || !ANY((entries == UNPROVEN_BITS(j->result_type)) & is_stale)) return false;
    /* Where terms need a scale, the exact tier's numbers are long, and more is worth paying. */
    const i64 cost = renewal_cost(j) / (is_scaled(s) ? 4 : 1);
    if (so_far->last_steps == steps) { /* It has not helped, as where a window cancels. */
        so_far->spent += lesser(so_far->in_vain++, SCAN_VAIN_RENEWALS) * cost;
        so_far->last_steps = 0;
        return false;
    }
    if (so_far->spent > steps * LANES * SCAN_RENEWAL_CREDIT + cost) return false;
    *so_far = (renewals){so_far->spent + cost, steps, so_far->last_steps ? 0 : so_far->in_vain};
    gather_anew(s, j, m, p, line, steps);
    return true;
}

#endif

/* The GPU-shaped traversal of columns. A group is `team` rows of `span` work-items, and each
 * work-item keeps the states of LOAD_ITEMS neighbouring outputs. If that is more than one, the host
 * has seen to it that every row is aligned. */
#ifndef CLR_KERNELS_REDUCE_GPU_COLUMNS_H
#define CLR_KERNELS_REDUCE_GPU_COLUMNS_H

#define SHARED_MEMORY TEAM_MEMORY

#include "kernels/reduce/gpu/sweep.h"

#define LEAVES_APART                                                                               \
    (FINISHES_APART(STATE, ELEMENT) && LOAD_ITEMS > 1 && !(FEATURES & FEATURE_TWO_STATES))

#if LEAVES_APART
/* The arguments are copies, so that the originals can stay in registers. */
static __attribute__((noinline)) void leave_apart(state s, job j, memories m, role r) {
    leave_team(&s, &j, m, r);
}
#endif

INLINE void group_columns(const job *j, memories m, local state *shared) {
    const u32 id = (u32)get_local_id(0), group = (u32)get_group_id(0);
    const u32 blocks = (u32)get_num_groups(0) / j->middle_parts;
    role r = {id / j->span, (group % blocks * j->span + id % j->span) * LOAD_ITEMS, group / blocks};
    const bool active = r.member < j->team && r.output < j->outer * j->inner;

    state states[LOAD_ITEMS];
    UNROLL
    for (int item = 0; item < LOAD_ITEMS; item++) state_init(&states[item]);

    const u32 row = r.part * j->team + r.member, step = j->middle_parts * j->team;
    const place origin = {0, 0, 0};
    sweep(states, j, m, place_of(j, r.output / j->inner, row, r.output % j->inner),
          along_middle(j, origin, step), active ? share_of(j->middle, row, step) : 0);

    /* Unrolled, since PoCL 5 crashes on barriers in nested loops. */
    UNROLL
    for (int item = 0; item < LOAD_ITEMS; item++) {
        if (item > 0) barrier(CLK_LOCAL_MEM_FENCE); /* this state reuses the slots of the last */
        merge_team(&states[item], shared, r.member, j->team, j->span);
    }
#if FEATURES & FEATURE_TWO_STATES
    if (!active || r.member != 0) return;
    const outlet out = {j, m, r.output / 2, 1};
    if (j->finish)
        state_finish_pair(&states[0], &states[1], out);
    else
        leave_records(states, j, &m, r.part, r.output, 2);
#elif LEAVES_APART
    state waiting[LOAD_ITEMS];
    UNROLL
    for (int item = 0; item < LOAD_ITEMS; item++) waiting[item] = states[item];
    NO_UNROLL
    for (int item = 0; active && r.member == 0 && item < LOAD_ITEMS; item++, r.output++)
        leave_apart(waiting[item], *j, m, r);
#else
    /* The states move down, which keeps them in registers though this loop is not unrolled. */
    NO_UNROLL
    for (int item = 0; active && item < LOAD_ITEMS; item++, r.output++) {
        leave_team(&states[0], j, m, r);
        UNROLL
        for (int k = 1; k < LOAD_ITEMS; k++) states[k - 1] = states[k];
    }
#endif
}

#endif

/* Teams: the work-items of a group that share an output. */
#ifndef CLR_KERNELS_REDUCE_GPU_TEAM_H
#define CLR_KERNELS_REDUCE_GPU_TEAM_H

#include "kernels/reduce/state/state.h"

typedef struct {
    u32 member; /* of the team */
    u32 output;
    u32 part;
} role;

#define MERGES_IN_GROUP STATE_MERGES_IN_GROUP(STATE, ELEMENT)
#define TEAM_MEMORY SHARED state shared[MERGES_IN_GROUP ? GROUP : 1]

OUTLINE void merge_member(state *s, local const state *member) {
    const state other = *member;
    state_merge(s, &other);
}

/* Gives member 0 the merge of the states of a team, whose members lie `distance` work-items apart.
 * Every work-item of the group calls this. A barrier must come between two calls. */
INLINE void merge_team(state *s, local state *shared, u32 member, u32 team, u32 distance) {
    local state *mine = shared + get_local_id(0);
    state_carry(s);
    if (!MERGES_IN_GROUP) return; /* not as an empty loop: Rusticl 25 crashes on its barrier */
    for (u32 left = team; left > 1;) {
        /* The upper half hands over to the lower. A slot is written once and read once. */
        const u32 kept = (left + 1) / 2;
        if (member >= kept && member < left) *mine = *s;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (member + kept < left) merge_member(s, mine + kept * distance);
        left = kept;
    }
}

/* Leaves a state that merge_team() has seen. */
INLINE void leave_team(state *s, const job *j, memories m, role r) {
    if (!MERGES_IN_GROUP)
        leave_state(s, j, &m, r.part * j->team + r.member, r.output, 1);
    else if (r.member == 0)
        leave_state(s, j, &m, r.part, r.output, 1);
}

#endif

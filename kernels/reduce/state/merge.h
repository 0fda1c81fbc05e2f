/* Merging records, and finishing them. */
#ifndef CLR_KERNELS_REDUCE_STATE_MERGE_H
#define CLR_KERNELS_REDUCE_STATE_MERGE_H

#include "kernels/reduce/state/state.h"

/* The merge of the parts `part`, `part + part_step` ... of `lanes` outputs, `step` apart. */
OUTLINE void merge_parts(state *s, const job *j, memories m, u32 part, u32 part_step, i64 output,
                         i64 step, int lanes) {
    state_init(s);
    /* For a lone output, the lanes take different parts. */
    const bool across = LANES > 1 && lanes == 1 && j->parts_before > 2 * part_step;
    if (across) step = (i64)part_step * j->outputs;
    for (; part < j->parts_before; part += part_step * (across ? LANES : 1)) {
        state other;
        if (across) lanes = (int)lesser(LANES, divide_up(j->parts_before - part, part_step));
        read_records(&other, record_at(j, m, part, output), step, lanes);
        state_merge(s, &other);
    }
    if (across) merge_lanes(s);
    state_carry(s);
}

/* A complex variance is one result from two states. */
INLINE int states_to_result(const job *j) {
    return STATE_HAS(STATE, SPREADS) ? j->reduction.components : 1;
}

#endif

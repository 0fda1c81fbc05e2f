/* The GPU-shaped traversal for outputs of a few elements each, which are ROWS in number. With so
 * little to add, a work-item takes several outputs, to have enough loads in flight, and finishes
 * them itself. */
#ifndef CLR_KERNELS_REDUCE_GPU_SHORT_H
#define CLR_KERNELS_REDUCE_GPU_SHORT_H

#include "kernels/reduce/state/state.h"

#define SHARED_MEMORY local state *shared = 0

INLINE void group_short(const job *j, memories m, local state *shared) {
    const u32 first = (u32)get_group_id(0) * (GROUP * SHORT_OUTPUTS) + (u32)get_local_id(0);
    terms blocks[SHORT_OUTPUTS][ROWS];
    UNROLL
    for (int k = 0; k < SHORT_OUTPUTS; k++) {
        const u32 output = min(first + k * GROUP, j->outputs - 1);
        const place top = place_of(j, 0, 0, output);
        UNROLL
        for (int row = 0; row < ROWS; row++)
            blocks[k][row] = load_terms(j, m, along_middle(j, top, row), 1, true, IS_FILTERED(j));
    }
    UNROLL
    for (int k = 0; k < SHORT_OUTPUTS; k++) {
        const outlet out = {j, m, first + k * GROUP, 1};
        if (out.output >= j->outputs) return;
        state s;
        state_init(&s);
        state_add(&s, blocks[k], ROWS, j);
        finish_state(&s, j, &m, (u32)out.output, 1);
    }
}

#endif

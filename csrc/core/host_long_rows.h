/* Part of host_kernels.c: the traversal of long rows of floats, a stretch at a time. One core reads
 * its cache faster than slice_rows() can add. */
#ifndef CLR_CORE_HOST_LONG_ROWS_H
#define CLR_CORE_HOST_LONG_ROWS_H

#include "core/host_stretch.h"

INLINE bool has_long_rows(const job *j) {
    return j->inner >= LEAST_STRETCH_ITEMS && IS_DENSE(j) && !IS_FILTERED(j) &&
           (STATE == STATE_RANGE || clr_inexact_flag_works());
}

static __attribute__((noinline)) void add_plainly(state *to, const job *j, memories m, place first,
                                                  i64 length) {
    state s = *to;
    add_run(&s, j, m, first, length);
    *to = s;
}

/* Each stretch in a row that the short cuts turn down makes for a longer detour, so data that never
 * suits them loses little. */
INLINE void add_long_run(state *s, const job *j, memories m, place first, i64 length) {
    const i64 steps = length / STEP_ITEMS, usual = STRETCH_ITEMS / STEP_ITEMS;
    const bool apart = length * TYPE_BYTES(ELEMENT) >= STREAMED_ROW_BYTES;
    stretch t = {.step_items = apart ? LINE_ITEMS : STEP_ITEMS,
                 .stream_items = apart ? steps * LINE_ITEMS : LINE_ITEMS};
    int fine_turns = 0;
    for (i64 done = 0, detour = usual; done < steps; done += t.steps) {
        const place p = along_dense(j, first, done * t.step_items);
        t.first = (const ITEM *)m.x + p.x;
        t.steps = lesser(usual, steps - done);
        if (add_stretch(s, j, t, &fine_turns)) {
            detour = usual;
            continue;
        }
        t.steps = lesser(detour, steps - done);
        detour *= 4;
        for (int k = 0; k < (apart ? STREAMS : 1); k++)
            add_plainly(s, j, m, along_dense(j, p, k * t.stream_items), t.steps * t.step_items);
    }
    if (length % STEP_ITEMS)
        add_plainly(s, j, m, along_dense(j, first, steps * STEP_ITEMS), length % STEP_ITEMS);
}

/* On the host, a tile's rows are one part. */
static __attribute__((noinline)) void long_rows(const job *j, memories m) {
    for (u32 output = 0; output < j->outer; output++) {
        state s;
        state_init(&s);
        for (u32 middle = 0; middle < j->middle; middle++)
            add_long_run(&s, j, m, place_of(j, output, middle, 0), j->inner);
        merge_lanes(&s);
        leave_state(&s, j, m, 0, output, 1);
    }
}

#endif

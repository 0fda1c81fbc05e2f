/* Stretches of a long row, which a short cut condenses into a few terms of a state. A short cut
 * rests on what a whole stretch has in common, so it may find that it does not apply. Then it
 * returns false, and leaves the state as it was. */
#ifndef CLR_KERNELS_REDUCE_CPU_STRETCH_H
#define CLR_KERNELS_REDUCE_CPU_STRETCH_H

#include "kernels/reduce/cpu/runs.h"

/* A step reads a cache line from each stream. Its loads take turns at CHAINS accumulators, which
 * fill four registers. */
enum {
    LINE_ITEMS = 64 / sizeof(ITEM) > LANES ? 64 / sizeof(ITEM) : LANES,
    STEP_ITEMS = STREAMS * LINE_ITEMS,
    STEP_LOADS = STEP_ITEMS / LANES,
    CHAINS = 8 * LANES > REGISTER_BYTES ? 2 : 4
};

typedef struct {
    GLOBAL const ITEM *x, *y;
    i64 steps, step_items, stream_items;
    place first;
    i64 dropped; /* of its items are zeros that stand for terms which a filter has dropped */
} stretch;

/* The terms that it gives to each lane. */
INLINE longs count_of(stretch t) {
    return t.steps * STEP_LOADS - (TRUTH(LANE_NUMBERS(i64) == 0) & t.dropped);
}

INLINE GLOBAL const ITEM *line_of(stretch t, GLOBAL const ITEM *operand, i64 step, int stream) {
    return operand + (step * t.step_items + stream * t.stream_items);
}

INLINE void prefetch_line(GLOBAL const ITEM *line) {
    PREFETCH((size_t)line + (PREFETCH_BYTES >> TWO_OPERANDS), 1);
}

INLINE items load_of(stretch t, GLOBAL const ITEM *operand, i64 step, int load) {
    GLOBAL const ITEM *line = line_of(t, operand, step, load % STREAMS);
    if (load < STREAMS) prefetch_line(line);
    return LOAD(ITEM, line + load / STREAMS * LANES);
}

/* For loops over the items of a step's lines, which compilers make vectors of whatever LANES is. */
#define LINE_LOOP _Pragma("GCC unroll 2") /* which then keeps a line in two registers of AVX2 */

INLINE void find_lines(stretch t, i64 step, GLOBAL const ITEM *lines[STREAMS]) {
    UNROLL
    for (int stream = 0; stream < STREAMS; stream++)
        prefetch_line(lines[stream] = line_of(t, t.x, step, stream));
}

#endif

/* A stretch is a part of a long row, which a short cut sums up into a few terms of a state. It is
 * read in steps, each of which takes one cache line from each of STREAMS places. */
#ifndef CLR_KERNELS_REDUCE_CPU_STRETCH_H
#define CLR_KERNELS_REDUCE_CPU_STRETCH_H

#include "kernels/reduce/cpu/runs.h"

/* The loads of a step take turns at CHAINS accumulators, which fill four registers. */
enum {
    LINE_ITEMS = 64 / sizeof(ITEM) > LANES ? 64 / sizeof(ITEM) : LANES,
    STEP_ITEMS = STREAMS * LINE_ITEMS,
    STEP_LOADS = STEP_ITEMS / LANES,
    CHAINS = 8 * LANES > REGISTER_BYTES ? 2 : 4
};

typedef struct {
    GLOBAL const ITEM *x, *y;
    i64 steps;
    i64 step_items, stream_items; /* from one step to the next, and from one stream to the next */
} stretch;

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

#endif

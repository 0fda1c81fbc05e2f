/* How the CPU-shaped traversals bring elements to a state when no short cut applies. Each loop is
 * compiled once, and serves both rows and columns. */
#ifndef CLR_KERNELS_REDUCE_CPU_RUNS_H
#define CLR_KERNELS_REDUCE_CPU_RUNS_H

#include "kernels/reduce/state/state.h"

/* A device builds only the way to load a block that its launch needs. The host has blocks for
 * dense tiles only, since it gathers most others, and none for the states that picks/ serves. */
#if ON_DEVICE
#define TAKES_BLOCKS(j) true
#define BLOCKS_ARE_DENSE IS_DENSE(0)
#else
#define TAKES_BLOCKS(j) (IS_DENSE(j) && !(STATE_HAS(STATE, PICKS) && LANES > 1))
#define BLOCKS_ARE_DENSE true
#endif

/* `count` vectors of terms, `step` apart, down each vector of `columns`. Each vector of columns has
 * its own state. The lanes before `skipped` do not count. */
typedef struct {
    place first, step;
    i64 count;
    int columns, skipped;
} vector_walk;

OUTLINE void add_vectors(state *restrict states, const job *restrict j, const memories *memory,
                         const vector_walk *given) {
    const vector_walk v = *given;
    const memories m = *memory;
    const int lanes = (int)lesser(LANES, v.columns);
    const keys lane = LANE_NUMBERS(KEY);
    const keys wanted = TRUTH((lane >= SPLAT(KEY, v.skipped)) & (lane < SPLAT(KEY, lanes)));
    const bool dense = IS_DENSE(j) && lanes == LANES;
    for (int k = 0; k * LANES < v.columns; k++) {
        place p = along_inner(j, v.first, column_of(k, v.columns));
        for (i64 left = v.count; left > 0; left--, p = advance(p, v.step, 1)) {
            terms t = load_terms(j, m, p, lanes, dense, IS_FILTERED(j));
            if (LANES > 1) PREFETCH((size_t)m.x + p.x * TYPE_BYTES(ELEMENT) + PREFETCH_BYTES, 1);
            drop_lanes(&t, wanted);
            state_add(&states[k], &t, 1, j);
        }
    }
}

/* Where blocks of terms lie. There are `sweeps` sweeps, `step` apart. A sweep has `count` blocks,
 * which start `pitch` items apart along `inner`, but never beyond `last`. Each block of a sweep
 * goes to the state `state_step` after that of the block before. A block is BLOCK / 2 pairs of
 * vectors: the pairs lie `apart`, and the two vectors of a pair lie `near`. */
typedef struct {
    place first, step, apart, near;
    i64 sweeps, count, pitch, last, state_step;
    i64 prefetch_bytes;
} block_walk;

INLINE void sweep_blocks(state *restrict states, const job *restrict j, memories m, block_walk b,
                         bool filtered) {
    for (; b.sweeps > 0; b.sweeps--, b.first = advance(b.first, b.step, 1)) {
        state *s = states;
        for (i64 at = 0; at < b.count * b.pitch; at += b.pitch, s += b.state_step) {
            const i64 item = lesser(at, b.last);
            place places[BLOCK];
            terms block[BLOCK];
            UNROLL
            for (int k = 0; k < BLOCK; k++) {
                const place start = advance(advance(b.first, b.apart, k / 2), b.near, k % 2);
                places[k] =
                    BLOCKS_ARE_DENSE ? along_dense(j, start, item) : along_inner(j, start, item);
                block[k] = load_terms(j, m, places[k], LANES, BLOCKS_ARE_DENSE, false);
            }
            /* Once for each cache line. */
            if (LANES > 1 && at * sizeof(ITEM) % 64 == 0) {
                UNROLL
                for (int k = 0; k < BLOCK; k++) {
                    PREFETCH((size_t)m.x + b.prefetch_bytes + places[k].x * TYPE_BYTES(ELEMENT), 2);
                    if (READS_Y(j))
                        PREFETCH((size_t)m.y + b.prefetch_bytes + places[k].y * TYPE_BYTES(ELEMENT),
                                 2);
                }
            }
            if (filtered) filter_terms(j, m, places, BLOCK, LANES, BLOCKS_ARE_DENSE, block);
            state_add(s, block, BLOCK, j);
        }
    }
}

OUTLINE void add_blocks(state *restrict states, const job *j, const memories *m,
                        const block_walk *b) {
#if ON_DEVICE || LANES == 1
    sweep_blocks(states, j, *m, *b, IS_FILTERED(j));
#else
    if (IS_FILTERED(j))
        sweep_blocks(states, j, *m, *b, true);
    else
        sweep_blocks(states, j, *m, *b, false);
#endif
}

INLINE place inner_step(const job *j, i64 steps) {
    const place origin = {0, 0, 0};
    return along_inner(j, origin, steps);
}

INLINE place middle_step(const job *j, i64 steps) {
    const place origin = {0, 0, 0};
    return along_middle(j, origin, steps);
}

/* Adds `length` neighbours along `inner`, spread over the lanes. */
OUTLINE void add_run(state *s, const job *j, const memories *m, place first, i64 length) {
    const i64 count = TAKES_BLOCKS(j) ? length / (BLOCK * LANES) : 0,
              done = count * (BLOCK * LANES);
    if (count > 0) {
        const bool streams = length * TYPE_BYTES(ELEMENT) >= STREAMED_ROW_BYTES;
        const block_walk b = {.first = first,
                              .apart = inner_step(j, streams ? done / (BLOCK / 2) : 2 * LANES),
                              .near = inner_step(j, LANES),
                              .sweeps = 1,
                              .count = count,
                              .pitch = streams ? 2 * LANES : BLOCK * LANES,
                              .last = length,
                              .prefetch_bytes = PREFETCH_BYTES};
        add_blocks(s, j, m, &b);
    }
    vector_walk v = {along_inner(j, first, done), inner_step(j, LANES), (length - done) / LANES,
                     LANES, 0};
    if (v.count > 0) add_vectors(s, j, m, &v);
    if (length % LANES == 0) return;
    /* The last load overlaps the one before, where there is one. */
    v.first = along_inner(j, first, greater(length - LANES, 0));
    v.count = 1;
    v.columns = (int)lesser(LANES, length);
    v.skipped = v.columns - (int)(length % LANES);
    add_vectors(s, j, m, &v);
}

/* One part of the rows of some neighbouring columns. */
typedef struct {
    place corner;
    i64 rows;
    int columns;
    u32 part, output; /* of the first column */
} strip;

/* Adds rows to the states of their columns. The rows of a block lie far apart, so that each
 * continues a stream of its own through memory. */
INLINE void add_rows(state *states, const job *j, const memories *m, place corner, i64 rows,
                     int columns) {
    const i64 sweeps = TAKES_BLOCKS(j) && columns >= LANES ? rows / BLOCK : 0;
    /* The next sweep reads the next row, which for narrow rows is not far enough ahead. */
    const i64 ahead = greater(j->x.middle * TYPE_BYTES(ELEMENT), PREFETCH_BYTES);
    const block_walk b = {.first = corner,
                          .step = middle_step(j, 1),
                          .apart = middle_step(j, 2 * sweeps),
                          .near = middle_step(j, sweeps),
                          .sweeps = sweeps,
                          .count = divide_up(columns, LANES),
                          .pitch = LANES,
                          .last = columns - LANES,
                          .state_step = 1,
                          .prefetch_bytes = ahead};
    if (b.sweeps > 0) add_blocks(states, j, m, &b);
    const vector_walk rest = {along_middle(j, corner, b.sweeps * BLOCK), b.step,
                              rows - b.sweeps * BLOCK, columns, 0};
    if (rest.count > 0) add_vectors(states, j, m, &rest);
}

#endif

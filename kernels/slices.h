/* The CPU-shaped traversals, which the host engine runs too. A worker reads a long slice by itself,
 * with no barrier and no local memory. */
#ifndef CLR_SLICES_H
#define CLR_SLICES_H

#include "state.h"

/* A row is read in this many places at once, which keeps more cache misses in flight. */
#define STREAMS 4

/* The processor's prefetcher takes a while to pick up a stream, so a shorter row is read as one. */
#define STREAMED_ROW_BYTES (256 << 10)

/* Two Zen 5 cores, 256 MiB of float32: a sum takes 8.9 ms so, 9.3 to 9.9 with half or twice the
 * distance into the second level, and 11.2 without. */
#define PREFETCH_BYTES 2048

INLINE void prefetch_ahead(const job *j, memories m, place p) {
    (void)j;
    PREFETCH((size_t)m.x + p.x * TYPE_BYTES(ELEMENT) + PREFETCH_BYTES, 1);
    if (READS_Y(j)) PREFETCH((size_t)m.y + p.y * TYPE_BYTES(ELEMENT) + PREFETCH_BYTES, 1);
}

/* Part `part` of `parts` begins here, on a multiple of `unit`. */
INLINE i64 part_start(u32 extent, u32 part, u32 parts, u32 unit) {
    if (parts == 1) return part ? extent : 0;
    return lesser(extent, divide_up(extent, unit) * part / parts * unit);
}

/* The host has one loop for all that is spread, filtered or not. */
#ifdef FEATURES
#define FILTERS_SPREAD(j) IS_FILTERED(j)
#else
#define FILTERS_SPREAD(j) true
#endif

/* Any one vector of terms, of which `lanes` exist and the first `skipped` have been added before.
 */
INLINE void add_vector(state *s, const job *j, memories m, place p, int skipped, int lanes) {
    const keys lane = CONVERT(KEY, lane_numbers());
    terms t = IS_DENSE(j) && lanes == LANES ? load_terms(j, m, p, LANES, true, FILTERS_SPREAD(j))
                                            : load_terms(j, m, p, lanes, false, FILTERS_SPREAD(j));
    drop_lanes(&t, TRUTH((lane >= SPLAT(KEY, skipped)) & (lane < SPLAT(KEY, lanes))));
    state_add(s, &t, 1, j);
}

/* Adds `length` items, a multiple of BLOCK vectors, taking `burst` vectors of each stream at once.
 */
INLINE void add_streams(state *s, const job *j, memories m, place first, i64 length, int burst,
                        bool dense, bool filtered) {
    const bool apart = length * TYPE_BYTES(ELEMENT) >= STREAMED_ROW_BYTES;
    const i64 stream = apart ? length / STREAMS : burst * LANES;
    const i64 step = (apart ? 1 : STREAMS) * burst * LANES, end = apart ? stream : length;
    terms block[BLOCK];
    for (i64 i = 0; i < end; i += step) {
        UNROLL
        for (int k = 0; k < STREAMS * burst; k++) {
            const i64 at = i + k / burst * stream + k % burst * LANES;
            const place p = dense ? along_dense(j, first, at) : along_inner(j, first, at);
            block[k] = load_terms(j, m, p, LANES, dense, filtered);
            if (dense && k % burst * sizeof(items) % 64 == 0) prefetch_ahead(j, m, p);
        }
        state_add(s, block, STREAMS * burst, j);
    }
}

/* Adds `length` neighbours along `inner`, spread over the lanes. */
INLINE void add_run(state *s, const job *j, memories m, place first, i64 length) {
    const int burst = BLOCK / STREAMS;
    i64 done = length - length % (BLOCK * LANES);
    if (!IS_DENSE(j))
        add_streams(s, j, m, first, done, 1, false, FILTERS_SPREAD(j));
    else if (IS_FILTERED(j))
        add_streams(s, j, m, first, done, burst, true, true);
    else
        add_streams(s, j, m, first, done, burst, true, false);

    if (IS_DENSE(j) && !IS_FILTERED(j) && length - done >= STREAMS * LANES) {
        add_streams(s, j, m, along_dense(j, first, done), STREAMS * LANES, 1, true, false);
        done += STREAMS * LANES;
    }
    for (; done < length; done += LANES) {
        /* The last load overlaps the one before, where there is one. */
        const i64 at = IS_DENSE(j) && done > 0 ? lesser(done, length - LANES) : done;
        add_vector(s, j, m, along_inner(j, first, at), (int)(done - at),
                   (int)lesser(LANES, length - at));
    }
}

/* A worker takes one part of `span` outputs. */
INLINE void slice_rows(const job *j, memories m, u32 worker) {
    const u32 parts = j->middle_parts * j->inner_parts, part = worker % parts;
    const u32 middle_part = part / j->inner_parts, inner_part = part % j->inner_parts;
    const i64 top = part_start(j->middle, middle_part, j->middle_parts, 1);
    const i64 bottom = part_start(j->middle, middle_part + 1, j->middle_parts, 1);
    const i64 left = part_start(j->inner, inner_part, j->inner_parts, BLOCK * LANES);
    const i64 right = part_start(j->inner, inner_part + 1, j->inner_parts, BLOCK * LANES);

    const u32 first = worker / parts * j->span, end = (u32)lesser(j->outer, (i64)first + j->span);
    for (u32 output = first; output < end; output++) {
        state s;
        state_init(&s);
        for (i64 middle = top; middle < bottom; middle++)
            add_run(&s, j, m, place_of(j, output, middle, left), right - left);
        merge_lanes(&s);
        leave_state(&s, j, m, part, output, 1);
    }
}

INLINE void add_block_of_rows(state *s, const job *j, memories m, place top, i64 apart, int n,
                              bool dense, bool filtered) {
    terms block[BLOCK];
    UNROLL
    for (int k = 0; k < n; k++) {
        const place p = along_middle(j, top, k * apart);
        block[k] = load_terms(j, m, p, LANES, dense, filtered);
        /* The next sweep reads the next row, which for narrow rows is not far enough ahead. */
        const i64 next_row = greater(j->x.middle * TYPE_BYTES(ELEMENT), PREFETCH_BYTES);
        if (n == BLOCK)
            PREFETCH((size_t)m.x + p.x * TYPE_BYTES(ELEMENT) + next_row, 2);
        else
            prefetch_ahead(j, m, p);
    }
    state_add(s, block, n, j);
}

/* Adds at most BLOCK rows, `apart` rows apart, to the states of `lanes` neighbouring columns. */
INLINE void add_rows(state *s, const job *j, memories m, place top, i64 apart, int rows,
                     int lanes) {
    if (IS_DENSE(j) && lanes == LANES && rows == BLOCK) {
        if (IS_FILTERED(j))
            add_block_of_rows(s, j, m, top, apart, BLOCK, true, true);
        else
            add_block_of_rows(s, j, m, top, apart, BLOCK, true, false);
        return;
    }
    int row = 0;
    for (; lanes == LANES && row + BLOCK / 2 <= rows; row += BLOCK / 2) {
        const place p = along_middle(j, top, row * apart);
        if (IS_DENSE(j))
            add_block_of_rows(s, j, m, p, apart, BLOCK / 2, true, FILTERS_SPREAD(j));
        else
            add_block_of_rows(s, j, m, p, apart, BLOCK / 2, false, FILTERS_SPREAD(j));
    }
    for (; row < rows; row++) add_vector(s, j, m, along_middle(j, top, row * apart), 0, lanes);
}

/* Sweeps one part of the rows across a strip of columns, a lane for each. The last vector of a
 * strip overlaps the one before, rather than leave lanes idle. */
INLINE void sweep_strip(const job *j, memories m, u32 part, u32 outer, i64 left, int columns) {
    const i64 top = part_start(j->middle, part, j->middle_parts, BLOCK);
    const i64 bottom = part_start(j->middle, part + 1, j->middle_parts, BLOCK);
    const int vectors = (int)divide_up(columns, LANES), lanes = (int)lesser(LANES, columns);
    state states[STRIP_COLUMNS(STATE) / LANES];

    /* The rows of a block lie far apart, so that each is the next of a stream of its own. States
     * rest in the array between sweeps only, so a few rows never touch it. */
    const i64 blocks = (bottom - top) / BLOCK, sweeps = greater(divide_up(bottom - top, BLOCK), 1);
    for (i64 sweep = 0; sweep < sweeps; sweep++) {
        const bool full = sweep < blocks;
        const i64 row = top + (full ? sweep : blocks * BLOCK);
        const place start = place_of(j, outer, row, left);
        for (int v = 0; v < vectors; v++) {
            const i64 column = lesser(v * LANES, columns - lanes);
            state s;
            if (sweep == 0)
                state_init(&s);
            else
                s = states[v];
            add_rows(&s, j, m, along_inner(j, start, column), full ? blocks : 1,
                     full ? BLOCK : (int)(bottom - row), lanes);
            if (sweep + 1 < sweeps)
                states[v] = s;
            else
                leave_state(&s, j, m, part, (u32)(outer * j->inner + left + column), lanes);
        }
    }
}

/* A worker takes one part of `span` strips, each `team` columns wide. */
INLINE void slice_columns(const job *j, memories m, u32 worker) {
    const u32 across = (u32)divide_up(j->inner, j->team), part = worker % j->middle_parts;
    const u32 first = worker / j->middle_parts * j->span;
    const u32 end = (u32)lesser((i64)j->outer * across, (i64)first + j->span);
    for (u32 strip = first; strip < end; strip++) {
        const i64 left = (i64)(strip % across) * j->team;
        sweep_strip(j, m, part, strip / across, left, (int)lesser(j->team, j->inner - left));
    }
}

#endif

/* Part of host_kernels.c: the traversal of long columns of floats for a sum, a band of rows at a
 * time. It proves its additions exact as sum_pieces() does. */
#ifndef CLR_CORE_HOST_LONG_COLUMNS_H
#define CLR_CORE_HOST_LONG_COLUMNS_H

#include "core/host_stretch.h"

enum { STRIP_VECTORS = STRIP_COLUMNS(STATE) / LANES };

/* The next `rows` rows of each stream, across a strip. */
typedef struct {
    place first;
    i64 rows, stream_rows;
    int columns, vectors;
} band;

INLINE bool has_long_columns(const job *j) {
    return j->middle >= LEAST_BAND_ROWS && j->inner >= LANES && IS_DENSE(j) && !IS_FILTERED(j) &&
           clr_inexact_flag_works();
}

/* The last vector of a strip overlaps the one before. */
INLINE i64 column_of(band b, int v) { return lesser((i64)v * LANES, b.columns - LANES); }

INLINE bool add_band_in_pieces(state *states, const job *j, memories m, band b, int pieces) {
    reals sums[STRIP_VECTORS][FINE_PIECES];
    memset(sums, 0, b.vectors * sizeof *sums);
    const i64 pitch = j->x.middle, ahead = greater(pitch * TYPE_BYTES(ELEMENT), PREFETCH_BYTES);
    clr_lower_inexact_flag();
    for (i64 row = 0; row < b.rows; row++) {
        for (int v = 0; v < b.vectors; v++) {
            const ITEM *at = (const ITEM *)m.x + (b.first.x + row * pitch + column_of(b, v));
            items bits[STREAMS];
            UNROLL
            for (int stream = 0; stream < STREAMS; stream++) {
                bits[stream] = LOAD(ITEM, at + stream * b.stream_rows * pitch);
                PREFETCH((size_t)(at + stream * b.stream_rows * pitch) + ahead, 2);
            }
            UNROLL
            for (int k = 0; k < pieces; k++) {
                reals sum = piece_of(bits[0], k, pieces);
                UNROLL
                for (int stream = 1; stream < STREAMS; stream++)
                    sum += piece_of(bits[stream], k, pieces);
                sums[v][k] += sum;
            }
        }
    }
    if (clr_inexact_flag(sums)) return false;
    for (int v = 0; v < b.vectors; v++)
        if (ANY(sums[v][0] - sums[v][0] != 0.0)) return false;
    for (int v = 0; v < b.vectors; v++) {
        states[v].count += b.rows * STREAMS;
        UNROLL
        for (int k = 0; k < pieces; k++) ball_add(&states[v].sum, sums[v][k]);
    }
    return true;
}

/* Not inlined, so that the two cuts do not each take room on the stack. */
static __attribute__((noinline)) bool add_band(state *states, const job *j, memories m, band b,
                                               bool fine) {
    return fine ? add_band_in_pieces(states, j, m, b, FINE_PIECES)
                : add_band_in_pieces(states, j, m, b, FINE_PIECES - 1);
}

/* For one stream. */
static __attribute__((noinline)) void add_band_plainly(state *states, const job *j, memories m,
                                                       band b) {
    for (i64 row = 0; row < b.rows; row += BLOCK) {
        const place top = along_middle(j, b.first, row);
        for (int v = 0; v < b.vectors; v++) {
            state s = states[v];
            add_rows(&s, j, m, along_dense(j, top, column_of(b, v)), 1,
                     (int)lesser(BLOCK, b.rows - row), LANES);
            states[v] = s;
        }
    }
}

INLINE void sweep_bands(const job *j, memories m, u32 outer, i64 left, int columns) {
    band b = {.stream_rows = j->middle / STREAMS,
              .columns = columns,
              .vectors = (int)divide_up(columns, LANES)};
    state states[STRIP_VECTORS];
    for (int v = 0; v < b.vectors; v++) state_init(&states[v]);

    /* The bands for which the coarse cut, and the fine one, are not worth another try. */
    int fine_turns = 0, plain_turns = 0;
    for (i64 row = 0; row < b.stream_rows; row += b.rows) {
        b.first = place_of(j, outer, row, left);
        b.rows = lesser(BAND_ROWS / STREAMS, b.stream_rows - row);
        if (--plain_turns <= 0) {
            if (--fine_turns <= 0 && !add_band(states, j, m, b, false))
                fine_turns = RETRY_STRETCHES;
            if (fine_turns > 0 && !add_band(states, j, m, b, true)) plain_turns = RETRY_STRETCHES;
        }
        for (int stream = 0; plain_turns > 0 && stream < STREAMS; stream++) {
            b.first = place_of(j, outer, row + stream * b.stream_rows, left);
            add_band_plainly(states, j, m, b);
        }
    }
    b.first = place_of(j, outer, STREAMS * b.stream_rows, left);
    b.rows = j->middle % STREAMS;
    add_band_plainly(states, j, m, b);
    for (int v = 0; v < b.vectors; v++)
        leave_state(&states[v], j, m, 0, (u32)((i64)outer * j->inner + left + column_of(b, v)),
                    LANES);
}

/* On the host, a tile's rows are one part. */
static __attribute__((noinline)) void long_columns(const job *j, memories m) {
    for (u32 outer = 0; outer < j->outer; outer++) {
        for (i64 next = 0; next < j->inner; next += j->team) {
            const i64 left = lesser(next, j->inner - LANES);
            sweep_bands(j, m, outer, left, (int)lesser(j->team, j->inner - left));
        }
    }
}

#endif

/* The short cut for sums of long columns: a band of rows at a time is added in pieces. */
#ifndef CLR_KERNELS_REDUCE_CPU_X86_LONG_COLUMNS_H
#define CLR_KERNELS_REDUCE_CPU_X86_LONG_COLUMNS_H

#include "kernels/reduce/cpu/x86/pieces.h"

enum { STRIP_VECTORS = STRIP_COLUMNS(STATE) / LANES };

/* The next `rows` rows of each stream, across a strip. */
typedef struct {
    place first;
    i64 rows, stream_rows;
    int columns, vectors;
} band;

INLINE void sweep_band(pieces *restrict sums, keys *restrict dropped, const job *restrict j,
                       memories m, band b, bool filtered, int cut) {
    const i64 ahead = greater(j->x.middle * TYPE_BYTES(ELEMENT), PREFETCH_BYTES);
    m.x += watch_rounding();
    for (i64 row = 0; row < b.rows; row++) {
        for (int v = 0; v < b.vectors; v++) {
            place places[STREAMS];
            terms t[STREAMS];
            UNROLL
            for (int stream = 0; stream < STREAMS; stream++) {
                places[stream] =
                    along_dense(j, along_middle(j, b.first, row + stream * b.stream_rows),
                                column_of(v, b.columns));
                t[stream] = load_terms(j, m, places[stream], LANES, true, false);
                PREFETCH((size_t)m.x + ahead + places[stream].x * TYPE_BYTES(ELEMENT), 2);
            }
            if (filtered) filter_terms(j, m, places, STREAMS, LANES, true, t);
            if (filtered)
                dropped[v] +=
                    (t[0].valid + t[1].valid) + (t[2].valid + t[3].valid) + SPLAT(KEY, STREAMS);
            UNROLL
            for (int k = 0; k < cut; k++) {
                reals sum = piece_of(widen(t[0].x), k, cut);
                UNROLL
                for (int stream = 1; stream < STREAMS; stream++)
                    sum += piece_of(widen(t[stream].x), k, cut);
                sums[v].of[k] += sum;
            }
        }
    }
}

/* `dropped` gets the number of terms that a filter has dropped in each column. */
INLINE bool sum_band(pieces *sums, keys *dropped, const job *j, memories m, band b, int cut) {
    for (int v = 0; v < b.vectors; v++) {
        sums[v] = no_pieces();
        dropped[v] = SPLAT(KEY, 0);
    }
    if (IS_FILTERED(j))
        sweep_band(sums, dropped, j, m, b, true, cut);
    else
        sweep_band(sums, dropped, j, m, b, false, cut);
    longs doubts = SPLAT(i64, 0);
    for (int v = 0; v < b.vectors; v++) doubts |= may_hide_nan(&sums[v], cut);
    return !has_rounded(sums) && !ANY(doubts != 0);
}

STATIC_ASSERT(STREAMS == 4, "sweep_band() counts the terms of four streams");

/* Adds as many of the first rows as the streams can share evenly, and returns how many. */
OUTLINE i64 add_bands(state *restrict states, const job *j, const memories *m, const strip *t) {
    band b = {.stream_rows = t->rows / STREAMS,
              .columns = t->columns,
              .vectors = (int)divide_up(t->columns, LANES)};
    pieces sums[STRIP_VECTORS];
    keys dropped[STRIP_VECTORS];
    cut_delays delays = {0};
    for (i64 row = 0; row < b.stream_rows; row += b.rows) {
        b.first = along_middle(j, t->corner, row);
        b.rows = lesser(BAND_ROWS / STREAMS, b.stream_rows - row);
        int cut = 0;
        TRY_CUTS(cut, &delays, sum_band, sums, dropped, j, *m, b);
        if (cut) repeat_note(j, *m, NOTE_SHORT_CUT);
        for (int v = 0; cut && v < b.vectors; v++)
            state_add_parts(&states[v], b.rows * STREAMS - CONVERT(i64, dropped[v]), sums[v].of,
                            cut, FINE_CUT);
        for (int stream = 0; !cut && stream < STREAMS; stream++)
            add_rows(states, j, m, along_middle(j, b.first, stream * b.stream_rows), b.rows,
                     b.columns);
    }
    return STREAMS * b.stream_rows;
}

#endif

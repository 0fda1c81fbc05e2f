/* The sum of a stretch, or of its float32 products, in pieces. */
#ifndef CLR_KERNELS_REDUCE_CPU_X86_STRETCH_PIECES_H
#define CLR_KERNELS_REDUCE_CPU_X86_STRETCH_PIECES_H

#include "kernels/reduce/cpu/stretch.h"
#include "kernels/reduce/cpu/x86/pieces.h"

#define STRETCH_LENGTH STRETCH_ITEMS

/* Lowers the inexact flag, before anything is computed from the stretch that this returns. */
INLINE stretch watched(stretch t) {
    const i64 zero = watch_rounding();
    t.x += zero;
    t.y += zero;
    return t;
}

INLINE bool sum_pieces(stretch t, pieces *totals, int cut) {
    pieces sums[CHAINS];
    UNROLL
    for (int k = 0; k < CHAINS; k++) sums[k] = no_pieces();
    t = watched(t);
    for (i64 step = 0; step < t.steps; step++) {
        UNROLL
        for (int load = 0; load < STEP_LOADS; load++) {
            reals x = widen(load_of(t, t.x, step, load));
            if (TWO_OPERANDS) x *= widen(load_of(t, t.y, step, load));
            add_pieces(&sums[load % CHAINS], x, cut);
        }
    }
    *totals = sums[0];
    UNROLL
    for (int piece = 0; piece < cut; piece++) {
        UNROLL
        for (int k = 1; k < CHAINS; k++) totals->of[piece] += sums[k].of[piece];
    }
    return !has_rounded(totals) && !ANY(may_hide_nan(totals, cut) != 0);
}

/* Returns the cut that has given the `totals`, or 0. */
INLINE int sum_in_pieces(stretch t, cut_delays *delays, pieces *totals) {
    int cut = 0;
    delays->fine = 0; /* add_long_run() has its own delays after a failure */
    TRY_CUTS(cut, delays, sum_pieces, t, totals);
    return cut;
}

#endif

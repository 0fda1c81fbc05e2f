/* The sum of a stretch, or of its float32 products, in pieces. */
#ifndef CLR_KERNELS_REDUCE_CPU_X86_STRETCH_PIECES_H
#define CLR_KERNELS_REDUCE_CPU_X86_STRETCH_PIECES_H

#include "kernels/reduce/cpu/x86/pieces.h"
#include "kernels/reduce/cpu/x86/watched.h"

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
    return !has_rounded(totals) && !ANY(flaw_of(totals, cut) != 0);
}

/* Returns the cut that has given the `totals`, or 0. */
INLINE int sum_in_pieces(stretch t, outlook *cuts, pieces *totals) {
    int cut = 0;
    cuts->fine = 0; /* add_long_run() spaces its tries */
    TRY_CUTS(cut, cuts, sum_pieces, t, totals);
    return cut;
}

#endif

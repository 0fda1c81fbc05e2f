/* The short cut for sums of a few terms each: a batch of outputs is added in pieces, the flag is
 * read once, and the outputs are finished a vector at a time. */
#ifndef CLR_KERNELS_REDUCE_CPU_X86_FEW_TERMS_H
#define CLR_KERNELS_REDUCE_CPU_X86_FEW_TERMS_H

#include "kernels/reduce/cpu/x86/pieces.h"

/* Term t of output o is item first + o * apart + t * pitch. */
typedef struct {
    i64 first, apart, pitch;
    int terms, outputs;
    bool dense; /* outputs are neighbours */
    bool along; /* terms are neighbours, and fill a vector */
} output_batch;

INLINE output_batch batch_of_rows(const job *j, u32 output, int outputs) {
    const output_batch b = {
        place_of(j, output, 0, 0).x, j->x.outer, 1, (int)j->inner, outputs, false, true};
    return b;
}

INLINE output_batch batch_of_columns(const job *j, const strip *t) {
    const bool dense = IS_DENSE(j), along = j->x.middle == 1 && t->rows >= LANES;
    const output_batch b = {
        t->corner.x, dense ? 1 : j->x.inner, j->x.middle, (int)t->rows, t->columns, dense, along};
    return b;
}

/* One step of a transposing sum. Lane k gets lane k plus lane k ^ `distance`: of `b` if k has that
 * bit, and else of `a`. */
INLINE reals add_pairs(reals a, reals b, int distance) {
    const longs upper = (LANE_NUMBERS(i64) & distance) != 0;
    const longs others = AS(i64, PICK(f64, upper, a, b));
    return PICK(f64, upper, b, a) + AS(f64, SWAP_LANES(i64, others, distance));
}

/* Sums a vector of outputs, with the lanes along the terms of each. */
INLINE pieces sum_along(GLOBAL const ITEM *first, output_batch b, int cut) {
    /* The first load drops the lanes that the next one has too. */
    const int head = (b.terms - 1) % LANES + 1;
    const items kept = CONVERT(ITEM, TRUTH(LANE_NUMBERS(i64) < head));
    pieces sums[LANES];
    UNROLL
    for (int row = 0; row < LANES; row++) {
        const reals x = widen(LOAD(ITEM, first + row * b.apart) & kept);
        UNROLL
        for (int k = 0; k < FINE_CUT; k++)
            sums[row].of[k] = k < cut ? piece_of(x, k, cut) : REALS(0);
    }
    for (int at = head;; at += LANES) {
        /* Rows mostly adjoin, so the prefetch treats them as one row, read LANES times as fast. */
        UNROLL
        for (int line = 0; line < (int)(LANES * sizeof(items)); line += 64)
            PREFETCH((size_t)(first + (i64)at * LANES) + line + FEW_PREFETCH_BYTES, 1);
        if (at == b.terms) break;
        UNROLL
        for (int row = 0; row < LANES; row++)
            add_pieces(&sums[row], widen(LOAD(ITEM, first + row * b.apart + at)), cut);
    }
    UNROLL
    for (int distance = LANES / 2; distance > 0; distance /= 2) {
        UNROLL
        for (int row = 0; row < LANES / 2; row++) {
            UNROLL
            for (int k = 0; k < cut; k++)
                if (row < distance)
                    sums[row].of[k] =
                        add_pairs(sums[row].of[k], sums[row + distance].of[k], distance);
        }
    }
    return sums[0];
}

/* Sums a vector of outputs, with a lane for each. */
INLINE pieces sum_across(GLOBAL const ITEM *first, output_batch b, int cut, bool dense) {
    /* If the terms of each output are neighbours, outputs mostly adjoin. Each term then moves
     * the prefetch on by a whole vector. */
    const size_t ahead = (size_t)first + FEW_PREFETCH_BYTES;
    pieces sums = no_pieces();
    for (int term = 0; term < b.terms; term++, first += b.pitch) {
        PREFETCH(!dense && b.pitch == 1 ? ahead + term * sizeof(items)
                                        : (size_t)first + PREFETCH_BYTES,
                 1);
        add_pieces(&sums, widen(load_items(first, b.apart, LANES, dense)), cut);
    }
    return sums;
}

/* A device builds only the ways that its launch can take. */
#if ON_DEVICE
#define MAY_BE_DENSE (TRAVERSAL == TRAVERSAL_SLICE_COLUMNS && IS_DENSE(0))
#define MAY_BE_SPREAD (TRAVERSAL == TRAVERSAL_SLICE_COLUMNS && !IS_DENSE(0))
#else
#define MAY_BE_DENSE true
#define MAY_BE_SPREAD true
#endif

INLINE bool sum_batch(pieces *sums, memories m, output_batch b, int cut) {
    GLOBAL const ITEM *corner = (GLOBAL const ITEM *)m.x + (b.first + watch_rounding());
    longs doubts = SPLAT(i64, 0);
    for (int v = 0; v * LANES < b.outputs; v++) {
        GLOBAL const ITEM *first = corner + column_of(v, b.outputs) * b.apart;
        pieces sum;
        if (MAY_BE_DENSE && (b.dense || !MAY_BE_SPREAD))
            sum = sum_across(first, b, cut, true);
        else if (b.along || !MAY_BE_SPREAD)
            sum = sum_along(first, b, cut);
        else
            sum = sum_across(first, b, cut, false);
        doubts |= may_hide_nan(&sum, cut);
        UNROLL
        for (int k = 0; k < cut; k++) sums[v].of[k] = sum.of[k];
    }
    return !has_rounded(sums) && !ANY(doubts != 0);
}

/* Adds and finishes the batch's outputs, from `output` on. False if the data does not suit. */
OUTLINE bool leave_batch(const job *restrict j, const memories *m, output_batch b, u32 output,
                         cut_delays *delays) {
    if (b.outputs < LANES) return false;
    pieces sums[FEW_BATCH / LANES];
    int cut = 0;
    TRY_CUTS(cut, delays, sum_batch, sums, *m, b);
    if (!cut) return false;
    repeat_note(j, *m, NOTE_SHORT_CUT);
    outlet out = {j, *m, output, LANES};
    for (int v = 0; v * LANES < b.outputs; v++) {
        /* A loop invariant, so the compiler works out once all that follows from the count. */
        const longs count = SPLAT(i64, b.terms);
        out.output = output + column_of(v, b.outputs);
        if (j->finish && state_finish_parts(count, sums[v].of, cut, FINE_CUT, out)) continue;
        state s;
        state_init(&s);
        state_add_parts(&s, count, sums[v].of, cut, FINE_CUT);
        leave_state(&s, j, m, 0, (u32)out.output, LANES);
    }
    return true;
}

#endif

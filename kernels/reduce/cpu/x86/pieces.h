/* What the short cuts to a sum share. They cut the bits of each term into pieces, and add each
 * piece to a plain double, which so has room for many. The sums are exact if the inexact flag stays
 * down. A `cut` is the number of pieces: a cut of 2 splits a float64 into 26 and 27 bits. */
#ifndef CLR_KERNELS_REDUCE_CPU_X86_PIECES_H
#define CLR_KERNELS_REDUCE_CPU_X86_PIECES_H

#include "kernels/reduce/cpu/runs.h"
#include "kernels/reduce/cpu/x86/inexact_flag.h"

/* A term is an element, or a product of two float32 ones. The coarse cut leaves 26 bits or more for
 * carries and the spread of the exponents, and the fine cut 35. */
enum {
    PRECISION = ELEMENT == TYPE_F64 ? 53
                : TWO_OPERANDS      ? 48
                                    : 24,
    COARSE_CUT = PRECISION > 24 ? 2 : 1,
    FINE_CUT = COARSE_CUT + 1
};

typedef struct {
    reals of[FINE_CUT];
} pieces;

INLINE reals head_of(reals x, int piece, int cut) {
    if (piece + 1 == cut) return x;
    return AS(f64, AS(u64, x) & ~(u64)0 << (53 - PRECISION * (piece + 1) / cut));
}

/* The first piece is not finite if the term is not. Cutting may remove the whole payload of a
 * signalling NaN, so the fine cut first makes it quiet, as widening a narrower NaN has done
 * already. */
INLINE reals piece_of(reals x, int piece, int cut) {
    if (ELEMENT == TYPE_F64 && cut == FINE_CUT) x += 0.0;
    const reals head = head_of(x, piece, cut);
    return piece ? subtract_aside(head, head_of(x, piece - 1, cut)) : head;
}

INLINE void add_pieces(pieces *sums, reals x, int cut) {
    UNROLL
    for (int k = 0; k < cut; k++) sums->of[k] += piece_of(x, k, cut);
}

INLINE pieces no_pieces(void) {
    pieces none;
    UNROLL
    for (int k = 0; k < FINE_CUT; k++) none.of[k] = REALS(0);
    return none;
}

/* A first piece that is not finite is the true sum, whatever the other pieces are. But the coarse
 * cut of a float64 NaN may leave an infinity. This finds the lanes in which that may have happened.
 */
INLINE longs may_hide_nan(const pieces *sums, int cut) {
    if (ELEMENT != TYPE_F64 || cut == FINE_CUT) return SPLAT(i64, 0);
    return TRUTH(size_of(sums->of[0]) == UNBOUNDED);
}

/* The cut to try first in a turn, or 0. */
INLINE int first_cut(cut_delays *delays) {
    if (--delays->fine > 0) return 0;
    return --delays->coarse > 0 ? FINE_CUT : COARSE_CUT;
}

/* Sets `cut` to the first for which attempt(..., cut) succeeds, or to 0. Each attempt is compiled
 * for its own cut. */
#define TRY_CUTS(cut, delays, attempt, ...)                                                        \
    do {                                                                                           \
        (cut) = first_cut(delays);                                                                 \
        if ((cut) == COARSE_CUT && !attempt(__VA_ARGS__, COARSE_CUT)) {                            \
            (delays)->coarse = RETRY_TURNS;                                                        \
            (cut) = FINE_CUT;                                                                      \
        }                                                                                          \
        if ((cut) == FINE_CUT && !attempt(__VA_ARGS__, FINE_CUT)) {                                \
            (delays)->fine = RETRY_TURNS;                                                          \
            (cut) = 0;                                                                             \
        }                                                                                          \
    } while (0)

#endif

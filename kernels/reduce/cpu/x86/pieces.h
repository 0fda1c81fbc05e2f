/* What the short cuts to a sum share. They cut each term's bits into pieces, which leaves a double
 * room to add many, and add those plainly. The sums are exact if none has rounded. */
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

/* The first piece is not finite if the term is not. A signalling NaN may have all its payload cut
 * off, so the fine cut first makes it quiet, as widening a narrower one has done already. */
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

/* Where the first piece is not finite, it is the true sum, and the others are of no account. But in
 * the coarse cut of float64 terms, an infinity may stand for a NaN. */
INLINE longs flaw_of(const pieces *sums, int cut) {
    if (ELEMENT != TYPE_F64 || cut == FINE_CUT) return SPLAT(i64, 0);
    return TRUTH(size_of(sums->of[0]) == UNBOUNDED);
}

/* For how many more turns each cut is not worth another try. */
typedef struct {
    i64 coarse, fine;
} outlook;

INLINE outlook first_outlook(void) {
    const i64 turns = can_watch_rounding() ? 0 : (i64)1 << 62;
    const outlook cuts = {turns, turns};
    return cuts;
}

/* The cut to try first in a turn, or 0. */
INLINE int first_cut(outlook *cuts) {
    if (--cuts->fine > 0) return 0;
    return --cuts->coarse > 0 ? FINE_CUT : COARSE_CUT;
}

/* Sets `cut` to the first for which attempt(..., cut) succeeds, or to 0. Each attempt is compiled
 * for its own cut. */
#define TRY_CUTS(cut, cuts, attempt, ...)                                                          \
    do {                                                                                           \
        (cut) = first_cut(cuts);                                                                   \
        if ((cut) == COARSE_CUT && !attempt(__VA_ARGS__, COARSE_CUT)) {                            \
            (cuts)->coarse = RETRY_TURNS;                                                          \
            (cut) = FINE_CUT;                                                                      \
        }                                                                                          \
        if ((cut) == FINE_CUT && !attempt(__VA_ARGS__, FINE_CUT)) {                                \
            (cuts)->fine = RETRY_TURNS;                                                            \
            (cut) = 0;                                                                             \
        }                                                                                          \
    } while (0)

#endif

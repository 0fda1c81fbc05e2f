/* The short cut to the moments of a stretch: three passes, while it is in the cache. */
#ifndef CLR_KERNELS_REDUCE_CPU_X86_STRETCH_MOMENTS_H
#define CLR_KERNELS_REDUCE_CPU_X86_STRETCH_MOMENTS_H

#include "kernels/reduce/cpu/stretch_ends.h"
#include "kernels/reduce/cpu/x86/anchored.h"
#include "kernels/reduce/cpu/x86/stretch_pieces.h"

#define STRETCH_LENGTH STRETCH_ITEMS
typedef outlook hints;

INLINE void add_to_squares(state *s, reals x) {
#if WIDE_SQUARES
    x = add_and_rest(&s->head, x);
#endif
    ball_add(&s->squares, x);
}

/* Adds the squares of the elements less `centre`, which must be exact differences within `reach`.
 *
 * No square exceeds the anchor. The rest of one is rounded once, and then at most once for each
 * term, each time by at most 2^-53 of `rest_sizes`. All of these are
 * multiples of the least element's squared ulp, as squares_error() needs. */
INLINE void add_centred_squares(state *s, stretch t, reals centre, reals reach) {
    const reals anchor = reach * reach * 2.0;
    anchored sums[CHAINS];
    sum_anchored(sums, t, false, centre, anchor);
    NO_UNROLL
    for (int k = 0; k < CHAINS; k++) {
        ball_add(&s->squares, add_and_rest(&sums[k].sum, -anchor));
        add_to_squares(s, sums[k].sum);
        ball_add(&s->squares, sums[k].rests);
        ball_account(&s->squares, sums[k].rest_sizes * (chain_terms(t) + 1));
    }
}

/* Exact but for underflow, which add_spread() allows for. */
INLINE void add_product_to_squares(state *s, reals a, reals b) {
    const reals product = a * b;
    add_to_squares(s, product);
    ball_add(&s->squares, product_minus(a, b, product));
}

/* add_centred_squares() keeps about 90 bits, too few for float64 data far from zero. But elements
 * within a factor of 2 differ exactly, and sum(x^2) = sum((x - c)^2) + 2 c sum(x) - n c^2. */
INLINE void add_spread(state *s, stretch t, reals least, reals greatest, reals size,
                       const pieces *totals) {
    const reals range = greatest - least;
    const bool centred = ELEMENT == TYPE_F64 && ANY(range * 4.0 < size);
    const reals centre = centred ? PICK(f64, range * 4.0 < size, least, REALS(0)) : REALS(0);
    add_centred_squares(s, t, centre, PICK(f64, centre == 0.0, size, range));
    if (centred) {
        const reals n = REALS((f64)t.steps * STEP_LOADS), centres = n * centre;
        const reals rest = product_minus(n, centre, centres);
        NO_UNROLL
        for (int k = 0; k < FINE_CUT + 2; k++)
            add_product_to_squares(s, k < FINE_CUT ? centre * 2.0 : -centre,
                                   k < FINE_CUT    ? totals->of[k]
                                   : k == FINE_CUT ? centres
                                                   : rest);
    }
    ball_normalise(&s->squares);
    if (IS_SCALED) s->squares.error += PICK(f64, size == 0.0, REALS(0), REALS(UNDERFLOW_LOSS));

    /* Across zero, the least magnitude is not known. */
    const reals finest = GREATEST(f64, GREATEST(f64, least, -greatest), REALS(0));
    s->finest = PICK(f64, size == 0.0, s->finest, LEAST(f64, finest, s->finest));
}

INLINE bool state_add_stretch(state *s, const job *j, const memories *m, stretch t, hints *h) {
    (void)m;
    terms ends[2];
    pieces totals;
    if (!find_ends(j, t, ends)) return false;
    const reals least = widen(ends[0].x), greatest = widen(ends[1].x);
    const reals size = GREATEST(f64, size_of(least), size_of(greatest));
    if (IS_SCALED && !are_usual(sizes_of(&size, 1), SCALE_OF(&s->total), FACTOR_RANGE_BITS))
        return false;
    const int cut = sum_in_pieces(t, h, &totals);
    if (!cut || ANY(totals.of[0] - totals.of[0] != 0.0))
        return false; /* the ends may have missed a NaN */
    s->total.count += t.steps * STEP_LOADS;
    NO_UNROLL
    for (int k = 0; k < cut; k++) ball_add(&s->total.sum, totals.of[k]);
    wide_range_add(&s->range, ends, 2);
    add_spread(s, t, least, greatest, size, &totals);
    return true;
}

#endif

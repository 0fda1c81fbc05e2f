/* The short cut to the moments of a stretch: three passes while it is in the cache, for the ends,
 * the sum and the squares. Zen 5, 2^17 elements: float64 takes 0.4 of the general loop's time and
 * float32 0.65, or with AVX2 0.33 and 0.55. */
#ifndef CLR_KERNELS_REDUCE_CPU_X86_STRETCH_MOMENTS_H
#define CLR_KERNELS_REDUCE_CPU_X86_STRETCH_MOMENTS_H

#include "kernels/reduce/cpu/x86/anchored.h"
#include "kernels/reduce/cpu/x86/stretch_pieces.h"

typedef cut_delays stretch_hints;

/* Each lane's least and greatest element, by plain comparisons. Those ignore the sign of a zero,
 * and may miss a NaN. */
INLINE void find_ends(stretch t, terms ends[2]) {
    VECTOR(FLOAT) least[STREAMS], greatest[STREAMS];
    UNROLL
    for (int k = 0; k < STREAMS; k++) least[k] = greatest[k] = AS(FLOAT, LOAD(ITEM, t.x));
    for (i64 step = 0; step < t.steps; step++) {
        UNROLL
        for (int load = 0; load < STEP_LOADS; load++) {
            const VECTOR(FLOAT) x = AS(FLOAT, load_of(t, t.x, step, load));
            const int k = load % STREAMS;
            least[k] = LEAST(FLOAT, least[k], x);
            greatest[k] = GREATEST(FLOAT, greatest[k], x);
        }
    }
    UNROLL
    for (int k = 1; k < STREAMS; k++) {
        least[0] = LEAST(FLOAT, least[0], least[k]);
        greatest[0] = GREATEST(FLOAT, greatest[0], greatest[k]);
    }
    ends[0] = make_terms(AS(ITEM, least[0]), SPLAT(ITEM, 0), 0);
    ends[1] = make_terms(AS(ITEM, greatest[0]), SPLAT(ITEM, 0), 0);
}

/* Adds the squares of the elements less `centre`, which must be exact differences within `reach`.
 *
 * No square exceeds the anchor. The rest of a square is rounded once, and then at most once for
 * each term, each time by at most 2^-53 of `rest_sizes`. All these numbers are multiples of the
 * least element's squared ulp, as squares_error() needs. */
INLINE void add_centred_squares(state *s, stretch t, reals centre, reals reach) {
    const reals anchor = reach * reach * 2.0;
    anchored_chain chains[CHAINS];
    sum_anchored(chains, t, false, centre, anchor);
    NO_UNROLL
    for (int k = 0; k < CHAINS; k++) {
        ball_add(&s->squares, add_and_rest(&chains[k].sum, -anchor));
        ball_add(&s->squares, add_to_head(s, chains[k].sum));
        ball_add(&s->squares, chains[k].rests);
        ball_account(&s->squares, chains[k].rest_sizes * (chain_terms(t) + 1));
    }
}

/* Exact but for underflow, which add_squares() allows for. */
INLINE void add_product_to_squares(state *s, reals a, reals b) {
    const reals product = a * b;
    ball_add(&s->squares, add_to_head(s, product));
    ball_add(&s->squares, product_minus(a, b, product));
}

/* add_centred_squares() keeps about 90 bits, too few for float64 data far from zero. But elements
 * within a factor of 2 differ exactly, and sum(x^2) = sum((x - c)^2) + 2 c sum(x) - n c^2. */
INLINE void add_squares(state *s, stretch t, reals least, reals range, reals size,
                        const pieces *totals) {
    const bool is_centred = ELEMENT == TYPE_F64 && ANY(range * 4.0 < size);
    const reals centre = is_centred ? kept(least, range * 4.0 < size) : REALS(0);
    add_centred_squares(s, t, centre, PICK(f64, centre == 0.0, size, range));
    if (is_centred) {
        const reals n = REALS((f64)t.steps * STEP_LOADS), centres = n * centre;
        NO_UNROLL
        for (int k = 0; k < FINE_CUT; k++) add_product_to_squares(s, centre * 2.0, totals->of[k]);
        add_product_to_squares(s, -centre, centres);
        add_product_to_squares(s, -centre, product_minus(n, centre, centres));
    }
    ball_normalise(&s->squares);
    if (IS_SCALED) s->squares.error += kept(REALS(UNDERFLOW_LOSS), size != 0.0);
}

INLINE bool state_add_stretch(state *s, const job *j, stretch t, stretch_hints *hints) {
    terms ends[2];
    find_ends(t, ends);
    const reals least = widen(ends[0].x), greatest = widen(ends[1].x);
    const reals size = GREATEST(f64, size_of(least), size_of(greatest));
    const i8 *types = j->reduction.result_type;
    if (types[FORMULA_MIN] >= 0 && ANY(least == 0.0)) return false;
    if (types[FORMULA_MAX] >= 0 && ANY(greatest == 0.0)) return false;
    if (IS_SCALED && !are_usual(sizes_of(&size, 1), SCALE_OF(&s->total), FACTOR_RANGE_BITS))
        return false;
    pieces totals;
    const int cut = sum_in_pieces(t, hints, &totals);
    if (!cut || ANY(totals.of[0] - totals.of[0] != 0.0)) return false;

    s->total.count += t.steps * STEP_LOADS;
    NO_UNROLL
    for (int k = 0; k < cut; k++) ball_add(&s->total.sum, totals.of[k]);
    wide_range_add(&s->range, ends, 2);
    add_squares(s, t, least, greatest - least, size, &totals);
    /* Across zero, the least magnitude is not known. */
    const reals finest = GREATEST(f64, GREATEST(f64, least, -greatest), REALS(0));
    s->finest = PICK(f64, size == 0.0, s->finest, LEAST(f64, finest, s->finest));
    return true;
}

#endif

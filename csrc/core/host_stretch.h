/* Part of host_kernels.c: short cuts that condense a stretch of floats into a few terms of a state.
 * They rest on what a whole stretch has in common, so each may find that it does not apply. */
#ifndef CLR_CORE_HOST_STRETCH_H
#define CLR_CORE_HOST_STRETCH_H

#include "core/inexact_flag.h"
#include "core/tuning.h"
#include "slices.h"

#if ELEMENT == TYPE_F32
#define FLOAT f32
#else
#define FLOAT f64
#endif
typedef VECTOR(FLOAT) floats;

/* A step reads a cache line from each stream. Each stream has its own accumulators. */
enum {
    LINE_ITEMS = 64 / sizeof(ITEM),
    STEP_ITEMS = STREAMS * LINE_ITEMS,
    STEP_LOADS = STEP_ITEMS / LANES
};

typedef struct {
    const ITEM *first;
    i64 steps, step_items, stream_items;
} stretch;

/* The load belongs to stream `load % STREAMS`. */
INLINE items load_of(stretch t, i64 step, int load) {
    const ITEM *line = t.first + step * t.step_items + load % STREAMS * t.stream_items;
    if (load < STREAMS) PREFETCH((size_t)line + PREFETCH_BYTES, 1);
    return LOAD(ITEM, line + (ptrdiff_t)(load / STREAMS) * LANES);
}

#if STATE != STATE_RANGE

/* Each element's bits are cut into pieces, which leaves a double room to add many. The coarse cut
 * leaves 26 bits or more for carries and the spread of the exponents, and the fine cut 35. */
enum { PRECISION = ELEMENT == TYPE_F32 ? 24 : 53, FINE_PIECES = ELEMENT == TYPE_F32 ? 2 : 3 };

INLINE reals head_of(reals x, int piece, int pieces) {
    if (piece + 1 == pieces) return x;
    return AS(f64, AS(u64, x) & ~(u64)0 << (53 - PRECISION * (piece + 1) / pieces));
}

/* The first piece is not finite if the element is not. */
INLINE reals piece_of(items bits, int piece, int pieces) {
    const reals x = widen(bits), head = head_of(x, piece, pieces);
    return piece ? subtract_aside(head, head_of(x, piece - 1, pieces)) : head;
}

/* Plain additions, which are exact if the processor says that none has rounded. */
INLINE bool sum_pieces(stretch t, int pieces, reals totals[FINE_PIECES]) {
    reals sums[FINE_PIECES][STREAMS] = {0};
    clr_lower_inexact_flag();
    for (i64 step = 0; step < t.steps; step++) {
        UNROLL
        for (int load = 0; load < STEP_LOADS; load++) {
            const items bits = load_of(t, step, load);
            UNROLL
            for (int k = 0; k < pieces; k++) sums[k][load % STREAMS] += piece_of(bits, k, pieces);
        }
    }
    UNROLL
    for (int k = 0; k < FINE_PIECES; k++) {
        totals[k] = sums[k][0];
        UNROLL
        for (int stream = 1; stream < STREAMS; stream++) totals[k] += sums[k][stream];
    }
    return !clr_inexact_flag(totals) && !ANY(totals[0] - totals[0] != 0.0);
}

/* `fine_turns` counts the stretches for which the coarse cut is not worth another try. */
INLINE bool add_to_total(total *to, stretch t, int *fine_turns, reals totals[FINE_PIECES]) {
    if (--*fine_turns <= 0 && !sum_pieces(t, FINE_PIECES - 1, totals))
        *fine_turns = RETRY_STRETCHES;
    if (*fine_turns > 0 && !sum_pieces(t, FINE_PIECES, totals)) return false;
    to->count += t.steps * STEP_LOADS;
    UNROLL
    for (int k = 0; k < FINE_PIECES; k++) ball_add(&to->sum, totals[k]);
    return true;
}

#endif
#if STATE != STATE_SUM

/* The least and the greatest, by comparisons of floats. Those ignore the sign of a zero, and may
 * miss a NaN, which a plain sum shows. For the moments, add_to_total() does. */
INLINE bool find_ends(const job *j, stretch t, terms ends[2]) {
    floats least[STREAMS], greatest[STREAMS], sums[STREAMS] = {0};
    UNROLL
    for (int k = 0; k < STREAMS; k++) least[k] = greatest[k] = AS(FLOAT, LOAD(ITEM, t.first));
    for (i64 step = 0; step < t.steps; step++) {
        UNROLL
        for (int load = 0; load < STEP_LOADS; load++) {
            const floats x = AS(FLOAT, load_of(t, step, load));
            const int k = load % STREAMS;
            least[k] = LEAST(FLOAT, least[k], x);
            greatest[k] = GREATEST(FLOAT, greatest[k], x);
            if (STATE == STATE_RANGE) sums[k] += x;
        }
    }
    UNROLL
    for (int k = 1; k < STREAMS; k++) {
        least[0] = LEAST(FLOAT, least[0], least[k]);
        greatest[0] = GREATEST(FLOAT, greatest[0], greatest[k]);
        sums[0] += sums[k];
    }
    ends[0] = make_terms(j, AS(ITEM, least[0]), SPLAT(ITEM, 0), 0);
    ends[1] = make_terms(j, AS(ITEM, greatest[0]), SPLAT(ITEM, 0), 0);
    const i8 *types = j->reduction.result_type;
    return !ANY(sums[0] != sums[0]) && !(types[RESULT_MIN] >= 0 && ANY(least[0] == 0)) &&
           !(types[RESULT_MAX] >= 0 && ANY(greatest[0] == 0));
}

#endif
#if STATE == STATE_MOMENTS

INLINE void add_to_squares(state *s, reals x) {
#if WIDE_SQUARES
    x = add_and_rest(&s->head, x);
#endif
    ball_add(&s->squares, x);
}

/* Adds the squares of the elements less `centre`, which must be exact differences within `reach`.
 *
 * Each sum starts at an anchor that no square exceeds, so a step at most doubles it, and what the
 * step has added is known exactly (Sterbenz). The rest of a square is rounded once, and then at
 * most once for each load, each time by at most 2^-53 of `sizes`. For float32 elements, all of
 * these are multiples of the least element's squared ulp, as squares_error() needs. */
INLINE void add_squares(state *s, stretch t, reals centre, reals reach) {
    const reals anchor = reach * reach * 2.0;
    reals sums[STREAMS], rests[STREAMS] = {0}, sizes[STREAMS] = {0};
    UNROLL
    for (int k = 0; k < STREAMS; k++) sums[k] = anchor;
    for (i64 step = 0; step < t.steps; step++) {
        UNROLL
        for (int load = 0; load < STEP_LOADS; load++) {
            const int k = load % STREAMS;
            const reals x = widen(load_of(t, step, load)) - centre, before = sums[k];
            const reals after = FUSED(x, x, before), rest = product_minus(x, x, after - before);
            sums[k] = after;
            rests[k] += rest;
            sizes[k] += size_of(rest);
        }
    }
    const i64 roundings = t.steps * (STEP_LOADS / STREAMS) + 1;
    UNROLL
    for (int k = 0; k < STREAMS; k++) {
        ball_add(&s->squares, add_and_rest(&sums[k], -anchor));
        add_to_squares(s, sums[k]);
        ball_add(&s->squares, rests[k]);
        ball_account(&s->squares, sizes[k] * (f64)roundings);
    }
}

/* Exact but for underflow, which spread_of() allows for. */
INLINE void add_product_to_squares(state *s, reals a, reals b) {
    const reals product = a * b;
    add_to_squares(s, product);
    ball_add(&s->squares, product_minus(a, b, product));
}

/* add_squares() keeps about 90 bits, too few for float64 data far from zero. But elements within a
 * factor of 2 differ exactly, and sum(x^2) = sum((x - c)^2) + 2 c sum(x) - n c^2. */
INLINE void add_spread(state *s, stretch t, const terms ends[2], const reals totals[FINE_PIECES]) {
    const reals least = widen(ends[0].x), greatest = widen(ends[1].x), range = greatest - least;
    const reals size = GREATEST(f64, size_of(least), size_of(greatest));
    if (ELEMENT == TYPE_F32 || !ANY(range * 4.0 < size)) {
        add_squares(s, t, REALS(0), size);
    } else {
        const reals centre = PICK(f64, range * 4.0 < size, least, REALS(0));
        const reals n = REALS((f64)t.steps * STEP_LOADS), centres = n * centre;
        add_squares(s, t, centre, PICK(f64, centre == 0.0, size, range));
        for (int k = 0; k < FINE_PIECES; k++) add_product_to_squares(s, centre * 2.0, totals[k]);
        add_product_to_squares(s, -centre, centres);
        add_product_to_squares(s, -centre, product_minus(n, centre, centres));
    }
    ball_normalise(&s->squares);
}

#endif

/* Leaves the state as it was if it returns false. */
INLINE bool add_stretch(state *s, const job *j, stretch t, int *fine_turns) {
#if STATE == STATE_SUM
    (void)j;
    reals totals[FINE_PIECES];
    return add_to_total(s, t, fine_turns, totals);
#elif STATE == STATE_RANGE
    (void)fine_turns;
    terms ends[2];
    if (!find_ends(j, t, ends)) return false;
    state_add(s, ends, 2, j);
    return true;
#else
    terms ends[2];
    reals totals[FINE_PIECES];
    if (!find_ends(j, t, ends) || !add_to_total(&s->total, t, fine_turns, totals)) return false;
    wide_range_add(&s->range, ends, 2);
    add_spread(s, t, ends, totals);
    return true;
#endif
}

#endif

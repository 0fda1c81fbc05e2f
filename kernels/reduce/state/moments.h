/* The fast tier's state for variances, deviations and describe(). variance.h finishes it.
 *
 * The variance is (n * sum(x^2) - sum(x)^2) / (n * (n - ddof)). A mean of 10^6 deviations cancels
 * 40 bits of that, so the squares are kept to about 100 bits for float32 and 150 for wider
 * elements. */
#ifndef CLR_KERNELS_REDUCE_STATE_MOMENTS_H
#define CLR_KERNELS_REDUCE_STATE_MOMENTS_H

#include "kernels/reduce/state/extremes.h"
#include "kernels/reduce/state/total.h"

/* Whether a square can have more bits than a double. */
#define WIDE_SQUARES (TYPE_BYTES(ELEMENT) > (TYPE_IS_FLOAT(ELEMENT) ? 4 : 2))

/* The squares have twice the scale of the total. */
typedef struct {
    total total;
    wide_range range;
#if WIDE_SQUARES
    reals head; /* the sum of squares is head + squares */
#endif
    ball squares;
#if TYPE_IS_FLOAT(ELEMENT)
    reals finest; /* at most the least magnitude that is not zero; has no scale */
#else
    ulongs wrapped; /* the sum as an integer */
#endif
} state;

INLINE void state_init(state *s) {
    total_init(&s->total);
    wide_range_init(&s->range);
    s->squares = ball_of(REALS(0));
#if WIDE_SQUARES
    s->head = REALS(0);
#endif
#if TYPE_IS_FLOAT(ELEMENT)
    s->finest = UNBOUNDED;
#else
    s->wrapped = SPLAT(u64, 0);
#endif
}

/* Returns what is left of x for `squares`. */
INLINE reals add_to_head(state *s, reals x) {
#if WIDE_SQUARES
    return add_and_rest(&s->head, x);
#else
    return (void)s, x;
#endif
}

INLINE void add_square(state *s, reals *lows, reals x) {
    const reals square = x * x;
    ball_add_loosely(&s->squares, lows, add_to_head(s, square));
    if (WIDE_SQUARES) ball_add_loosely(&s->squares, lows, product_minus(x, x, square));
}

INLINE void end_squares(state *s, reals lows) {
    ball_account(&s->squares, lows);
    ball_normalise(&s->squares); /* keeps `low`, and so the error, small */
}

#if IS_SCALED

/* The squares bound the sum. */
INLINE longs state_exponent(const state *s) {
    return (held_exponent(s->head) >> 1) + s->total.scale;
}

/* Gives the state the scale for elements with exponents up to `top`. */
OUTLINE void scale_moments(state *s, longs top) {
    const longs by = s->total.scale - scale_for(top, FACTOR_RANGE_BITS);
    if (!ANY(by != 0)) return;
    longs dropped = SPLAT(i64, 0);
    s->total.scale -= by;
    s->head = shifted(s->head, 2 * by, PRODUCT_RANGE_BITS, &dropped);
    rescale(&s->total.sum, by, FACTOR_RANGE_BITS);
    rescale(&s->squares, 2 * by, PRODUCT_RANGE_BITS);
    ball_allow_drops(&s->squares, dropped, PRODUCT_RANGE_BITS);
}

OUTLINE void fit_scale_to_terms(state *s, sizes found) {
    scale_moments(s, GREATEST(i64, state_exponent(s), top_exponent(found)));
    const longs dropped = drops_any(found, s->total.scale, FACTOR_RANGE_BITS);
    ball_allow_drops(&s->total.sum, dropped, FACTOR_RANGE_BITS);
    ball_allow_drops(&s->squares, dropped, PRODUCT_RANGE_BITS);
}

#elif TYPE_BYTES(ELEMENT) == 8

/* An integer that is x + rest has the square x^2 + rest * (2 x + rest). The rest has 11 bits at
 * most, so its square, and what rounding takes of 2 x rest, are small integers whose sum is exact.
 */
OUTLINE void add_rests_of_squares(state *s, const items *whole, int n) {
    reals lows = REALS(0);
    NO_UNROLL
    for (int k = 0; k < n; k++) {
        reals rest;
        const reals twice = sum_integers(&whole[k], 1, ELEMENT == TYPE_I64, &rest) * 2.0;
        const reals cross = twice * rest;
        ball_add_loosely(&s->squares, &lows, cross);
        ball_add_low_loosely(&s->squares, &lows, product_minus(twice, rest, cross) + rest * rest);
    }
    end_squares(s, lows);
}

#endif

#if TYPE_BYTES(ELEMENT) == 8 && !IS_SCALED && LANES > 1 && !ON_DEVICE
/* Most integers are small. Then doubles hold a block's sums exactly, and compare sooner. */
#define SMALL_BITS 24
STATIC_ASSERT(2 * BLOCK <= 1 << (53 - 2 * SMALL_BITS), "the squares add up in a double");

INLINE bool add_small_integers(state *s, const terms *block, int n) {
    const u64 bias = ELEMENT == TYPE_I64 ? 1 << SMALL_BITS : 0;
    ulongs seen = SPLAT(u64, 0);
    UNROLL
    for (int k = 0; k < n; k++) seen |= block[k].x + bias;
    if (n < BLOCK || ANY(seen >> (SMALL_BITS + (bias != 0)))) return false;
    const reals beyond = REALS(1 << (SMALL_BITS + 1));
    reals sum = REALS(0), squares = sum, least = beyond, greatest = -beyond, lows = sum;
    UNROLL
    for (int k = 0; k < n; k++) {
        const reals x = real_of(AS(i64, block[k].x));
        sum += x;
        squares += x * x;
        least = LEAST(f64, PICK(f64, block[k].valid, x, beyond), least);
        greatest = GREATEST(f64, PICK(f64, block[k].valid, x, -beyond), greatest);
    }
    terms ends[] = {block[0], block[0]};
    ends[0].x = integer_of(least);
    ends[1].x = integer_of(greatest);
    ends[0].valid = ends[1].valid = least <= greatest;
    wide_range_add(&s->range, ends, 2);
    s->wrapped += integer_of(sum);
    ball_add(&s->total.sum, sum);
    ball_add_loosely(&s->squares, &lows, add_to_head(s, squares));
    end_squares(s, lows);
    return true;
}
#else
#define add_small_integers(s, block, n) false
#endif

INLINE void state_add(state *s, const terms *block, int n, const job *j) {
    s->total.count += count_valid(block, n);
    if (add_small_integers(s, block, n)) return;
    wide_range_add(&s->range, block, n);
    reals x[2 * BLOCK], lows = REALS(0);
    widen_block(x, block, n);
#if IS_SCALED
    (void)j;
    sizes found = sizes_of(x, n);
    s->finest = LEAST(f64, found.least, s->finest);
    if (!are_usual(found, s->total.scale, FACTOR_RANGE_BITS)) {
        fit_scale_to_terms(s, found);
        scale_block(x, n, &found, s->total.scale, FACTOR_RANGE_BITS);
    }
    total_add_usual(&s->total, x, n, found);
#else
    total_add(&s->total, block, n, j);
#endif
    UNROLL
    for (int k = 0; k < n; k++) add_square(s, &lows, x[k]);
    end_squares(s, lows);

#if TYPE_IS_FLOAT(ELEMENT) && !IS_SCALED
    s->finest = LEAST(f64, widen(least_doubled(block, n) >> 1), s->finest); /* NaN for zeros */
#elif !TYPE_IS_FLOAT(ELEMENT)
    UNROLL
    for (int k = 0; k < n; k++) s->wrapped += widen_integers(block[k].x);
#endif
#if TYPE_BYTES(ELEMENT) == 8 && !IS_SCALED
    if (!ANY(sizes_of(x, n).most >= 0x1p53)) return;
    items aside[2 * BLOCK];
    UNROLL
    for (int k = 0; k < n; k++) aside[k] = block[k].x;
    add_rests_of_squares(s, aside, n);
#endif
}

INLINE void match_scales(state *a, state *b) {
    (void)a, (void)b;
#if IS_SCALED
    if (!ANY(a->total.scale != b->total.scale)) return;
    const longs top = GREATEST(i64, state_exponent(a), state_exponent(b));
    scale_moments(a, top);
    scale_moments(b, top);
#endif
}

INLINE void state_merge(state *s, const state *other) {
    state term = *other;
    match_scales(s, &term);
    total_merge(&s->total, &term.total);
    wide_range_merge(&s->range, &term.range);
    ball_merge(&s->squares, term.squares);
#if WIDE_SQUARES
    ball_add(&s->squares, add_to_head(s, term.head));
#endif
#if TYPE_IS_FLOAT(ELEMENT)
    s->finest = LEAST(f64, term.finest, s->finest);
#else
    s->wrapped += term.wrapped;
#endif
}

#endif

/* Dot products and 2-norms in the fast tier. */
#ifndef CLR_KERNELS_REDUCE_STATE_DOT_H
#define CLR_KERNELS_REDUCE_STATE_DOT_H

#include "kernels/reduce/state/total.h"

/* As in a total, `sum.high` is infinite or NaN just where the true sum is. */
typedef struct {
    ball sum;
#if IS_SCALED
    longs scale; /* even, so that a root has half of it */
#endif
} state;

INLINE void state_init(state *s) {
    s->sum = ball_of(REALS(0));
#if IS_SCALED
    s->scale = SPLAT(i64, 0);
#endif
}

#if IS_SCALED

/* Multiplies the mantissas, one of them scaled by the exponent of the product. If either is not
 * finite, their product is the true one as it stands. */
OUTLINE void add_unusual(state *s, const reals *x, const reals *y, int n) {
    longs exponents[2 * BLOCK], top = SPLAT(i64, NO_EXPONENT), dropped = SPLAT(i64, 0);
    NO_UNROLL
    for (int k = 0; k < n; k++) {
        exponents[k] = exponent_of(x[k]) + exponent_of(y[k]);
        top = GREATEST(i64, top, exponents[k]);
    }
    fit_scale(&s->sum, &s->scale, top, PRODUCT_RANGE_BITS);
    ball sum = s->sum;
    NO_UNROLL
    for (int k = 0; k < n; k++) {
        const reals a = mantissa_of(x[k]), b = mantissa_of(y[k]);
        const reals factor = factor_within(exponents[k] - s->scale, PRODUCT_RANGE_BITS, &dropped);
        ball_add_product(&sum, PICK(f64, size_of(a * b) < UNBOUNDED, a * factor, a), b);
    }
    ball_allow_drops(&sum, dropped, PRODUCT_RANGE_BITS);
    s->sum = sum;
}

OUTLINE void fit_scale_to_squares(state *s, sizes found) {
    fit_scale(&s->sum, &s->scale, 2 * top_exponent(found), PRODUCT_RANGE_BITS);
    ball_allow_drops(&s->sum, drops_any(found, s->scale >> 1, FACTOR_RANGE_BITS),
                     PRODUCT_RANGE_BITS);
}

#endif

INLINE void add_squares(state *s, reals *x, int n) {
#if IS_SCALED
    sizes found = sizes_of(x, n);
    if (!are_usual(found, s->scale, FACTOR_RANGE_BITS)) {
        fit_scale_to_squares(s, found);
        scale_block(x, n, &found, s->scale >> 1, FACTOR_RANGE_BITS);
    }
#endif
    reals lows = REALS(0);
    UNROLL
    for (int k = 0; k < n; k++) {
        const reals square = x[k] * x[k];
        ball_add_loosely(&s->sum, &lows, square);
        if (ELEMENT == TYPE_F64)
            ball_add_low_loosely(&s->sum, &lows, product_minus(x[k], x[k], square));
    }
    ball_account(&s->sum, lows);
}

INLINE void add_each_product(state *s, const reals *x, const reals *y, int n) {
#if IS_SCALED
    const sizes first = sizes_of(x, n), second = sizes_of(y, n);
    const sizes found = {GREATEST(f64, first.most, second.most),
                         LEAST(f64, first.least, second.least)};
    if (!are_usual(found, s->scale, FACTOR_RANGE_BITS)) {
        reals aside[2][2 * BLOCK]; /* in memory, so that the usual terms need not be */
        UNROLL
        for (int k = 0; k < n; k++) {
            aside[0][k] = x[k];
            aside[1][k] = y[k];
        }
        add_unusual(s, aside[0], aside[1], n);
        return;
    }
#endif
    UNROLL
    for (int k = 0; k < n; k++) {
        if (ELEMENT == TYPE_F64)
            ball_add_product(&s->sum, x[k], y[k]);
        else
            ball_add(&s->sum, x[k] * y[k]); /* at most 48 bits */
    }
}

INLINE void state_add(state *s, const terms *block, int n, const job *j) {
    reals x[2 * BLOCK], y[2 * BLOCK];
    widen_block(x, block, n);
    if (IS_SQUARES(j)) {
        add_squares(s, x, n);
        return;
    }
    UNROLL
    for (int k = 0; k < n; k++) y[k] = widen(block[k].y);
    add_each_product(s, x, y, n);
}

INLINE void state_merge(state *s, const state *other) {
    state term = *other;
    SHARE_SCALE(s, &term, PRODUCT_RANGE_BITS);
    ball_merge(&s->sum, term.sum);
}

/* The sum is of squares for a norm, and else of products. */
INLINE void state_finish(const state *s, outlet out) {
    ball_view v;
    v.count = REALS(0);
    v.sums[OF_XX] = v.sums[OF_XY] = s->sum;
    v.specials[OF_XX] = v.specials[OF_XY] = s->sum.high;
    v.scales[0] = v.scales[1] = SCALE_OF(s) >> 1;
    deliver_from_view(&v, FIELD_XX | FIELD_XY, OF_XY, out,
                      wants(out, FORMULA_ROOT) ? FORMULA_ROOT : FORMULA_SUM);
}

#endif

/* Balls with a third double, for what needs about 150 bits. A term may go in at any level, since
 * all steps are exact or add to the error. But the error stays zero only if its level suits its
 * size. */
#ifndef CLR_KERNELS_ARITH_TRIPLE_H
#define CLR_KERNELS_ARITH_TRIPLE_H

#include "kernels/arith/ball.h"

/* Stands for top + rest. */
typedef struct {
    reals top;
    ball rest;
} triple;

INLINE void triple_add(triple *t, reals x) { ball_add(&t->rest, add_and_rest(&t->top, x)); }

/* The product must not underflow, nor its rest. */
INLINE void triple_add_product(triple *t, reals x, reals y) {
    const reals product = x * y;
    triple_add(t, product);
    ball_add(&t->rest, product_minus(x, y, product));
}

INLINE void triple_merge(triple *t, const triple *other) {
    triple_add(t, other->top);
    ball_merge(&t->rest, other->rest);
}

/* Moves up what has not cancelled. An exact zero ends as three zeros. */
INLINE void triple_normalise(triple *t) {
    t->rest.high = add_and_rest(&t->top, t->rest.high);
    ball_normalise(&t->rest);
    t->rest.high = add_and_rest(&t->top, t->rest.high);
}

INLINE ball ball_of_triple(const triple *t) {
    const ball b = {t->top, t->rest.high, t->rest.error + size_of(t->rest.low)};
    return b;
}

/* -1, 0 or 1, or NaN where the sign is not known. */
INLINE reals triple_sign(triple t) {
    triple_normalise(&t);
    const reals doubt = size_of(t.rest.high) + size_of(t.rest.low) + t.rest.error;
    const reals unit = PICK(f64, t.top < 0.0, REALS(-1), REALS(1));
    const reals sign = PICK(f64, size_of(t.top) > doubt * 4.0, unit, NOT_A_NUMBER);
    return PICK(f64, size_of(t.top) + doubt == 0.0, REALS(0), sign);
}

#endif

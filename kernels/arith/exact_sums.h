/* The sums of an exact STATE, in limbs, for plain reductions. They need no
 * floating-point arithmetic, and are right for any input.
 *
 * A sum goes by its degree: 1 for the elements, and 2 for their squares or products. The limbs hold
 * any numbers in the range of ELEMENT. */
#ifndef CLR_KERNELS_ARITH_EXACT_SUMS_H
#define CLR_KERNELS_ARITH_EXACT_SUMS_H

#include "kernels/arith/limbs.h"
#include "kernels/base/traits.h"

#define HAS_SUM (STATE != STATE_EXACT_DOT)
#define HAS_PRODUCTS (STATE != STATE_EXACT_SUM)
#define SUM_LIMBS (HAS_SUM * LIMBS_FOR(TERM_BITS(ELEMENT)))
#define PRODUCT_LIMBS (HAS_PRODUCTS * LIMBS_FOR(2 * TERM_BITS(ELEMENT)))
STATIC_ASSERT(PRODUCT_LIMBS + 5 <= (ELEMENT == TYPE_F64 ? CLR_WIDE_DIGITS : CLR_NARROW_DIGITS),
              "a big number holds the squares times a count");

#define EACH_DEGREE                                                                                \
    UNROLL                                                                                         \
    for (int degree = 2 - HAS_SUM; degree <= 1 + HAS_PRODUCTS; degree++)

/* Only float64 has so many limbs that it pays to know which are in use. */
#define HAS_SPANS (ELEMENT == TYPE_F64)

typedef struct {
#if HAS_SPANS
    limb_span used[2]; /* by degree, from 1 */
#endif
    i64 limbs[SUM_LIMBS + PRODUCT_LIMBS];
} exact_sums;

INLINE int first_limb(int degree) { return degree == 1 ? 0 : SUM_LIMBS; }

#if HAS_SPANS

#define LAST_POSITION (TERM_BITS(TYPE_F64) - 53)
STATIC_ASSERT(LAST_POSITION / 32 + 4 <= LIMBS_FOR(TERM_BITS(TYPE_F64)) &&
                  (2 * LAST_POSITION + 64) / 32 + 4 <= LIMBS_FOR(2 * TERM_BITS(TYPE_F64)),
              "every span lies within the limbs");

INLINE limb_span used_limbs(const exact_sums *s, int degree) { return s->used[degree - 1]; }

INLINE void sums_clear(exact_sums *s) { s->used[0] = s->used[1] = limb_span_of(0, 0); }

INLINE void open_limbs(exact_sums *s, int degree, limb_span wanted) {
    limbs_open(s->limbs, &s->used[degree - 1], wanted);
}

#else

#define used_limbs(s, degree)                                                                      \
    limb_span_of(first_limb(degree), SUM_LIMBS + ((degree)-1) * PRODUCT_LIMBS)
#define open_limbs(s, degree, wanted) ((void)0)

INLINE void sums_clear(exact_sums *s) {
    for (int k = 0; k < SUM_LIMBS + PRODUCT_LIMBS; k++) s->limbs[k] = 0;
}

#endif

/* Returns the position of 2^exponent, with the limbs open for a magnitude of so many 64-bit `words`
 * there, and one more limb for its carries. */
INLINE int open_position(exact_sums *s, int degree, int exponent, int words) {
    (void)s, (void)words;
    const int position = exponent - degree * LEAST_UNIT(ELEMENT) + 32 * first_limb(degree);
    open_limbs(s, degree, limb_span_of(position >> 5, (position >> 5) + 2 * words + 2));
    return position;
}

/* A term that is not finite decodes to a position within the limbs; what it adds is never read. But
 * it would widen a span for nothing, as a zero would. */
INLINE bool is_left_out(number x) { return HAS_SPANS && (x.special || !x.magnitude); }

INLINE void sums_add(exact_sums *s, int degree, number x, bool wide) {
    if (is_left_out(x)) return;
    limbs_add(s->limbs, x.negative, x.magnitude, open_position(s, degree, x.exponent, 1), wide);
}

INLINE void sums_add_product(exact_sums *s, number a, number b) {
    if (is_left_out(a) || is_left_out(b)) return;
    const bool negative = a.negative != b.negative;
    const int position = open_position(s, 2, a.exponent + b.exponent, 2);
    limbs_add(s->limbs, negative, a.magnitude * b.magnitude, position, true);
    if (TYPE_BYTES(ELEMENT) == 8)
        limbs_add(s->limbs, negative, product_high(a.magnitude, b.magnitude), position + 64, true);
}

INLINE void sums_carry(exact_sums *s) { EACH_DEGREE limbs_carry(s->limbs, used_limbs(s, degree)); }

INLINE void sums_merge(exact_sums *s, const exact_sums *other) {
    EACH_DEGREE {
        const limb_span w = used_limbs(other, degree);
        if (w.low < w.high) open_limbs(s, degree, w);
        for (int k = w.low; k < w.high; k++) s->limbs[k] += other->limbs[k];
    }
}

INLINE void sums_export(const exact_sums *s, clr_big *sum, clr_big *products) {
    EACH_DEGREE {
        const limb_span w = used_limbs(s, degree);
        clr_big_set_limbs(degree == 1 ? sum : products, s->limbs + w.low, w.high - w.low,
                          degree * LEAST_UNIT(ELEMENT) + 32 * (w.low - first_limb(degree)));
    }
}

#endif

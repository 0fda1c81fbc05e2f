/* Sums in fixed point, whose limb k counts units of 2^(32 k) times the least possible term.
 * exact_sums.h has their arithmetic.
 *
 * A term adds less than 2^33 to any limb, and at most LIMB_TERMS are added between carries, so no
 * limb passes 2^62. Carrying brings all limbs but the last in use below 2^32, or 2^40 once a team
 * has merged them; an output has fewer than 2^20 records. The last has room for 2^63 terms. */
#ifndef CLR_KERNELS_ARITH_LIMBS_H
#define CLR_KERNELS_ARITH_LIMBS_H

#include "kernels/arith/bignum.h"

#define LIMB_TERMS (1 << 29)
STATIC_ASSERT(LIMB_TERMS <= (i64)1 << (62 - 33), "no limb overflows between carries");

/* Terms are multiples of 2^LEAST_UNIT(type), and below 2^TERM_BITS(type) of those units. */
#define LEAST_UNIT(type) (TYPE_IS_FLOAT(type) ? LEAST_EXPONENT(type) : 0)
#define TERM_BITS(type)                                                                            \
    (!TYPE_IS_FLOAT(type) ? 64 : ((type) == TYPE_F64 ? 1024 : 128) - LEAST_EXPONENT(type))
#define LIMBS_FOR(bits) ((bits) / 32 + 3)

/* The limbs in use. Those outside stand for zeros, whatever they hold, so that work follows the
 * exponents that are present. */
typedef struct {
    i32 low, high;
} limb_span;

INLINE limb_span limb_span_of(int low, int high) {
    const limb_span w = {low, high};
    return w;
}

/* Widens the span `w` to take in one that is not empty. */
INLINE void limbs_open(i64 *limbs, limb_span *w, limb_span wanted) {
    if (wanted.low >= w->low && wanted.high <= w->high) return;
    if (w->low == w->high) *w = limb_span_of(wanted.low, wanted.low);
    for (; w->low > wanted.low; w->low--) limbs[w->low - 1] = 0;
    for (; w->high < wanted.high; w->high++) limbs[w->high] = 0;
}

INLINE void limbs_carry(i64 *limbs, limb_span w) {
    for (int k = w.low; k < w.high - 1; k++) {
        limbs[k + 1] += limbs[k] >> 32;
        limbs[k] &= 0xffffffffU;
    }
}

/* Adds magnitude * 2^position. `wide` says that the magnitude may pass 2^32. */
INLINE void limbs_add(i64 *limbs, bool negative, u64 magnitude, int position, bool wide) {
    const i64 sign = negative ? -1 : 1;
    const int shift = position & 31;
    const u64 shifted = magnitude << shift;
    limbs += position >> 5;
    limbs[0] += sign * (i64)(shifted & 0xffffffffU);
    limbs[1] += sign * (i64)(shifted >> 32);
    if (wide) limbs[2] += sign * (i64)(magnitude >> 32 >> (32 - shift));
}

#endif

/* The fast tier's count and sum, which several states have. */
#ifndef CLR_KERNELS_REDUCE_STATE_TOTAL_H
#define CLR_KERNELS_REDUCE_STATE_TOTAL_H

#include "kernels/reduce/state/proven.h"

/* The elements as doubles. Exact, but for 64-bit integers. */
INLINE reals widen(items x) {
#if ELEMENT == TYPE_F64
    return AS(f64, x);
#elif ELEMENT == TYPE_F32
    return CONVERT(f64, AS(f32, x));
#elif ELEMENT == TYPE_F16
    return CONVERT(f64, widen_halves(x));
#elif TYPE_IS_SIGNED_INTEGER(ELEMENT)
    return CONVERT(f64, CONVERT(KEY, x));
#else
    return CONVERT(f64, x);
#endif
}

INLINE void widen_block(reals *x, const terms *block, int n) {
    UNROLL
    for (int k = 0; k < n; k++) x[k] = widen(block[k].x);
}

/* x where `witness` is finite, and zero elsewhere. */
INLINE reals where_finite(reals witness, reals x) {
    return PICK(f64, size_of(witness) < UNBOUNDED, x, REALS(0));
}

/* No finite terms can make `sum.high` overflow. So it is infinite or NaN just where the true sum
 * is, and then equal to it. */
typedef struct {
    longs count;
    ball sum;
#if IS_SCALED
    longs scale;
#endif
} total;

INLINE void total_init(total *t) {
    t->count = SPLAT(i64, 0);
    t->sum = ball_of(REALS(0));
#if IS_SCALED
    t->scale = SPLAT(i64, 0);
#endif
}

#if ELEMENT == TYPE_F16 || ELEMENT == TYPE_F32
/* Twice the bits of the least magnitude that is not zero, less one. Doubling drops the sign, and a
 * zero wraps around. */
INLINE items least_doubled(const terms *t, int n) {
    items least = ~SPLAT(ITEM, 0);
    UNROLL
    for (int k = 0; k < n; k++) {
        const items below = t[k].x + t[k].x - SPLAT(ITEM, 1);
        least = LEAST(ITEM, least, below);
    }
    return least;
}
#endif

/* Whether up to 16 terms add up in a double without rounding. A float32 has 24 bits, and the
 * carries need 4, which leaves 25 for the spread of the exponents. Every float16 fits in 40 bits,
 * and every integer here in 32. */
INLINE bool adds_exactly(const terms *t, int n) {
#if ELEMENT == TYPE_F32
    items most = SPLAT(u32, 0);
    UNROLL
    for (int k = 0; k < n; k++) {
        const items size = t[k].x + t[k].x;
        most = GREATEST(u32, most, size);
    }
    return !ANY(most - least_doubled(t, n) >= SPLAT(u32, (n <= 8 ? 26U : 25U) << 24));
#else
    (void)t, (void)n;
    return TYPE_BYTES(ELEMENT) < 8;
#endif
}

STATIC_ASSERT(2 * BLOCK <= 16, "a block's carries take 4 bits");

#if ELEMENT == TYPE_F64 && LANES > 1
/* The like for up to 8 usual float64 terms, each cut into its upper 26 bits and its lower 27, which
 * leaves 23 for the spread. It spares a third of the time. */
INLINE bool add_in_halves(ball *b, const reals *x, int n, sizes found) {
    if (n < 4 || n > 8 || ANY(found.most * 0x1p-23 >= found.least)) return false;
    reals upper = REALS(0), lower = REALS(0);
    UNROLL
    for (int k = 0; k < n; k++) {
        const reals top = AS(f64, AS(u64, x[k]) & SPLAT(u64, ~(u64)0 << 27));
        upper = k ? upper + top : top;
        lower = k ? lower + subtract_aside(x[k], top) : subtract_aside(x[k], top);
    }
    /* The upper bits of a NaN may be those of an infinity, but its lower half is then NaN. */
    ball_add(b, upper);
    ball_add(b, lower);
    return true;
}
#else
#define add_in_halves(b, x, n, found) ((void)(found), false)
#endif

#if ELEMENT == TYPE_F64

/* Adds the terms, and leaves the count. */
INLINE void total_add_usual(total *t, const reals *x, int n, sizes found) {
    if (add_in_halves(&t->sum, x, n, found)) return;
    UNROLL
    for (int k = 0; k < n; k++) ball_add(&t->sum, x[k]);
}

#elif TYPE_BYTES(ELEMENT) == 8

/* The exact sum of some integers, as a rounded one and its rest. Their upper and their lower words
 * add up without a carry. The second difference is exact, since the first sum is either exact or
 * mostly the upper words'. */
INLINE reals sum_integers(const items *x, int n, bool is_signed, reals *rest) {
    const u64 bias = is_signed ? SIGN_BIT(ELEMENT) : 0;
    ulongs uppers = SPLAT(u64, 0), lowers = uppers;
    UNROLL
    for (int k = 0; k < n; k++) {
        uppers += (x[k] ^ bias) >> 32;
        lowers += x[k] & 0xffffffffU;
    }
    const reals upper = real_of(AS(i64, uppers)) * 0x1p32 - (is_signed ? n * 0x1p63 : 0.0);
    const reals lower = real_of(AS(i64, lowers)), sum = upper + lower;
    *rest = lower - (sum - upper);
    return sum;
}

/* Adds the terms, and leaves the count. */
INLINE void total_add(total *t, const terms *block, int n, const job *j) {
    items x[2 * BLOCK];
    UNROLL
    for (int k = 0; k < n; k++) x[k] = block[k].x;
    reals rest;
    ball_add(&t->sum, sum_integers(x, n, ELEMENT == TYPE_I64 && !j->reduction.magnitudes, &rest));
    ball_add_low(&t->sum, rest);
}

#else

INLINE void total_add(total *t, const terms *block, int n, const job *j) {
    (void)j;
    if (n > 1 && adds_exactly(block, n)) {
        reals sum = widen(block[0].x);
        UNROLL
        for (int k = 1; k < n; k++) sum += widen(block[k].x);
        ball_add(&t->sum, sum);
        return;
    }
    UNROLL
    for (int k = 0; k < n; k++) ball_add(&t->sum, widen(block[k].x));
}

#endif

/* Both have one scale. */
INLINE void total_merge(total *t, const total *other) {
    t->count += other->count;
    ball_merge(&t->sum, other->sum);
}

/* FORMULA_MEAN, or a FORMULA_SUM that is a float. */
INLINE void total_finish(const total *t, outlet out, int result) {
    ball_view v;
    v.count = real_of(t->count);
    v.sums[OF_X] = t->sum;
    v.specials[OF_X] = t->sum.high;
    v.scales[0] = SCALE_OF(t);
    deliver_from_view(&v, FIELDS_OF_MEAN, OF_X, out, result);
}

#endif

/* The terms of the fast tier are doubles. A long term is a 64-bit integer that no double holds, and
 * is taken as two: the rounded integer, and its rest. */
#ifndef CLR_KERNELS_SCAN_TERMS_FAST_H
#define CLR_KERNELS_SCAN_TERMS_FAST_H

#include "kernels/base/half.h"
#include "kernels/base/lanes.h"
#include "kernels/base/number.h"
#include "kernels/scan/doubles.h"
#include "kernels/scan/job.h"

typedef u64 scan_term; /* a double's bits */

/* An integer that no double may hold stands as an infinity. */
INLINE scan_term term_of(u64 bits, int type) {
    if (type == TYPE_F64) return bits;
    union {
        u32 bits;
        f32 value;
    } single = {(u32)(type == TYPE_BF16 ? bits << 16 : bits)};
    if (type == TYPE_F16) single.value = FIRST_LANE(widen_halves(SPLAT(u16, bits)));
    const u64 whole = integer_value(bits, type), limit = (u64)1 << 53;
    if (type == TYPE_U64 ? whole > limit : type == TYPE_I64 && whole + limit > 2 * limit)
        return INFINITY_BITS(TYPE_F64);
    const union {
        f64 value;
        u64 bits;
    } wide = {TYPE_IS_FLOAT(type) ? (f64)single.value : (f64)(i64)whole};
    return wide.bits;
}

INLINE scan_term missing_term(const scan_job *j) { return j->skip_nan ? NAN_BITS(TYPE_F64) : 0; }

/* In an array of terms, a long term stands as an infinity in row k, and has its integer in row
 * CHUNK + k. */
INLINE ulongs long_term(ulongs x, u64 sign) {
    const long_integers parts = from_long_integers(x, sign);
    return AS(u64, PICK(f64, parts.rest == 0.0, parts.rounded, UNBOUNDED));
}

INLINE u64 sign_of_long_terms(int type) { return type == TYPE_I64 ? SIGN_BIT(TYPE_I64) : 0; }

/* The values of the terms `x`, given the row of their `integers`. */
INLINE long_integers long_values(reals x, const scan_term *integers, int type) {
    const long_integers all = from_long_integers(LOAD(u64, integers), sign_of_long_terms(type));
    const long_integers own = {PICK(f64, x == UNBOUNDED, all.rounded, x),
                               PICK(f64, x == UNBOUNDED, all.rest, REALS(0))};
    return own;
}

#endif

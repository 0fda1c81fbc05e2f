/* Vectors of doubles from types that AVX2 cannot convert. Each element comes in the low bytes of
 * its lane. `sign` is the sign bit of a signed type, and zero otherwise. */
#ifndef CLR_KERNELS_SCAN_DOUBLES_H
#define CLR_KERNELS_SCAN_DOUBLES_H

#include "kernels/arith/ball.h"

/* An integer below 2^52 is the fraction of its sum with that. */
INLINE reals from_short_integers(ulongs x, u64 sign) {
    return AS(f64, x ^ (AS(u64, REALS(0x1p52)) | sign)) - (0x1p52 + (f64)(i64)sign);
}

typedef struct {
    reals rounded, rest;
} long_integers;

/* Each half is a double, and the upper is zero or the larger, so three operations add them. */
INLINE long_integers from_long_integers(ulongs x, u64 sign) {
    const reals upper = from_short_integers(x >> 32, sign >> 32) * 0x1p32;
    const reals lower = from_short_integers(x & 0xffffffffU, 0), rounded = upper + lower;
    const long_integers parts = {rounded, lower - (rounded - upper)};
    return parts;
}

#endif

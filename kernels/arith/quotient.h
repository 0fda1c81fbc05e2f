/* The leading bits of a quotient, without a division of 128 bits, which devices lack. */
#ifndef CLR_KERNELS_ARITH_QUOTIENT_H
#define CLR_KERNELS_ARITH_QUOTIENT_H

#include "kernels/base/portable.h"

/* (x * 2^scale - a * b) / 2^shift, rounded down, where that is from 0 to 2^64. */
INLINE u64 product_rest(u64 x, int scale, u64 a, u64 b, int shift) {
    const u64 low = x << scale, product = a * b;
    const u64 high = (x >> (64 - scale)) - product_high(a, b) - (low < product);
    return high << (64 - shift) | (low - product) >> shift;
}

/* n * 2^62 / d, for n and d from 2^63, and too small by less than 1.01. The inverse falls short of
 * 2^96 / d by less than 2^-30 of it, so no step overshoots, and what is missing shrinks from 2^63
 * to 2^33 + 1, to 12, and then to what the last step rounds away. */
INLINE u64 leading_quotient(u64 n, u64 d) {
    const u64 inverse = ~(u64)0 / ((d >> 32) + 1);
    u64 quotient = product_high(n, inverse << 30);
    for (int step = 0; step < 2; step++)
        quotient += product_high(product_rest(n, 62, quotient, d, 34), inverse << 2);
    return quotient;
}

#endif

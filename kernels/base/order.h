/* Order keys: signed integers in the order of the numbers that they stand for, with -0.0 below +0.0
 * and NaNs beyond the infinities. */
#ifndef CLR_KERNELS_BASE_ORDER_H
#define CLR_KERNELS_BASE_ORDER_H

#include "kernels/base/types.h"

#define GREATEST_OF(t) ((i64)(~(u64)0 >> (65 - 8 * sizeof(t))))

/* `bits` is a signed integer `t`, or a vector of those, with a number of the `type` at its top.
 * This flips the magnitude of a negative float, or the top bit of an unsigned integer. So applied
 * to keys, it gives the numbers back. */
#define ORDER_KEYS(t, bits, type)                                                                  \
    ((bits) ^                                                                                      \
     ((bits) >> (int)(8 * sizeof(t) - 1) & (t)(TYPE_IS_FLOAT(type) ? GREATEST_OF(t) : 0)) ^        \
     (t)(TYPE_IS_UNSIGNED(type) ? ~GREATEST_OF(t) : 0))

/* Those of 64 that a number leaves unused. */
#define SPARE_BITS(type) (64 - 8 * TYPE_BYTES(type))

INLINE i64 order_key(u64 bits, int type) {
    const i64 top = (i64)(bits << SPARE_BITS(type));
    return ORDER_KEYS(i64, top, type);
}

INLINE u64 bits_of_key(i64 key, int type) {
    return (u64)ORDER_KEYS(i64, key, type) >> SPARE_BITS(type);
}

#endif

/* The order keys that selection works on. They are as base/order.h has them, but elements of up to
 * four bytes have keys of 32 bits. */
#ifndef CLR_KERNELS_SELECT_KEYS_H
#define CLR_KERNELS_SELECT_KEYS_H

#include "kernels/base/order.h"

#define KEY_BYTES_OF(type) (TYPE_BYTES(type) == 8 ? 8 : 4)

#define TYPE_HAS_NAN(type) (TYPE_IS_FLOAT(type) || (type) == TYPE_TIME)

/* The 64-bit keys of the least and the greatest number of a type. Its NaNs lie outside. */
INLINE i64 least_key(int type) {
    if (!TYPE_IS_FLOAT(type)) return ~GREATEST_OF(i64) + (type == TYPE_TIME);
    return order_key(INFINITY_BITS(type) | SIGN_BIT(type), type);
}

INLINE i64 greatest_key(int type) {
    return TYPE_IS_FLOAT(type) ? order_key(INFINITY_BITS(type), type) : GREATEST_OF(i64);
}

#endif

/* Elements as unsigned keys, so that both extremes are maxima. */
#ifndef CLR_KERNELS_GROUPED_KEYS_H
#define CLR_KERNELS_GROUPED_KEYS_H

#include "kernels/base/order.h"
#include "kernels/grouped/job.h"

INLINE bool is_zero_bits(u64 bits, int element) {
    return (TYPE_IS_FLOAT(element) ? bits & (SIGN_BIT(element) - 1) : bits) == 0;
}

/* Makes an order key unsigned, and perhaps reverses the order. */
INLINE u64 key_flips(bool reversed) { return reversed ? ~SIGN_BIT(TYPE_I64) : SIGN_BIT(TYPE_I64); }

/* NaN comes last in either order. The key of a float32 is the high half alone. */
INLINE u64 key_of(u64 bits, int element, bool reversed) {
    const u64 key =
        is_nan_bits(bits, element) ? ~(u64)0 : (u64)order_key(bits, element) ^ key_flips(reversed);
    return key & ~(u64)0 << SPARE_BITS(element);
}

INLINE u64 element_of_key(u64 key, int element, bool reversed) {
    return bits_of_key((i64)(key ^ key_flips(reversed)), element);
}

#endif

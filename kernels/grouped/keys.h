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

/* NaT is the least integer, and so is last in the reverse order already. In the usual one, it gets
 * there as all times move down by one. */
INLINE u64 key_shift(int type, bool reversed) { return type == TYPE_TIME && !reversed; }

/* NaN comes last in either order. The key of a float32 is the high half alone. */
INLINE u64 key_of(u64 bits, int type, bool reversed) {
    if (!TYPE_IS_FLOAT(type))
        return (bits - key_shift(type, reversed)) ^ key_flips(reversed) ^
               (type == TYPE_U64 ? SIGN_BIT(type) : 0);
    const u64 key =
        is_nan_bits(bits, type) ? ~(u64)0 : (u64)order_key(bits, type) ^ key_flips(reversed);
    return key & ~(u64)0 << SPARE_BITS(type);
}

INLINE u64 element_of_key(u64 key, int type, bool reversed) {
    return bits_of_key((i64)(key ^ key_flips(reversed)), type) + key_shift(type, reversed);
}

#endif

/* What term_of() makes of an element, for a whole vector of them. Each element comes in the low
 * bytes of its lane. */
#ifndef CLR_KERNELS_SCAN_CPU_DECODE_HOST_H
#define CLR_KERNELS_SCAN_CPU_DECODE_HOST_H

#include "kernels/base/half.h"
#include "kernels/scan/doubles.h"
#include "kernels/scan/state.h"

/* Replaces each step's `x` with the expression. */
#define MAP_STEPS(expression)                                                                      \
    do {                                                                                           \
        NO_UNROLL                                                                                  \
        for (int k = 0; k < count; k++) {                                                          \
            const ulongs x = LOAD(u64, steps[k]);                                                  \
            STORE(u64, expression, steps[k]);                                                      \
        }                                                                                          \
    } while (0)

INLINE ulongs swap_bytes(ulongs x, int bytes) {
    x = (x & 0x00ff00ff00ff00ffU) << 8 | (x >> 8 & 0x00ff00ff00ff00ffU);
    x = (x & 0x0000ffff0000ffffU) << 16 | (x >> 16 & 0x0000ffff0000ffffU);
    return (x << 32 | x >> 32) >> (64 - 8 * bytes);
}

OUTLINE void swap_steps(u64 (*steps)[LANES], int count, int bytes) {
    MAP_STEPS(swap_bytes(x, bytes));
}

/* Only the fast tier's terms are doubles. Extremes compare floats in their own type. */
INLINE void decode_floats(u64 (*steps)[LANES], int count, int type) {
    if (!STATE_HAS(STATE, FAST_TIER) || type == TYPE_F64) return;
    if (type == TYPE_F16) {
        MAP_STEPS(AS(u64, CONVERT(f64, widen_halves(CONVERT(u16, CONVERT(u32, x))))));
    } else {
        const int shift = type == TYPE_BF16 ? 16 : 0;
        MAP_STEPS(AS(u64, CONVERT(f64, AS(f32, CONVERT(u32, x << shift)))));
    }
}

/* Unless it `rounds`, a 64-bit integer becomes a long term. */
INLINE void decode_integers(u64 (*steps)[LANES], int count, int type, bool rounds) {
    const u64 sign = TYPE_IS_SIGNED_INTEGER(type) ? SIGN_BIT(type) : 0;
    if (type == TYPE_BOOL) MAP_STEPS((x + 255) >> 8);
    if (STATE_HAS(STATE, WRAPS)) {
        if (sign) MAP_STEPS((x ^ sign) - sign);
    } else if (TYPE_BYTES(type) < 8) {
        MAP_STEPS(AS(u64, from_short_integers(x, sign)));
    } else if (rounds) {
        MAP_STEPS(AS(u64, from_long_integers(x, sign).rounded));
    } else {
#if STATE_HAS(STATE, FAST_TIER)
        memcpy(steps + CHUNK, steps, sizeof *steps * (size_t)count);
        MAP_STEPS(long_term(x, sign));
#endif
    }
}

INLINE void decode_steps(u64 (*steps)[LANES], int count, scan_operand o) {
    if (o.swapped) swap_steps(steps, count, TYPE_BYTES(o.type));
    if (TYPE_IS_FLOAT(o.type))
        decode_floats(steps, count, o.type);
    else
        decode_integers(steps, count, o.type,
                        !STATE_HAS(STATE, FAST_TIER) || o.via_type == TYPE_F64);
}

#endif

/* Decoding, rounding and converting single numbers, with integer arithmetic alone. A number travels
 * as its bits, zero-extended to 64, beside its TYPE_. */
#ifndef CLR_KERNELS_BASE_NUMBER_H
#define CLR_KERNELS_BASE_NUMBER_H

#include "kernels/base/notes.h"
#include "kernels/base/types.h"

/* magnitude * 2^exponent, unless `special` holds a SPECIAL_ bit. */
typedef struct {
    u64 magnitude;
    int exponent;
    int special;
    bool negative;
} number;

INLINE u64 truncate_bits(u64 bits, int type) { return bits & (2 * SIGN_BIT(type) - 1); }

INLINE bool is_nan_bits(u64 bits, int type) {
    return TYPE_IS_FLOAT(type) && (bits & (SIGN_BIT(type) - 1)) > INFINITY_BITS(type);
}

/* Of an integer or a bool, modulo 2^64. */
INLINE u64 integer_value(u64 bits, int type) {
    if (type == TYPE_BOOL) return bits != 0;
    return TYPE_IS_SIGNED_INTEGER(type) ? (bits ^ SIGN_BIT(type)) - SIGN_BIT(type) : bits;
}

INLINE number decode(u64 bits, int type) {
    number n = {bits, 0, 0, false};
    if (type == TYPE_BOOL) {
        n.magnitude = bits != 0;
    } else if (TYPE_IS_SIGNED_INTEGER(type)) {
        n.negative = (bits & SIGN_BIT(type)) != 0;
        if (n.negative) n.magnitude = truncate_bits(0 - bits, type);
        if (type == TYPE_TIME && bits == NAT_BITS) n.special = SPECIAL_NAN;
    } else if (TYPE_IS_FLOAT(type)) {
        const u64 size = bits & (SIGN_BIT(type) - 1);
        const int field = (int)(size >> FRACTION_BITS(type));
        const int steps = field > 0 ? field - 1 : 0;
        n.negative = size != bits;
        n.magnitude = size - ((u64)steps << FRACTION_BITS(type));
        n.exponent = LEAST_EXPONENT(type) + steps;
        if (size == INFINITY_BITS(type))
            n.special = n.negative ? SPECIAL_NEGATIVE_INFINITY : SPECIAL_POSITIVE_INFINITY;
        if (size > INFINITY_BITS(type)) n.special = SPECIAL_NAN;
    }
    return n;
}

/* What a sum of terms is, given the nonzero union of their SPECIAL_ bits. */
INLINE u64 special_bits(int specials, int type) {
    if (specials == SPECIAL_POSITIVE_INFINITY) return INFINITY_BITS(type);
    if (specials == SPECIAL_NEGATIVE_INFINITY) return INFINITY_BITS(type) | SIGN_BIT(type);
    return NAN_BITS(type);
}

/* The SPECIAL_ bit of a product, of whose factors one or both are not finite. */
INLINE int special_of_product(number a, number b) {
    if ((a.special | b.special) & SPECIAL_NAN || !a.magnitude || !b.magnitude) return SPECIAL_NAN;
    return a.negative != b.negative ? SPECIAL_NEGATIVE_INFINITY : SPECIAL_POSITIVE_INFINITY;
}

/* Multiplies a magnitude, whose lowest word comes first, and keeps `count` words. */
INLINE void multiply_words(u64 *words, int count, u64 factor) {
    u64 carry = 0;
    UNROLL
    for (int k = 0; k < MOST_DEGREE; k++) {
        if (k >= count) continue;
        const u64 low = words[k] * factor + carry;
        carry = product_high(words[k], factor) + (low < carry);
        words[k] = low;
    }
}

/* Only the product's sign, whether it is zero, and its SPECIAL_ bit are right. */
INLINE number rough_product(number a, number b) {
    const number n = {a.magnitude && b.magnitude, 0,
                      a.special | b.special ? special_of_product(a, b) : 0,
                      a.negative != b.negative};
    return n;
}

/* Rounds to a float type: to nearest, ties to even. A caller that has dropped bits keeps at least
 * 55 and sets the lowest, which then breaks ties as the dropped ones would. */
INLINE u64 round_to_float(number n, int type) {
    if (n.special) return special_bits(n.special, type);
    const u64 sign = n.negative ? SIGN_BIT(type) : 0;
    if (n.magnitude == 0) return sign;

    const int leading = n.exponent + 63 - leading_zeros(n.magnitude);
    const int unit = (int)greater(leading - FRACTION_BITS(type), LEAST_EXPONENT(type));
    const int excess = unit - n.exponent;
    u64 units = 0;
    if (excess <= 0) {
        /* NOLINTNEXTLINE(*UndefinedBinaryOperatorResult): -excess <= FRACTION_BITS(type) */
        units = n.magnitude << -excess;
    } else if (excess <= 64) {
        const u64 rest = n.magnitude << (64 - excess), tie = (u64)1 << 63;
        units = n.magnitude >> 1 >> (excess - 1);
        units += rest > tie || (rest == tie && (units & 1));
    }
    /* The leading one, or a carry out of it, adds itself to the exponent field. */
    const u64 steps = (u64)lesser(unit - LEAST_EXPONENT(type), 2047);
    const u64 size = (steps << FRACTION_BITS(type)) + units;
    return sign | (size < INFINITY_BITS(type) ? size : INFINITY_BITS(type));
}

/* As a cast in NumPy: integers wrap, and floats become integers by dropping their fraction. */
INLINE u64 encode(number n, int type) {
    if (TYPE_IS_FLOAT(type)) return round_to_float(n, type);
    if (type == TYPE_BOOL) return n.magnitude != 0;
    if (n.special) return SIGN_BIT(type);
    u64 whole = 0;
    if (n.exponent > -64 && n.exponent < 64)
        whole = n.exponent < 0 ? n.magnitude >> -n.exponent : n.magnitude << n.exponent;
    return truncate_bits(n.negative ? 0 - whole : whole, type);
}

/* Out of line, since it is seldom on a hot path and often called. */
static __attribute__((noinline, unused)) u64 convert_bits(u64 bits, int from, int to) {
    return encode(decode(bits, from), to);
}

/* `at` is aligned for the type. */
INLINE u64 load_bits(GLOBAL const u8 *at, int type) {
    switch (TYPE_BYTES(type)) {
    case 1: return *at;
    case 2: return *(GLOBAL const u16 *)at;
    case 4: return *(GLOBAL const u32 *)at;
    default: return *(GLOBAL const u64 *)at;
    }
}

INLINE void store_bits(GLOBAL u8 *at, int type, u64 bits) {
    switch (TYPE_BYTES(type)) {
    case 1: *at = (u8)bits; break;
    case 2: *(GLOBAL u16 *)at = (u16)bits; break;
    case 4: *(GLOBAL u32 *)at = (u32)bits; break;
    default: *(GLOBAL u64 *)at = bits; break;
    }
}

#endif

/* Defines the arithmetic that bignum.h declares. */
#ifndef CLR_KERNELS_ARITH_BIGNUM_ARITHMETIC_H
#define CLR_KERNELS_ARITH_BIGNUM_ARITHMETIC_H

#include "kernels/arith/bignum.h"

/* NOLINTBEGIN(misc-definitions-in-headers): one file of the host includes this */

INLINE void trim_digits(clr_big *big, bool negative, int place, int count) {
    while (count > 0 && big->digits[count - 1] == 0) count--;
    int zeros = 0;
    while (zeros < count && big->digits[zeros] == 0) zeros++;
    for (int k = zeros; zeros > 0 && k < count; k++) big->digits[k - zeros] = big->digits[k];
    big->negative = negative && count > 0;
    big->place = count > 0 ? place + zeros : 0;
    big->count = count - zeros;
}

/* Turns a two's complement into its magnitude. */
INLINE void negate_digits(u32 *digits, int count) {
    i64 carry = 0;
    for (int k = 0; k < count; k++) {
        carry -= digits[k];
        digits[k] = (u32)carry;
        carry >>= 32;
    }
}

EXACT_FUNCTION void clr_big_trim(clr_big *big) {
    trim_digits(big, big->negative, big->place, big->count);
}

EXACT_FUNCTION void clr_big_set(clr_big *big, bool negative, u64 magnitude, int exponent) {
    const int shift = exponent & 31;
    big->digits[0] = (u32)(magnitude << shift);
    big->digits[1] = (u32)(magnitude >> (32 - shift));
    big->digits[2] = (u32)(magnitude >> 32 >> (32 - shift));
    trim_digits(big, negative, exponent >> 5, 3);
}

EXACT_FUNCTION void clr_big_set_limbs(clr_big *big, const i64 *limbs, int count, int exponent) {
    while (count > 0 && limbs[count - 1] == 0) count--;
    for (; count > 0 && limbs[0] == 0; count--, limbs++) exponent += 32;
    const int shift = exponent & 31;
    i64 carry = 0;
    u64 spill = 0;
    for (int k = 0; k < count + 2; k++) {
        carry += k < count ? limbs[k] : 0;
        spill |= (u64)(u32)carry << shift;
        big->digits[k] = (u32)spill;
        spill >>= 32;
        carry >>= 32;
    }
    if (carry < 0) negate_digits(big->digits, count + 2);
    trim_digits(big, carry < 0, exponent >> 5, count + 2);
}

EXACT_FUNCTION void clr_big_add_signed(clr_big *big, const clr_big *term, bool negative) {
    if (term->count == 0) return;
    if (big->count == 0) {
        big->place = term->place;
        big->negative = negative;
    }
    const int first = (int)lesser(big->place, term->place);
    const int count = (int)greater(big->place + big->count, term->place + term->count) - first + 1;
    for (int k = count - 1; k >= 0; k--) big->digits[k] = clr_big_digit(big, first + k);

    const i64 sign = negative == big->negative ? 1 : -1;
    i64 carry = 0;
    for (int k = 0; k < count; k++) {
        carry += big->digits[k] + sign * clr_big_digit(term, first + k);
        big->digits[k] = (u32)carry;
        carry >>= 32;
    }
    if (carry < 0) negate_digits(big->digits, count);
    trim_digits(big, big->negative != (carry < 0), first, count);
}

EXACT_FUNCTION void clr_big_multiply(clr_big *product, const clr_big *a, const clr_big *b) {
    for (int i = 0; i < a->count; i++) {
        const u64 factor = a->digits[i];
        u32 *row = product->digits + i;
        u64 carry = 0;
        for (int k = 0; k < b->count; k++) {
            carry += factor * b->digits[k] + (i > 0 ? row[k] : 0);
            row[k] = (u32)carry;
            carry >>= 32;
        }
        row[b->count] = (u32)carry;
    }
    trim_digits(product, a->negative != b->negative, a->place + b->place,
                a->count > 0 ? a->count + b->count : 0);
}

EXACT_FUNCTION void clr_big_scale(clr_big *big, u64 factor) {
    u64 carry = 0;
    for (int k = 0; k < big->count + 2; k++) {
        const u64 digit = k < big->count ? big->digits[k] : 0, low = digit * factor + carry;
        const u64 high = product_high(digit, factor) + (low < carry);
        big->digits[k] = (u32)low;
        carry = high << 32 | low >> 32;
    }
    trim_digits(big, big->negative, big->place, big->count + 2);
}

EXACT_FUNCTION int clr_big_compare(const clr_big *a, const clr_big *b) {
    if (a->count == 0 || b->count == 0) return (a->count > 0) - (b->count > 0);
    const int ahead = (a->place + a->count) - (b->place + b->count);
    if (ahead) return ahead > 0 ? 1 : -1;
    int i = a->count - 1, k = b->count - 1;
    for (; i >= 0 && k >= 0; i--, k--)
        if (a->digits[i] != b->digits[k]) return a->digits[i] > b->digits[k] ? 1 : -1;
    return (i >= 0) - (k >= 0);
}

/* NOLINTEND(misc-definitions-in-headers) */

#endif

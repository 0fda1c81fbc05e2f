/* A short cut for many terms of one cell: exact sums in registers.
 *
 * Each operand is cut into two or three digits of a fixed-point number. Digits are multiplied as on
 * paper, and each column of the products has a 64-bit sum of its own. Nothing is carried from
 * column to column, or brought to the cell's limbs, until DIGIT_TERMS have been added.
 *
 * The digits of a float hang from a `top` that its operand has for all those terms: no element may
 * pass 2^top. An element is in reach if it is 0 or at least 2^(top - DIGIT_REACH - 1), for then the
 * digits have all its bits. Cutting needs rounding to nearest.
 *
 * No column overflows. A digit is within +-2^25, so six products add less than 2^53 to a column. An
 * integer's two lower digits are from 0 to 2^26 - 1 instead, but its third is within +-2^12. So a
 * column has at most two large products with such digits, and they add less than 2^53 too. */
#ifndef CLR_KERNELS_GROUPED_DIGITS_H
#define CLR_KERNELS_GROUPED_DIGITS_H

#include "kernels/arith/ball.h"
#include "kernels/grouped/terms.h"
#include "kernels/grouped/tuning.h"

#define DIGIT_BITS 26
#define DIGIT_MASK (((u64)1 << DIGIT_BITS) - 1)
#define DIGIT_REACH 24
#define DIGITS_OF(element) ((element) == TYPE_F32 ? 2 : 3)
#define MOST_COLUMNS (MOST_DEGREE * 3 - 1)
STATIC_ASSERT(DIGIT_REACH + 53 < 3 * DIGIT_BITS && DIGIT_REACH + 24 < 2 * DIGIT_BITS,
              "the digits have all bits of a float in reach");
STATIC_ASSERT(DIGIT_TERMS <= 1 << (63 - 53), "no column overflows");

/* Tops within this of 0 keep the cutting clear of overflow and underflow. */
#define TOP_LIMIT 900

/* The top that gives the lowest digit the unit 1. */
#define TOP_OF_INTEGERS (3 * DIGIT_BITS - 1)

/* Digits, or columns of their products: signed integers modulo 2^64, lowest first. Indices are
 * always constants, or these would leave the registers. */
typedef struct {
    ulongs at[MOST_COLUMNS];
} digits;

INLINE int columns_of(int element, int degree) {
    return degree * DIGITS_OF(element) - (degree > 1);
}

/* The exponent of the lowest digit's unit. */
INLINE int unit_below(int top, int element) { return top + 1 - DIGITS_OF(element) * DIGIT_BITS; }

INLINE int unit_of_sum(int element, int fields, int of, const int *tops) {
    int unit = 0;
    EACH_OPERAND(k, fields)
    unit += power_in(of, is_weighted(fields), k) * unit_below(tops[k], element);
    return unit;
}

INLINE void clear_digits(digits *d, int count) {
    UNROLL
    for (int k = 0; k < MOST_COLUMNS; k++)
        if (k < count) d->at[k] = SPLAT(u64, 0);
}

/* Adding an anchor of 1.5 * 2^52 units rounds a number to whole units, and they are how far the
 * sum's bits are from the anchor's. */
INLINE void cut_float(digits *d, reals x, int element, int top) {
    UNROLL
    for (int k = DIGITS_OF(element) - 1; k >= 0; k--) {
        const int unit = unit_below(top, element) + k * DIGIT_BITS;
        const ulongs anchor = SPLAT(u64, (u64)(unit + 52 + 1023) << 52 | (u64)1 << 51);
        const reals rounded = x + AS(f64, anchor);
        d->at[k] = AS(u64, rounded) - anchor;
        x -= rounded - AS(f64, anchor);
    }
}

INLINE void cut_integer(digits *d, ulongs bits, int type) {
    const u64 bias = type == TYPE_U64 ? 0 : SIGN_BIT(TYPE_I64);
    d->at[0] = bits & DIGIT_MASK;
    d->at[1] = bits >> DIGIT_BITS & DIGIT_MASK;
    d->at[2] = ((bits ^ bias) >> 2 * DIGIT_BITS) - (bias >> 2 * DIGIT_BITS);
}

/* `x` is a float's value, or has an integer's bits. */
INLINE void cut_operand(digits *d, reals x, int element, int type, int top) {
    if (TYPE_IS_FLOAT(type))
        cut_float(d, x, element, top);
    else
        cut_integer(d, AS(u64, x), type);
}

/* Of the signed low halves. Compilers would multiply all 64 bits, in three times as long. */
INLINE ulongs product_of_digits(ulongs a, ulongs b) {
#if defined __AVX2__ && LANES > 1
    ulongs product;
    __asm__("vpmuldq %2, %1, %0" : "=v"(product) : "v"(a), "v"(b));
    return product;
#else
    return AS(u64, CONVERT(i64, CONVERT(i32, a)) * CONVERT(i64, CONVERT(i32, b)));
#endif
}

/* Adds a * b to the columns. A square needs only half the products. */
INLINE void add_product(digits *columns, const digits *a, int a_count, const digits *b, int b_count,
                        bool is_square) {
    UNROLL
    for (int i = 0; i < a_count; i++) {
        UNROLL
        for (int k = 0; k < b_count; k++) {
            const ulongs first = is_square && i < k ? a->at[i] + a->at[i] : a->at[i];
            if (!is_square || i <= k) columns->at[i + k] += product_of_digits(first, b->at[k]);
        }
    }
}

/* The product of two operands, carried into digits so that it can be multiplied again. The bias
 * keeps a column positive, and its second part rounds the carry to nearest. */
INLINE void multiply_operands(digits *d, const digits *operands, int element, int first,
                              int second) {
    const u64 halfway = (u64)1 << (DIGIT_BITS - 1), bias = (u64)1 << 62;
    const int count = DIGITS_OF(element);
    clear_digits(d, 2 * count);
    add_product(d, &operands[first], count, &operands[second], count, first == second);
    UNROLL
    for (int k = 0; k < 2 * count - 1; k++) {
        const ulongs column = d->at[k] + (bias + halfway);
        d->at[k] = (column & DIGIT_MASK) - halfway;
        d->at[k + 1] += (column >> DIGIT_BITS) - (bias >> DIGIT_BITS);
    }
}

/* Adds a term to each sum of the constant `fields`. Compilers find the products that sums share. */
INLINE void add_digits(digits *sums, const digits *operands, int element, int fields) {
    const int count = DIGITS_OF(element);
    const bool weighted = is_weighted(fields);
    EACH_SUM(of, fields) {
        const int degree = degree_of(of, weighted);
        const int first = factor_in(of, weighted, 0), second = factor_in(of, weighted, 1);
        const int third = factor_in(of, weighted, 2), last = factor_in(of, weighted, degree - 1);
        digits front, back;
        if (degree >= 3) multiply_operands(&front, operands, element, first, second);
        if (degree == 4) multiply_operands(&back, operands, element, third, last);
        if (degree == 1) {
            UNROLL
            for (int k = 0; k < count; k++) sums[of].at[k] += operands[first].at[k];
        } else if (degree == 2) {
            add_product(&sums[of], &operands[first], count, &operands[last], count, first == last);
        } else if (degree == 3) {
            add_product(&sums[of], &front, 2 * count, &operands[last], count, false);
        } else {
            add_product(&sums[of], &front, 2 * count, &back, 2 * count,
                        first == third && second == last);
        }
    }
}

/* Adds a part to a sum of the cell. Every limb but the highest gains less than 2^32. The highest
 * takes the rest, modulo 2^64, and so gains from all parts together about what the terms would have
 * added one by one. A part is a multiple of the first limb's unit, even if its own is smaller. */
INLINE void deposit_part(cell c, const cell_form *form, int of, sum_part part) {
    const sum_form sum = form->sums[of];
    const int highest = sum.limbs - form->spare_limbs - 1;
    const int place = part.exponent - LIMB_BITS * sum.first;
    i64 value = part.value;
    if (place < 0) value >>= lesser(-place, 63);
    int limb = place < 0 ? 0 : (int)lesser(place >> 4, highest);
    int shift = place < 0 ? 0 : (int)lesser(place - LIMB_BITS * limb, 63);
    for (; limb < highest && (value > 0xffff || value < -0xffff); limb++, shift = 0) {
        cell_add(c, sum.word + limb, (u64)value << shift & 0xffff);
        value >>= LIMB_BITS - shift;
    }
    if (value) cell_add(c, sum.word + limb, (u64)value << shift);
}

#endif

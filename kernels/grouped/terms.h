/* Adds one element, or one pair, to its cell. The traversal has defined the type `cell`, and:
 *
 *   cell_add(c, word, value)
 *   cell_flag(c, bits)                      into the word of SPECIAL_ bits
 *   cell_raise(c, job, word, key, rank)     keeps the greater key, and among equals the rank
 *
 * `element` is a constant, and so is `fields` wherever speed matters. */
#ifndef CLR_KERNELS_GROUPED_TERMS_H
#define CLR_KERNELS_GROUPED_TERMS_H

#include "kernels/grouped/keys.h"

#if ON_DEVICE && SHARES_TABLE
#include "kernels/grouped/gpu/shared_cell.h"
#else
#include "kernels/grouped/cpu/own_cell.h"
#endif

/* magnitude * 2^exponent, negated if `sign` is all ones. */
typedef struct {
    u64 magnitude, sign;
    int exponent;
} factor;

INLINE bool is_special_bits(u64 bits, int element) {
    return TYPE_IS_FLOAT(element) && (bits & (SIGN_BIT(element) - 1)) >= INFINITY_BITS(element);
}

/* Of a finite element. The exponent is clamped to those that the limbs reach: a zero may lie
 * outside them, and so may an element that another thread has changed since the survey. */
INLINE factor factor_of(u64 bits, int element, const cell_form *form, int operand) {
    factor f = {bits, 0, 0};
    if (element != TYPE_U64) f.sign = 0 - (bits >> (8 * TYPE_BYTES(element) - 1));
    if (TYPE_IS_FLOAT(element)) {
        const u64 size = bits & (SIGN_BIT(element) - 1);
        const int field = (int)(size >> FRACTION_BITS(element)), steps = field - (field != 0);
        const int least = form->least_exponent[operand];
        const u32 above = (u32)(steps + LEAST_EXPONENT(element) - least);
        const u32 span = (u32)form->exponent_span[operand];
        f.magnitude = size - ((u64)steps << FRACTION_BITS(element));
        f.exponent = least + (int)(above < span ? above : span);
    } else {
        f.magnitude = (bits ^ f.sign) - f.sign;
    }
    return f;
}

INLINE u64 with_sign(u64 magnitude, u64 sign) { return (magnitude ^ sign) - sign; }

/* Adds (high * 2^64 + f.magnitude) * 2^f.exponent to a sum. */
INLINE void add_term(cell c, const cell_form *form, int element, int of, factor f, u64 high) {
    const int word = form->sums[of].word - form->sums[of].first + (f.exponent >> 4);
    const int shift = f.exponent & (LIMB_BITS - 1);
    if (TERM_PIECES(element, of) == 1) {
        cell_add(c, word, with_sign(f.magnitude, f.sign) << shift);
    } else if (TERM_PIECES(element, of) == 2 && TYPE_IS_FLOAT(element)) {
        const u64 value = with_sign(f.magnitude, f.sign);
        cell_add(c, word, (u32)(value << shift));
        cell_add(c, word + 2, (u64)((i64)value >> (32 - shift)));
    } else {
        const u64 low = f.magnitude << shift;
        cell_add(c, word, with_sign((u32)low, f.sign));
        cell_add(c, word + 2, with_sign(low >> 32, f.sign));
        if (TERM_PIECES(element, of) == 2) return;
        high = high << shift | f.magnitude >> 1 >> (63 - shift);
        cell_add(c, word + 4, with_sign((u32)high, f.sign));
        cell_add(c, word + 6, with_sign(high >> 32, f.sign));
    }
}

INLINE void add_product_term(cell c, const cell_form *form, int element, int of, factor a,
                             factor b) {
    const factor f = {a.magnitude * b.magnitude, a.sign ^ b.sign, a.exponent + b.exponent};
    add_term(c, form, element, of, f,
             element == TYPE_F32 ? 0 : product_high(a.magnitude, b.magnitude));
}

/* The SPECIAL_ bits of x, y and their product, where one of the two is not finite. */
OUTLINE u32 specials_of_pair(u64 x, u64 y, int element) {
    const number a = decode(x, element), b = decode(y, element);
    return (u32)(a.special << SPECIALS_SHIFT(OF_X) | b.special << SPECIALS_SHIFT(OF_Y) |
                 special_of_product(a, b) << SPECIALS_SHIFT(OF_XY));
}

/* `rank` is the number of rows from this one to the end. */
INLINE void add_to_cell(cell c, const tile_job *j, int element, int fields, u64 x, u64 y,
                        u64 rank) {
    const cell_form *form = &j->table.form;
    u64 finite_x = x, finite_y = y;
    if (__builtin_expect(is_special_bits(x, element) || is_special_bits(y, element), 0)) {
        if (j->skip_nan && (is_nan_bits(x, element) || is_nan_bits(y, element))) return;
        if (fields & FIELDS_OF_SUMS) cell_flag(c, specials_of_pair(x, y, element));
        if (is_special_bits(x, element)) finite_x = 0;
        if (is_special_bits(y, element)) finite_y = 0;
    }
    if (fields & FIELD_COUNT) cell_add(c, form->count, 1);
    if (fields & FIELD_NONZERO) cell_add(c, form->nonzero, !is_zero_bits(x | y, element));
    if (fields & FIELD_POSITION && is_zero_bits(x, element)) x = 0;
    if (fields & FIELD_GREATEST) cell_raise(c, j, form->greatest, key_of(x, element, false), rank);
    if (fields & FIELD_LEAST) cell_raise(c, j, form->least, key_of(x, element, true), rank);
    if (!(fields & FIELDS_OF_SUMS)) return;

    const factor a = factor_of(finite_x, element, form, 0);
    if (fields & FIELD_SUM(OF_X)) add_term(c, form, element, OF_X, a, 0);
    if (fields & FIELD_SUM(OF_XX)) add_product_term(c, form, element, OF_XX, a, a);
    if (!(fields & FIELD_PAIRS)) return;
    const factor b = factor_of(finite_y, element, form, 1);
    if (fields & FIELD_SUM(OF_Y)) add_term(c, form, element, OF_Y, b, 0);
    if (fields & FIELD_SUM(OF_YY)) add_product_term(c, form, element, OF_YY, b, b);
    if (fields & FIELD_SUM(OF_XY)) add_product_term(c, form, element, OF_XY, a, b);
}

#endif

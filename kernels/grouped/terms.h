/* Adds one element, with any y and w, to its cell. The traversal has defined the type `cell`, and:
 *
 *   cell_add(c, word, value)
 *   cell_flag(c, bits)                      into the word of SPECIAL_ bits
 *   cell_raise(c, job, word, key, rank)     keeps the greater key, and among equals the rank
 *
 * `element` is a constant, and so is `fields` wherever speed matters. */
#ifndef CLR_KERNELS_GROUPED_TERMS_H
#define CLR_KERNELS_GROUPED_TERMS_H

#include "kernels/grouped/keys.h"
#include "kernels/grouped/loads.h"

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

/* The same for a product. Its magnitude has several words, lowest first, and then zeros. */
typedef struct {
    u64 words[MOST_DEGREE + 1], sign;
    int exponent;
} product;

/* Of a finite element. The exponent is clamped to those that the limbs reach: a zero may lie
 * outside them, and so may an element that another thread has changed since the survey. */
INLINE factor factor_of(u64 bits, int element, const cell_form *form, int operand) {
    const int type = type_of(form, element, operand), real = FLOAT_OF(element);
    factor f = {bits, type == TYPE_U64 ? 0 : 0 - (bits >> (8 * TYPE_BYTES(element) - 1)), 0};
    if (TYPE_IS_FLOAT(type)) {
        const u64 size = bits & (SIGN_BIT(real) - 1);
        const int field = (int)(size >> FRACTION_BITS(real)), steps = field - (field != 0);
        const int least = form->least_exponent[operand];
        const u32 above = (u32)(steps + LEAST_EXPONENT(real) - least);
        const u32 span = (u32)form->exponent_span[operand];
        f.magnitude = size - ((u64)steps << FRACTION_BITS(real));
        f.exponent = least + (int)(above < span ? above : span);
    } else {
        f.magnitude = (bits ^ f.sign) - f.sign;
    }
    return f;
}

/* Multiplies a product of `degree` factors by one more. */
INLINE void multiply_by(product *p, int element, int degree, factor f) {
    multiply_words(p->words, ((degree + 1) * MAGNITUDE_BITS(element) + 63) / 64, f.magnitude);
    p->sign ^= f.sign;
    p->exponent += f.exponent;
}

INLINE u64 with_sign(u64 magnitude, u64 sign) { return (magnitude ^ sign) - sign; }

/* The bits from 32 k up, of the magnitude times 2^shift. */
INLINE u64 piece_of(const product *p, int k, int shift) {
    const u64 word = p->words[k / 2];
    if (k % 2) return word >> (32 - shift) | p->words[k / 2 + 1] << (32 + shift);
    return word << shift | (k ? p->words[k / 2 - 1] >> 1 >> (63 - shift) : 0);
}

INLINE void add_term(cell c, const cell_form *form, int element, int of, bool weighted,
                     const factor *factors) {
    const int degree = degree_of(of, weighted), pieces = TERM_PIECES(element, degree);
    const factor first = factors[factor_in(of, weighted, 0)];
    product p = {{first.magnitude}, first.sign, first.exponent};
    UNROLL
    for (int k = 1; k < MOST_DEGREE; k++)
        if (k < degree) multiply_by(&p, element, k, factors[factor_in(of, weighted, k)]);

    const int word = form->sums[of].word - form->sums[of].first + (p.exponent >> 4);
    const int shift = p.exponent & (LIMB_BITS - 1);
    if (pieces == 2 && TYPE_IS_FLOAT(element)) { /* It fits a signed word, which is quicker. */
        const u64 value = with_sign(p.words[0], p.sign);
        cell_add(c, word, (u32)(value << shift));
        cell_add(c, word + 2, (u64)((i64)value >> (32 - shift)));
        return;
    }
    UNROLL
    for (int k = 0; k < TERM_PIECES(ANY_LONG, MOST_DEGREE); k++) {
        if (k >= pieces) continue;
        const u64 piece = piece_of(&p, k, shift);
        cell_add(c, word + 2 * k, with_sign(k < pieces - 1 ? (u32)piece : piece, p.sign));
    }
}

INLINE void add_terms_of(cell c, const cell_form *form, int element, int fields, bool weighted,
                         const factor *factors) {
    EACH_SUM(of, fields) {
        const int degree = degree_of(of, weighted);
        if (degree >= 1 && degree <= MOST_DEGREE) add_term(c, form, element, of, weighted, factors);
    }
}

/* The word of SPECIAL_ bits for operands of which some are not finite. */
OUTLINE u32 specials_of_terms(number x, number y, number w, int fields) {
    const number wx = is_weighted(fields) ? rough_product(w, x) : x;
    int bits = wx.special << SPECIALS_SHIFT(OF_X) | w.special << SPECIALS_SHIFT(OF_W);
    if (fields & FIELD_PAIRS)
        bits |= (is_weighted(fields) ? rough_product(w, y) : y).special << SPECIALS_SHIFT(OF_Y) |
                rough_product(wx, y).special << SPECIALS_SHIFT(OF_XY);
    return (u32)bits;
}

INLINE bool has_special(const cell_form *form, int element, int fields, item it) {
    bool found = false;
    EACH_OPERAND(k, fields) found |= is_special(it.bits[k], element, type_of(form, element, k));
    return found;
}

/* Flags the operands that are not finite, and makes them zeros. False if the item is skipped. */
INLINE bool set_aside_specials(cell c, const tile_job *j, int element, int fields, item *it) {
    number decoded[OPERANDS] = {{0, 0, 0, false}};
    bool is_skipped = false;
    EACH_OPERAND(k, fields) {
        const int type = type_of(&j->table.form, element, k);
        decoded[k] = decode(it->bits[k], type);
        is_skipped |= j->skip_nan && decoded[k].special == SPECIAL_NAN;
        if (decoded[k].special) it->bits[k] = 0;
    }
    if (!is_skipped && fields & FIELDS_OF_SUMS)
        cell_flag(c, specials_of_terms(decoded[OPERAND_X], decoded[OPERAND_Y], decoded[OPERAND_W],
                                       fields));
    return !is_skipped;
}

/* `rank` is the number of rows from this one to the end. */
INLINE void add_to_cell(cell c, const tile_job *j, int element, int fields, item it, u64 rank) {
    const cell_form *form = &j->table.form;
    const int type = type_of(form, element, OPERAND_X);
    u64 x = it.bits[OPERAND_X];
    const u64 components = x | it.bits[OPERAND_Y];
    if (__builtin_expect(has_special(form, element, fields, it), 0) &&
        !set_aside_specials(c, j, element, fields, &it))
        return;

    if (fields & FIELD_COUNT) cell_add(c, form->count, 1);
    if (fields & FIELD_NONZERO) cell_add(c, form->nonzero, !is_zero_bits(components, element));
    if (fields & FIELD_POSITION && is_zero_bits(x, element)) x = 0;
    if (fields & FIELD_GREATEST) cell_raise(c, j, form->greatest, key_of(x, type, false), rank);
    if (fields & FIELD_LEAST) cell_raise(c, j, form->least, key_of(x, type, true), rank);
    if (!(fields & FIELDS_OF_SUMS)) return;

    factor factors[OPERANDS] = {{0, 0, 0}};
    EACH_OPERAND(k, fields) factors[k] = factor_of(it.bits[k], element, form, k);
    if (is_weighted(fields))
        add_terms_of(c, form, element, fields, true, factors);
    else
        add_terms_of(c, form, element, fields, false, factors);
}

#endif

/* From a cell to its results, each rounded once. */
#ifndef CLR_KERNELS_GROUPED_FINISH_H
#define CLR_KERNELS_GROUPED_FINISH_H

#include "kernels/base/job.h"
#include "kernels/grouped/keys.h"
#include "kernels/grouped/upkeep.h"
#include "kernels/stats/exact.h"

/* Keeps the big numbers of the statistics that are not asked for off the stack. */
#define APART static __attribute__((noinline, unused))

typedef struct {
    const finish_job *job;
    GLOBAL const u64 *words;
} full_cell;

INLINE u64 word_of(full_cell c, int word) { return c.words[word * c.job->table.word_step]; }

INLINE u64 count_of(full_cell c) {
    return c.job->table.form.count ? word_of(c, c.job->table.form.count) : 0;
}

INLINE unsigned specials_of(full_cell c, int of) {
    return (unsigned)(word_of(c, 0) >> SPECIALS_SHIFT(of)) & 7;
}

/* It takes three digits more than half the limbs. */
APART void read_sum(clr_big *big, full_cell c, int of) {
    const sum_form sum = c.job->table.form.sums[of];
    i64 carry = 0;
    for (int k = 0; k < sum.limbs; k++) (void)carry_through(word_of(c, sum.word + k), &carry);
    const u64 sign = carry < 0 ? ~(u64)0 : 0;
    big->negative = carry < 0;
    big->place = sum.first >> 1;
    big->count = 0;
    carry = 0;
    for (int k = -(sum.first & 1); k < sum.limbs + 3; k += 2) {
        const u64 low = k >= 0 && k < sum.limbs ? word_of(c, sum.word + k) : 0;
        const u64 high = k + 1 < sum.limbs ? word_of(c, sum.word + k + 1) : 0;
        const u32 digit = carry_through((low ^ sign) - sign, &carry);
        big->digits[big->count++] = digit | carry_through((high ^ sign) - sign, &carry) << 16;
    }
    clr_big_trim(big);
}

INLINE void read_exact(clr_exact *exact, full_cell c, int of) {
    exact->count = (i64)count_of(c);
    exact->specials = specials_of(c, of);
    read_sum(&exact->sum, c, of);
}

APART u64 of_one_sum(full_cell c, const output_form *out) {
    clr_exact exact;
    unsigned notes = 0;
    read_exact(&exact, c, out->of);
    if (out->formula == FORMULA_IS_ZERO) return !exact.specials && exact.sum.count == 0;
    if (out->formula == FORMULA_MEAN) return clr_exact_mean(&exact, out->type, &notes);
    if (!TYPE_IS_FLOAT(out->type))
        return convert_bits(clr_big_wrap(&exact.sum) + out->initial, TYPE_U64, out->type);
    if (out->has_initial) clr_exact_add(&exact, convert_bits(out->initial, out->type, TYPE_F64));
    return clr_exact_sum(&exact, out->type);
}

/* The usual sum of floats, which has fewer than 127 bits, needs no big number. Nor does its mean in
 * a type of at most 24 bits: the quotient keeps 32, so each rounding boundary times the count is an
 * even number, and the sum's leading bits, made odd if any are lost, are on the same side of it. */
INLINE bool round_short_sum(full_cell c, const output_form *out, u64 *bits) {
    if (out->has_initial || !TYPE_IS_FLOAT(out->type) || specials_of(c, out->of)) return false;
    const u64 count = out->formula == FORMULA_MEAN ? count_of(c) : 1;
    if (count == 0 || count >> 32 || (count > 1 && out->type == TYPE_F64)) return false;
    const sum_form sum = c.job->table.form.sums[out->of];
    u64 low = 0, high = 0;
    for (int k = sum.limbs - 1; k >= 0; k--) {
        if ((high + ((u64)1 << 45)) >> 46) return false;
        const u64 limb = word_of(c, sum.word + k);
        high = (high << LIMB_BITS | low >> (64 - LIMB_BITS)) - (limb >> 63);
        low = (low << LIMB_BITS) + limb;
        high += low < limb;
    }
    number n = {low, LIMB_BITS * sum.first, 0, high >> 63 != 0};
    if (n.negative) {
        high = ~high + (low == 0);
        n.magnitude = low = 0 - low;
    }
    if (high) {
        const int room = leading_zeros(high);
        n.magnitude = high << room | low >> (64 - room) | (low << room != 0);
        n.exponent += 64 - room;
    }
    if (count > 1 && n.magnitude) {
        const int room = leading_zeros(n.magnitude);
        const u64 whole = n.magnitude << room, quotient = whole / count;
        n.magnitude = quotient | (quotient * count != whole);
        n.exponent -= room;
    }
    *bits = round_to_float(n, out->type);
    return true;
}

APART u64 weighted_mean(full_cell c, int type) {
    clr_big products, weights;
    read_sum(&weights, c, OF_Y);
    if (specials_of(c, OF_Y) || weights.count == 0) return NAN_BITS(type);
    if (specials_of(c, OF_XY)) {
        const u64 bits = special_bits((int)specials_of(c, OF_XY), type);
        return weights.negative && bits != NAN_BITS(type) ? bits ^ SIGN_BIT(type) : bits;
    }
    read_sum(&products, c, OF_XY);
    return clr_big_round(&products, &weights, false, type);
}

APART u64 of_squares(full_cell c, const output_form *out) {
    const int components = c.job->table.form.fields & FIELD_PAIRS ? 2 : 1;
    clr_exact exact[2];
    unsigned notes = 0;
    for (int k = 0; k < components; k++) {
        read_exact(&exact[k], c, OF_X + k);
        read_sum(&exact[k].squares, c, OF_XX + k);
    }
    if (out->formula != FORMULA_ROOT)
        return clr_exact_var(exact, components, c.job->ddof, c.job->skip_nan != 0,
                             out->formula == FORMULA_STD, out->type, &notes);
    const unsigned specials = specials_of(c, OF_X) | specials_of(c, OF_Y);
    if (specials) return specials & SPECIAL_NAN ? NAN_BITS(out->type) : INFINITY_BITS(out->type);
    if (components == 2) clr_big_add(&exact[0].squares, &exact[1].squares);
    return clr_big_round(&exact[0].squares, 0, true, out->type);
}

/* n * sum(ab) - sum(a) * sum(b). It spoils the three `spare` numbers. */
APART void read_comoment(clr_big *big, clr_big *spare, full_cell c, int a, int b, int ab) {
    clr_big_set(&spare[0], false, count_of(c), 0);
    read_sum(&spare[1], c, ab);
    clr_big_multiply(big, &spare[0], &spare[1]);
    read_sum(&spare[0], c, a);
    read_sum(&spare[1], c, b);
    clr_big_multiply(&spare[2], &spare[0], &spare[1]);
    clr_big_subtract(big, &spare[2]);
}

/* With no degrees of freedom left, it is what a variance would be, but has a sign. */
APART u64 covariance_of(full_cell c, int type) {
    if (count_of(c) == 0 || word_of(c, 0)) return NAN_BITS(type);
    clr_big comoment, spare[3];
    read_comoment(&comoment, spare, c, OF_X, OF_Y, OF_XY);
    const number less = decode(c.job->ddof, TYPE_F64);
    clr_big_set(&spare[0], false, count_of(c), 0);
    clr_big_set(&spare[1], !less.negative, less.magnitude, less.exponent);
    clr_big_add(&spare[1], &spare[0]);
    if (spare[1].negative || spare[1].count == 0) {
        if (c.job->skip_nan || comoment.count == 0) return NAN_BITS(type);
        return INFINITY_BITS(type) | (comoment.negative ? SIGN_BIT(type) : 0);
    }
    clr_big_multiply(&spare[2], &spare[0], &spare[1]);
    return clr_big_round(&comoment, &spare[2], false, type);
}

/* The root of xy^2 / (xx * yy), of the comoments, with the sign of xy. */
APART u64 correlation_of(full_cell c, int type) {
    if (word_of(c, 0)) return NAN_BITS(type);
    clr_big first, second, spare[3];
    read_comoment(&first, spare, c, OF_X, OF_X, OF_XX);
    read_comoment(&second, spare, c, OF_Y, OF_Y, OF_YY);
    if (first.count == 0 || second.count == 0) return NAN_BITS(type);
    clr_big_multiply(&spare[0], &first, &second);
    first = spare[0];
    read_comoment(&second, spare, c, OF_X, OF_Y, OF_XY);
    clr_big_multiply(&spare[0], &second, &second);
    spare[0].negative = second.negative;
    return clr_big_round(&spare[0], &first, true, type);
}

INLINE u64 extreme_of(full_cell c, const output_form *out) {
    const cell_form *form = &c.job->table.form;
    const bool least = out->formula == FORMULA_MIN;
    u64 key = word_of(c, least ? form->least : form->greatest);
    if (out->has_initial) {
        const u64 initial = convert_bits(out->initial, out->type, form->element);
        const u64 other = key_of(initial, form->element, least);
        key = other > key ? other : key;
    } else if (count_of(c) == 0) {
        return TYPE_IS_FLOAT(out->type) ? NAN_BITS(out->type) : 0;
    }
    return convert_bits(element_of_key(key, form->element, least), form->element, out->type);
}

INLINE u64 result_of(full_cell c, const output_form *out) {
    const cell_form *form = &c.job->table.form;
    u64 bits = 0;
    switch (out->formula) {
    case FORMULA_SUM:
    case FORMULA_MEAN: return round_short_sum(c, out, &bits) ? bits : of_one_sum(c, out);
    case FORMULA_COUNT: return count_of(c);
    case FORMULA_NONZERO: return convert_bits(word_of(c, form->nonzero), TYPE_U64, out->type);
    case FORMULA_ALL: return word_of(c, form->nonzero) == count_of(c);
    case FORMULA_MIN:
    case FORMULA_MAX: return extreme_of(c, out);
    case FORMULA_ARGMIN:
    case FORMULA_ARGMAX:
        return count_of(c) ? (u64)c.job->rows - word_of(c, form->position) : ~(u64)0;
    case FORMULA_WEIGHTED_MEAN: return weighted_mean(c, out->type);
    case FORMULA_VAR:
    case FORMULA_STD:
    case FORMULA_ROOT: return of_squares(c, out);
    case FORMULA_COVARIANCE: return covariance_of(c, out->type);
    case FORMULA_CORRELATION: return correlation_of(c, out->type);
    default: return of_one_sum(c, out);
    }
}

INLINE bool is_marked(const finish_job *j, GLOBAL const u8 *results, i64 place) {
    const int type = j->outputs[0].type;
    results += j->outputs[0].offset_bytes + place * TYPE_BYTES(type);
    return load_bits(results, type) == UNPROVEN_BITS(type);
}

/* The job's `span` cells of a share, which lie `step` apart and start at `first_cell`. */
INLINE void finish_cells(const finish_job *j, GLOBAL u64 *table, GLOBAL u8 *results, i64 first_cell,
                         u32 step) {
    const table_form *t = &j->table;
    const u32 end = (u32)lesser(first_cell + (i64)j->span * step, t->cells);
    for (u32 index = (u32)lesser(first_cell, end); index < end; index += step) {
        GLOBAL u64 *words = table + index * t->cell_step;
        const full_cell c = {j, words};
        const i64 place = place_of_cell(j, index);
        if (j->redoes && !is_marked(j, results, place)) continue;
        merge_copies(t, words, false);
        for (u32 k = 0; k < j->output_count; k++) {
            const output_form *out = &j->outputs[k];
            GLOBAL u8 *first = results + out->offset_bytes;
            if (out->formula == FORMULA_CELL) {
                carry_cell(t, words);
                for (int w = 0; w < t->form.words; w++)
                    ((GLOBAL u64 *)first)[place * t->form.words + w] = word_of(c, w);
            } else {
                store_bits(first + place * TYPE_BYTES(out->type), out->type, result_of(c, out));
            }
        }
    }
}

#endif

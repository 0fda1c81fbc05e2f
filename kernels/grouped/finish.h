/* From a cell to its results, each rounded once. */
#ifndef CLR_KERNELS_GROUPED_FINISH_H
#define CLR_KERNELS_GROUPED_FINISH_H

#include "kernels/base/job.h"
#include "kernels/grouped/keys.h"
#include "kernels/grouped/upkeep.h"
#include "kernels/stats/formulas.h"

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

/* One copy of the code. */
APART u64 by_formula(exact_view *v, formula_call call) { return apply_formula(v, call); }

/* The same formula for a float tells the times that are NaT, and why. Only a lack of degrees of
 * freedom makes a float infinite and leaves the time in range. */
INLINE u64 time_from_view(exact_view *v, formula_call call, bool *out_of_range) {
    formula_call as_float = call;
    as_float.type = TYPE_F64;
    const int special = decode(by_formula(v, as_float), TYPE_F64).special;
    if (special == SPECIAL_NAN || v->notes >> NOTE_NO_DOF & 1) return NAT_BITS;
    const u64 bits = special ? NAT_BITS : by_formula(v, call);
    *out_of_range |= bits == NAT_BITS;
    return bits;
}

/* A result from big numbers. A formula of one sum leaves the other sums unread, and takes one that
 * the cell lacks as zero. */
APART u64 from_sums(full_cell c, const output_form *out, bool *out_of_range) {
    const formula_call call = {c.job->table.form.fields, out->formula, out->of,    out->type,
                               c.job->skip_nan != 0,     c.job->ddof,  ANY_FORMULA};
    clr_big sums[MOST_CELL_SUMS];
    exact_view v = {0};
    v.count = (i64)count_of(c);
    NO_UNROLL
    for (int of = 0, read = 0; of < CELL_SUMS; of++) {
        v.specials[of] = specials_of(c, of);
        if (takes_one_sum(call) ? of == out->of : call.fields & FIELD_SUM(of))
            read_sum(v.sums[of] = &sums[read++], c, of);
    }
    if (out->has_initial && call.formula == FORMULA_SUM)
        add_to_view(&v, out->of, out->initial, out->type);
    return out->type == TYPE_TIME ? time_from_view(&v, call, out_of_range) : by_formula(&v, call);
}

/* The usual sum of floats, which has fewer than 127 bits, needs no big number. Nor does its mean in
 * a type of at most 24 bits: the quotient keeps 32, so each rounding boundary times the count is an
 * even number, and the sum's leading bits, made odd if any are lost, are on the same side of it. */
INLINE bool round_short_sum(full_cell c, const output_form *out, u64 *bits) {
    if (out->has_initial || !TYPE_IS_FLOAT(out->type) || specials_of(c, out->of)) return false;
    if (out->formula == FORMULA_MEAN && is_weighted(c.job->table.form.fields)) return false;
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

INLINE u64 extreme_of(full_cell c, const output_form *out) {
    const cell_form *form = &c.job->table.form;
    const bool least = out->formula == FORMULA_MIN;
    const int type = form->types[OPERAND_X];
    u64 key = word_of(c, least ? form->least : form->greatest);
    if (out->has_initial) {
        const u64 initial = convert_bits(out->initial, out->type, type);
        const u64 other = key_of(initial, type, least);
        key = other > key ? other : key;
    } else if (count_of(c) == 0) {
        return TYPE_IS_FLOAT(out->type) ? NAN_BITS(out->type)
               : out->type == TYPE_TIME ? NAT_BITS
                                        : 0;
    }
    return convert_bits(element_of_key(key, type, least), type, out->type);
}

/* Only an Accumulator asks for it, whose cells then have both extremes. */
INLINE u64 peak_of(full_cell c, output_form end) {
    u64 peak = 0;
    for (end.formula = FORMULA_MIN; end.formula <= FORMULA_MAX && count_of(c); end.formula++)
        peak = (u64)greater((i64)peak, (i64)(extreme_of(c, &end) & (SIGN_BIT(end.type) - 1)));
    return peak;
}

/* The outputs of a cell share `out_of_range`. */
INLINE u64 result_of(full_cell c, const output_form *out, bool *out_of_range) {
    const cell_form *form = &c.job->table.form;
    u64 bits = 0;
    switch (out->formula) {
    case FORMULA_SUM:
    case FORMULA_MEAN:
        return round_short_sum(c, out, &bits) ? bits : from_sums(c, out, out_of_range);
    case FORMULA_OUT_OF_RANGE: return *out_of_range;
    case FORMULA_COUNT: return count_of(c);
    case FORMULA_NONZERO: return convert_bits(word_of(c, form->nonzero), TYPE_U64, out->type);
    case FORMULA_ALL: return word_of(c, form->nonzero) == count_of(c);
    case FORMULA_MIN:
    case FORMULA_MAX: return extreme_of(c, out);
    case FORMULA_PEAK: return peak_of(c, *out);
    case FORMULA_ARGMIN:
    case FORMULA_ARGMAX:
        return count_of(c) ? (u64)c.job->rows - word_of(c, form->position) : ~(u64)0;
    default: return from_sums(c, out, out_of_range);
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
        bool out_of_range = false;
        for (u32 k = 0; k < j->output_count; k++) {
            const output_form *out = &j->outputs[k];
            GLOBAL u8 *first = results + out->offset_bytes;
            store_bits(first + place * TYPE_BYTES(out->type), out->type,
                       result_of(c, out, &out_of_range));
        }
    }
}

#endif

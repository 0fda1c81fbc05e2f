/* The exact tier: each sum of the FIELDS in limbs that hold any element of any type. What leaves is
 * subtracted without loss. It has one lane, and needs no doubles. */
#ifndef CLR_KERNELS_SCAN_GENERAL_STATE_EXACT_H
#define CLR_KERNELS_SCAN_GENERAL_STATE_EXACT_H

#include "kernels/base/lanes.h"
#include "kernels/base/number.h"
#include "kernels/scan/general/fields.h"
#include "kernels/stats/formulas.h"

typedef number scan_term;

/* Each factor of a sum's terms takes SCAN_SUM_LIMBS. */
STATIC_ASSERT((TERM_BITS(TYPE_F64) - 53) / 32 + 4 <= SCAN_SUM_LIMBS &&
                  TERM_BITS(TYPE_F64) - 53 + 64 <= 32 * SCAN_SUM_LIMBS,
              "every span lies within the limbs of its sum");
STATIC_ASSERT((int)OF_Y == OPERAND_Y && (int)OF_W == OPERAND_W, "each operand has a sum");

typedef struct {
    i64 count;
    i64 uncarried; /* additions */
    /* The infinite terms of the sums of x, y and w. A NaN that is not skipped is one of each. */
    i64 rising[OPERANDS], falling[OPERANDS];
    limb_span used[KEPT_SUMS];
    i64 limbs[KEPT_DEGREES * SCAN_SUM_LIMBS];
} scan_state;

INLINE int first_limb(int sum) {
    int degrees = 0;
    EACH_SUM(of, FIELDS) degrees += of < sum ? degree_of(of, HAS_WEIGHTS) : 0;
    return degrees * SCAN_SUM_LIMBS;
}

INLINE scan_term term_of(u64 bits, int type) { return decode(bits, type); }

INLINE scan_term missing_term(const scan_job *j) {
    const number missing = {0, 0, j->skip_nan ? SPECIAL_NAN : 0, false};
    return missing;
}

INLINE void count_specials(scan_state *s, int of, int specials, int sign) {
    if (specials & (SPECIAL_NAN | SPECIAL_POSITIVE_INFINITY)) s->rising[of] += sign;
    if (specials & (SPECIAL_NAN | SPECIAL_NEGATIVE_INFINITY)) s->falling[of] += sign;
}

/* Adds a product, or with `negative` subtracts it, if it is finite. */
INLINE void add_term(scan_state *s, int of, const number *factors, bool negative) {
    const int degree = degree_of(of, HAS_WEIGHTS);
    u64 words[MOST_DEGREE] = {1};
    int position = 0;
    UNROLL
    for (int k = 0; k < degree; k++) {
        const number factor = factors[factor_in(of, HAS_WEIGHTS, k)];
        if (factor.magnitude == 0 || factor.special) return;
        multiply_words(words, k + 1, factor.magnitude);
        negative ^= factor.negative;
        position += factor.exponent - LEAST_UNIT(TYPE_F64);
    }
    i64 *limbs = s->limbs + first_limb(of);
    limbs_open(limbs, &s->used[slot_of(of)],
               limb_span_of(position >> 5, (position >> 5) + 2 * degree + 2));
    UNROLL
    for (int k = 0; k < degree; k++) limbs_add(limbs, negative, words[k], position + 64 * k, true);
}

INLINE void state_take(scan_state *s, const scan_job *j, const scan_term *terms, int sign) {
    int specials = 0;
    EACH_FACTOR(k) specials |= terms[k].special;
    if (specials & SPECIAL_NAN && j->skip_nan) return;
    s->count += sign;
    if (specials) {
        EACH_FACTOR(k) {
            const bool is_product = HAS_WEIGHTS && k != OPERAND_W;
            const number term = is_product ? rough_product(terms[OPERAND_W], terms[k]) : terms[k];
            count_specials(s, k, term.special, sign);
        }
    }
    s->uncarried++;
    EACH_SUM(of, FIELDS) add_term(s, of, terms, sign < 0);
}

/* Two states that have been through this can merge. */
INLINE void state_tidy(scan_state *s) {
    if (s->uncarried < LIMB_TERMS / 4) return;
    s->uncarried = 1;
    EACH_SUM(of, FIELDS) limbs_carry(s->limbs + first_limb(of), s->used[slot_of(of)]);
}

INLINE void state_merge(scan_state *s, const scan_state *later) {
    s->count += later->count;
    s->uncarried += later->uncarried;
    EACH_FACTOR(k) s->rising[k] += later->rising[k], s->falling[k] += later->falling[k];
    EACH_SUM(of, FIELDS) {
        const limb_span used = later->used[slot_of(of)];
        const int first = first_limb(of);
        if (used.low < used.high) limbs_open(s->limbs + first, &s->used[slot_of(of)], used);
        for (int k = first + used.low; k < first + used.high; k++) s->limbs[k] += later->limbs[k];
    }
    state_tidy(s);
}

INLINE void state_carry(scan_state *s, GLOBAL const scan_carry *carry) {
    count_specials(s, OF_X, (int)carry->specials, 1);
    s->uncarried = 1;
    s->used[0] = carry->used;
    for (int k = carry->used.low; k < carry->used.high; k++) s->limbs[k] = carry->limbs[k];
}

OUTLINE u64 state_finish(const scan_state *s, const scan_job *j) {
    if (s->count < j->min_count) return NAN_BITS(j->result_type);
    clr_big sums[KEPT_SUMS];
    exact_view v = {0};
    v.count = s->count;
    EACH_FACTOR(k) {
        v.specials[k] = (s->rising[k] ? SPECIAL_POSITIVE_INFINITY : 0U) |
                        (s->falling[k] ? SPECIAL_NEGATIVE_INFINITY : 0U);
    }
    EACH_SUM(of, FIELDS) {
        const limb_span used = s->used[slot_of(of)];
        clr_big_set_limbs(v.sums[of] = &sums[slot_of(of)], s->limbs + first_limb(of) + used.low,
                          used.high - used.low,
                          degree_of(of, HAS_WEIGHTS) * LEAST_UNIT(TYPE_F64) + 32 * used.low);
    }
    const formula_call call = {FIELDS, j->statistic, OF_X,        j->result_type,
                               true,   j->ddof,      OWN_FORMULAS};
    return apply_formula(&v, call);
}

#endif

/* The exact tier: the sum of a window, and perhaps of its squares, in limbs that hold any element
 * of any type. What leaves is subtracted without loss. It has one lane, and needs no doubles. */
#ifndef CLR_KERNELS_SCAN_STATE_EXACT_H
#define CLR_KERNELS_SCAN_STATE_EXACT_H

#define SUMMED_TYPE TYPE_F64
#include "kernels/arith/exact_sums.h"
#include "kernels/scan/terms.h"
#include "kernels/stats/formulas.h"

typedef number scan_term;

typedef struct {
    i64 count;
    i64 rising, falling; /* infinities; a NaN that is not skipped is one of each */
    i64 uncarried;       /* terms */
    exact_sums sums;
} scan_state;

INLINE scan_term term_of(u64 bits, int type) { return decode(bits, type); }

INLINE scan_term missing_term(const scan_job *j) {
    const number missing = {0, 0, j->skip_nan ? SPECIAL_NAN : 0, false};
    return missing;
}

INLINE void count_specials(scan_state *s, int specials, int sign) {
    if (specials & (SPECIAL_NAN | SPECIAL_POSITIVE_INFINITY)) s->rising += sign;
    if (specials & (SPECIAL_NAN | SPECIAL_NEGATIVE_INFINITY)) s->falling += sign;
}

INLINE void state_take(scan_state *s, const scan_job *j, const scan_term *terms, int sign) {
    const number n = *terms;
    if (n.special == SPECIAL_NAN && j->skip_nan) return;
    s->count += sign;
    if (n.special) {
        count_specials(s, n.special, sign);
        return;
    }
    number term = n;
    term.negative = n.negative != (sign < 0);
    s->uncarried++;
    sums_add(&s->sums, 1, term, true);
    if (HAS_PRODUCTS) sums_add_product(&s->sums, term, n);
}

/* Two states that have been through this can merge. */
INLINE void state_tidy(scan_state *s) {
    if (s->uncarried < LIMB_TERMS / 4) return;
    s->uncarried = 1;
    sums_carry(&s->sums);
}

INLINE void state_merge(scan_state *s, const scan_state *later) {
    s->count += later->count;
    s->rising += later->rising;
    s->falling += later->falling;
    s->uncarried += later->uncarried;
    sums_merge(&s->sums, &later->sums);
    state_tidy(s);
}

INLINE void state_carry(scan_state *s, GLOBAL const scan_carry *const *carries) {
    GLOBAL const scan_carry *carry = *carries;
    count_specials(s, (int)carry->specials, 1);
    s->uncarried = 1;
    s->sums.used[0] = carry->used;
    for (int k = carry->used.low; k < carry->used.high; k++) s->sums.limbs[k] = carry->limbs[k];
}

OUTLINE u64 state_finish(const scan_state *s, const scan_job *j) {
    if (s->count < j->min_count) return NAN_BITS(j->result_type);
    clr_big sums[1 + HAS_PRODUCTS];
    exact_view v = {0};
    v.count = s->count;
    v.specials[OF_X] = (s->rising ? SPECIAL_POSITIVE_INFINITY : 0U) |
                       (s->falling ? SPECIAL_NEGATIVE_INFINITY : 0U);
    sums_export(&s->sums, v.sums[OF_X] = &sums[0], v.sums[OF_XX] = &sums[HAS_PRODUCTS]);
    const int fields = STATE_HAS(STATE, SPREADS) ? FIELDS_OF_VAR : FIELDS_OF_MEAN;
    const formula_call call = {fields, j->statistic, OF_X, j->result_type, true, j->ddof};
    return apply_formula(&v, call);
}

#endif

/* The exact tier: the sum of a window, and perhaps of its squares, in limbs that hold any element
 * of any type. What leaves is subtracted without loss. It has one lane, and needs no doubles. */
#ifndef CLR_KERNELS_SCAN_STATE_EXACT_H
#define CLR_KERNELS_SCAN_STATE_EXACT_H

#include "kernels/arith/limbs.h"
#include "kernels/scan/terms.h"
#include "kernels/stats/formulas.h"

#define SCAN_UNIT LEAST_UNIT(TYPE_F64)

typedef number scan_term;

typedef struct {
    i64 count;
    i64 rising, falling; /* infinities; a NaN that is not skipped is one of each */
    i64 uncarried;       /* terms */
    limb_span sum_used;
    i64 sum[SCAN_SUM_LIMBS];
#if STATE_HAS(STATE, SPREADS)
    limb_span squares_used;
    i64 squares[LIMBS_FOR(2 * TERM_BITS(TYPE_F64))];
#endif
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

INLINE void add_at(i64 *limbs, limb_span *used, bool negative, u64 magnitude, int position) {
    if (magnitude == 0) return;
    limbs_open(limbs, used, limb_span_at(position));
    limbs_add(limbs, negative, magnitude, position, true);
}

INLINE void state_take(scan_state *s, const scan_job *j, const scan_term *terms, int sign) {
    const number n = *terms;
    if (n.special == SPECIAL_NAN && j->skip_nan) return;
    s->count += sign;
    if (n.special) {
        count_specials(s, n.special, sign);
        return;
    }
    const int position = n.exponent - SCAN_UNIT;
    s->uncarried++;
    add_at(s->sum, &s->sum_used, n.negative != (sign < 0), n.magnitude, position);
#if STATE_HAS(STATE, SPREADS)
    add_at(s->squares, &s->squares_used, sign < 0, n.magnitude * n.magnitude, 2 * position);
    add_at(s->squares, &s->squares_used, sign < 0, product_high(n.magnitude, n.magnitude),
           2 * position + 64);
#endif
}

/* Two states that have been through this can merge. */
INLINE void state_tidy(scan_state *s) {
    if (s->uncarried < LIMB_TERMS / 4) return;
    s->uncarried = 1;
    limbs_carry(s->sum, s->sum_used);
#if STATE_HAS(STATE, SPREADS)
    limbs_carry(s->squares, s->squares_used);
#endif
}

INLINE void merge_at(i64 *limbs, limb_span *used, const i64 *other, limb_span other_used) {
    if (other_used.low == other_used.high) return;
    limbs_open(limbs, used, other_used);
    limbs_merge(limbs, other, other_used);
}

INLINE void state_merge(scan_state *s, const scan_state *later) {
    s->count += later->count;
    s->rising += later->rising;
    s->falling += later->falling;
    s->uncarried += later->uncarried;
    merge_at(s->sum, &s->sum_used, later->sum, later->sum_used);
#if STATE_HAS(STATE, SPREADS)
    merge_at(s->squares, &s->squares_used, later->squares, later->squares_used);
#endif
    state_tidy(s);
}

INLINE void state_carry(scan_state *s, GLOBAL const scan_carry *const *carries) {
    GLOBAL const scan_carry *carry = *carries;
    count_specials(s, (int)carry->specials, 1);
    s->uncarried = 1;
    s->sum_used = carry->used;
    for (int k = s->sum_used.low; k < s->sum_used.high; k++) s->sum[k] = carry->limbs[k];
}

OUTLINE u64 state_finish(const scan_state *s, const scan_job *j) {
    if (s->count < j->min_count) return NAN_BITS(j->result_type);
    clr_big sum;
    exact_view v = {0};
    v.count = s->count;
    v.specials[OF_X] = (s->rising ? SPECIAL_POSITIVE_INFINITY : 0U) |
                       (s->falling ? SPECIAL_NEGATIVE_INFINITY : 0U);
    limbs_export(v.sums[OF_X] = &sum, s->sum, s->sum_used, SCAN_UNIT);
#if STATE_HAS(STATE, SPREADS)
    clr_big squares;
    limbs_export(v.sums[OF_XX] = &squares, s->squares, s->squares_used, 2 * SCAN_UNIT);
#endif
    const int fields = STATE_HAS(STATE, SPREADS) ? FIELDS_OF_VAR : FIELDS_OF_MEAN;
    const formula_call call = {fields, j->statistic, OF_X, j->result_type, true, j->ddof};
    return apply_formula(&v, call);
}

#endif

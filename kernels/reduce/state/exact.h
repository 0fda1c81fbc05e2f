/* The exact tier: sums of elements, of products, or of both elements and squares. One lane. */
#ifndef CLR_KERNELS_REDUCE_STATE_EXACT_H
#define CLR_KERNELS_REDUCE_STATE_EXACT_H

#include "kernels/arith/exact_sums.h"
#include "kernels/reduce/state/extremes.h"
#include "kernels/stats/formulas.h"

STATIC_ASSERT(GROUP_ITEMS <= 1 << (40 - 32), "a team leaves limbs below 2^40");
STATIC_ASSERT(DEVICE_RECORD_BYTES / (8 * LIMBS_FOR(64)) < 1 << 20 &&
                  HOST_RECORD_BYTES <= DEVICE_RECORD_BYTES,
              "an output has fewer than 2^20 records");

typedef struct {
    i64 count;
    i64 specials;
    exact_sums sums;
#if STATE == STATE_EXACT_MOMENTS
    wide_range range;
#endif
} state;

INLINE void state_init(state *s) {
    s->count = s->specials = 0;
    sums_clear(&s->sums);
#if STATE == STATE_EXACT_MOMENTS
    wide_range_init(&s->range);
#endif
}

INLINE void state_add(state *s, const terms *block, int n, const job *j) {
    s->count += count_valid(block, n);
    int specials = 0;
    for (int k = 0; k < n; k++) {
        number x = decode(block[k].x, ELEMENT);
        if (TWO_OPERANDS) {
            const number y = decode(block[k].y, ELEMENT);
            if (x.special | y.special) specials |= special_of_product(x, y);
            sums_add_product(&s->sums, x, y);
        } else {
            x.negative = x.negative && (TYPE_IS_FLOAT(ELEMENT) || !j->reduction.magnitudes);
            specials |= x.special;
            sums_add(&s->sums, 1, x, TYPE_BYTES(ELEMENT) == 8);
            if (HAS_PRODUCTS) sums_add_product(&s->sums, x, x);
        }
    }
    s->specials |= specials;
#if STATE == STATE_EXACT_MOMENTS
    wide_range_add(&s->range, block, n);
#endif
}

INLINE void state_carry(state *s) { sums_carry(&s->sums); }

INLINE void state_merge(state *s, const state *other) {
    s->count += other->count;
    s->specials |= other->specials;
    sums_merge(&s->sums, &other->sums);
#if STATE == STATE_EXACT_MOMENTS
    wide_range_merge(&s->range, &other->range);
#endif
}

#define STATE_FIELDS                                                                               \
    (!HAS_SUM ? FIELD_XX | FIELD_XY : HAS_PRODUCTS ? FIELDS_OF_VAR : FIELDS_OF_MEAN)
#define STATE_SUMS (HAS_SUM + HAS_PRODUCTS)

/* Shows the state as x (operand 0) or y (operand 1). The view's numbers are `sum` and `products`.
 */
INLINE void state_export(const state *s, exact_view *v, int operand, clr_big *sum,
                         clr_big *products) {
    v->count = s->count;
    v->specials[OF_X + operand] = v->specials[OF_XY] = (unsigned)s->specials;
    v->sums[OF_X + operand] = sum;
    v->sums[OF_XX + operand] = v->sums[OF_XY] = products;
    sums_export(&s->sums, sum, products);
}

/* All results but the range. */
INLINE void deliver_exact(exact_view *v, int fields, outlet out) {
    const reduction_terms *r = &out.job->reduction;
    for (int result = 0; result < PLAIN_FORMULAS; result++) {
        if (!wants(out, result) || (result >= FORMULA_MIN && result <= FORMULA_PEAK)) continue;
        const formula_call call = {
            fields,  result,     HAS_SUM ? OF_X : OF_XY, result_type(out, result), r->skip_nan != 0,
            r->ddof, ANY_FORMULA};
        deliver_lane(out, result, 0, apply_formula(v, call));
    }
    if (v->count == 0) make_note(out, NOTE_EMPTY);
    if (v->notes >> NOTE_NO_DOF & 1) make_note(out, NOTE_NO_DOF);
}

INLINE void state_finish(const state *s, outlet out) {
    clr_big sums[STATE_SUMS];
    exact_view v = {0};
    state_export(s, &v, 0, &sums[0], &sums[STATE_SUMS - 1]);
    if (STATE == STATE_EXACT_SUM && out.job->reduction.has_initial && wants(out, FORMULA_SUM))
        add_to_view(&v, OF_X, initial_terms(out), TYPE_F64);
    deliver_exact(&v, STATE_FIELDS, out);
#if STATE == STATE_EXACT_MOMENTS
    wide_range_finish(&s->range, out);
#endif
}

#if STATE == STATE_EXACT_MOMENTS
/* The variance or deviation of complex elements. */
INLINE void state_finish_pair(const state *real, const state *imaginary, outlet out) {
    clr_big sums[2], squares[2];
    exact_view v = {0};
    state_export(real, &v, 0, &sums[0], &squares[0]);
    state_export(imaginary, &v, 1, &sums[1], &squares[1]);
    deliver_exact(&v, FIELDS_OF_VAR | FIELD_YY, out);
}
#endif

#endif

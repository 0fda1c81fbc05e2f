/* The exact tier: sums of elements, of products, or of both elements and squares, in fixed point.
 * It needs no floating-point arithmetic, is right for any input, and has one lane. */
#ifndef CLR_KERNELS_REDUCE_STATE_EXACT_H
#define CLR_KERNELS_REDUCE_STATE_EXACT_H

#include "kernels/arith/limbs.h"
#include "kernels/reduce/state/extremes.h"
#include "kernels/stats/formulas.h"

#define SUM_LIMBS LIMBS_FOR(TERM_BITS(ELEMENT))
#define PRODUCT_LIMBS LIMBS_FOR(2 * TERM_BITS(ELEMENT))
STATIC_ASSERT(PRODUCT_LIMBS + 5 <= (ELEMENT == TYPE_F64 ? CLR_WIDE_DIGITS : CLR_NARROW_DIGITS),
              "a big number holds the squares times a count");

STATIC_ASSERT(GROUP_ITEMS <= 1 << (40 - 32), "a team leaves limbs below 2^40");
STATIC_ASSERT(DEVICE_RECORD_BYTES / (8 * LIMBS_FOR(64)) < 1 << 20 &&
                  HOST_RECORD_BYTES <= DEVICE_RECORD_BYTES,
              "an output has fewer than 2^20 records");

#define HAS_SUM (STATE != STATE_EXACT_DOT)
#define HAS_PRODUCTS (STATE != STATE_EXACT_SUM)

/* Only float64 has so many limbs that it pays to know which are in use. */
#if ELEMENT == TYPE_F64
#define SUM_SPAN(s) ((s)->sum_span)
#define PRODUCT_SPAN(s) ((s)->product_span)
#define OPEN_LIMBS(limbs, w, wanted) limbs_open(limbs, &(w), wanted)
#define INIT_LIMBS(limbs, w) ((w) = limb_span_of(0, 0))
#define LAST_POSITION (TERM_BITS(ELEMENT) - 53)
STATIC_ASSERT(LAST_POSITION / 32 + 4 <= SUM_LIMBS &&
                  (2 * LAST_POSITION + 64) / 32 + 4 <= PRODUCT_LIMBS,
              "every span lies within the limbs");
#else
#define SUM_SPAN(s) limb_span_of(0, SUM_LIMBS)
#define PRODUCT_SPAN(s) limb_span_of(0, PRODUCT_LIMBS)
#define OPEN_LIMBS(limbs, w, wanted) ((void)0)
#define INIT_LIMBS(limbs, w) limbs_clear(limbs, 0, (w).high)
#endif

typedef struct {
    i64 count;
    i64 specials;
#if ELEMENT == TYPE_F64
    limb_span sum_span, product_span;
#endif
#if HAS_SUM
    i64 sum[SUM_LIMBS];
#endif
#if HAS_PRODUCTS
    i64 products[PRODUCT_LIMBS];
#endif
#if STATE == STATE_EXACT_MOMENTS
    wide_range range;
#endif
} state;

/* A term that is not finite decodes to a position within the limbs; what it adds is never read. But
 * it would widen a span for nothing, as a zero would. */
INLINE bool is_left_out(number x) { return ELEMENT == TYPE_F64 && (x.special || !x.magnitude); }

#if HAS_SUM
INLINE void add_element(state *s, number x) {
    if (is_left_out(x)) return;
    const int position = x.exponent - LEAST_UNIT(ELEMENT);
    OPEN_LIMBS(s->sum, SUM_SPAN(s), limb_span_at(position));
    limbs_add(s->sum, x.negative, x.magnitude, position, TYPE_BYTES(ELEMENT) == 8);
}
#endif

#if HAS_PRODUCTS
INLINE int product_special(number a, number b) {
    if ((a.special | b.special) & SPECIAL_NAN || a.magnitude == 0 || b.magnitude == 0)
        return SPECIAL_NAN;
    return a.negative != b.negative ? SPECIAL_NEGATIVE_INFINITY : SPECIAL_POSITIVE_INFINITY;
}

INLINE void add_product(state *s, number a, number b) {
    if (is_left_out(a) || is_left_out(b)) return;
    const bool negative = a.negative != b.negative;
    const int position = a.exponent + b.exponent - 2 * LEAST_UNIT(ELEMENT);
    OPEN_LIMBS(s->products, PRODUCT_SPAN(s),
               limb_span_of(limb_span_at(position).low, limb_span_at(position + 64).high));
    limbs_add(s->products, negative, a.magnitude * b.magnitude, position, true);
    if (TYPE_BYTES(ELEMENT) == 8)
        limbs_add(s->products, negative, product_high(a.magnitude, b.magnitude), position + 64,
                  true);
}
#endif

INLINE void state_init(state *s) {
    s->count = s->specials = 0;
#if HAS_SUM
    INIT_LIMBS(s->sum, SUM_SPAN(s));
#endif
#if HAS_PRODUCTS
    INIT_LIMBS(s->products, PRODUCT_SPAN(s));
#endif
#if STATE == STATE_EXACT_MOMENTS
    wide_range_init(&s->range);
#endif
}

INLINE void state_add(state *s, const terms *block, int n, const job *j) {
    s->count += count_valid(block, n);
    int specials = 0;
    for (int k = 0; k < n; k++) {
        number x = decode(block[k].x, ELEMENT);
#if STATE == STATE_EXACT_DOT
        (void)j;
        const number y = decode(block[k].y, ELEMENT);
        if (x.special | y.special) specials |= product_special(x, y);
        add_product(s, x, y);
#else
        x.negative = x.negative && (TYPE_IS_FLOAT(ELEMENT) || !j->reduction.magnitudes);
        specials |= x.special;
        add_element(s, x);
#endif
#if STATE == STATE_EXACT_MOMENTS
        add_product(s, x, x);
#endif
    }
    s->specials |= specials;
#if STATE == STATE_EXACT_MOMENTS
    wide_range_add(&s->range, block, n);
#endif
}

INLINE void state_carry(state *s) {
#if HAS_SUM
    limbs_carry(s->sum, SUM_SPAN(s));
#endif
#if HAS_PRODUCTS
    limbs_carry(s->products, PRODUCT_SPAN(s));
#endif
}

INLINE void state_merge(state *s, const state *other) {
    s->count += other->count;
    s->specials |= other->specials;
#if HAS_SUM
    if (SUM_SPAN(other).high) OPEN_LIMBS(s->sum, SUM_SPAN(s), SUM_SPAN(other));
    limbs_merge(s->sum, other->sum, SUM_SPAN(other));
#endif
#if HAS_PRODUCTS
    if (PRODUCT_SPAN(other).high) OPEN_LIMBS(s->products, PRODUCT_SPAN(s), PRODUCT_SPAN(other));
    limbs_merge(s->products, other->products, PRODUCT_SPAN(other));
#endif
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
#if HAS_SUM
    limbs_export(sum, s->sum, SUM_SPAN(s), LEAST_UNIT(ELEMENT));
#endif
#if HAS_PRODUCTS
    limbs_export(products, s->products, PRODUCT_SPAN(s), 2 * LEAST_UNIT(ELEMENT));
#endif
}

/* All results but the range. */
INLINE void deliver_exact(exact_view *v, int fields, outlet out) {
    const reduction_terms *r = &out.job->reduction;
    for (int result = 0; result < PLAIN_FORMULAS; result++) {
        if (!wants(out, result) || (result >= FORMULA_MIN && result <= FORMULA_PEAK)) continue;
        const formula_call call = {
            fields,           result, HAS_SUM ? OF_X : OF_XY, result_type(out, result),
            r->skip_nan != 0, r->ddof};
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

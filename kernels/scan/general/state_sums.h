/* The fast tier for any FIELDS: a ball for each sum. Nothing can leave it.
 *
 * Where the formulas need only deviations from the mean, a centre is taken off each x and y. It is
 * the first element that the state takes. So the sums cancel little, however far the data lies from
 * zero, and those of a constant window are exactly zero. */
#ifndef CLR_KERNELS_SCAN_GENERAL_STATE_SUMS_H
#define CLR_KERNELS_SCAN_GENERAL_STATE_SUMS_H

#include "kernels/scan/general/fields.h"
#include "kernels/scan/terms_fast.h"
#include "kernels/stats/views.h"

#define CENTRES (((FIELDS)&FIELDS_OF_PRODUCTS) == 0 ? 0 : (FIELDS)&FIELD_Y ? 2 : 1)

/* The bits of a state's `centring`. It holds its centres if they are one of its own elements. */
enum { HAS_CENTRES = 1, HOLDS_CENTRES = 2 };

typedef struct {
    ball sums[KEPT_SUMS];
    reals count;
    reals special; /* as a view has it for the sum of x, but NaN if any other is not finite */
    longs centring;
    reals centres[CENTRES == 2 ? 2 : 1];
} scan_state;

#define EACH_CENTRE(operand)                                                                       \
    UNROLL                                                                                         \
    for (int operand = 0; (operand) < CENTRES; (operand)++) /* NOLINT(*-macro-parentheses) */

/* ---- From terms to factors ---- */

/* The operands of one element, each of which is exactly high + low. */
typedef struct {
    ball factors[OPERANDS];
    longs adds;           /* all ones in the lanes in which it counts */
    reals special, doubt; /* what stands for factors that are unusual */
} element_factors;

/* Whether x is neither infinite, nor NaN, nor a factor that might overflow or underflow. */
INLINE longs is_usual(reals x) {
    const reals size = size_of(x);
    if (!exceeds_degree(FIELDS, 1)) return TRUTH(size < UNBOUNDED);
    const int bits = exceeds_degree(FIELDS, 2) ? UNSCALED_RANGE_BITS : FACTOR_RANGE_BITS;
    return TRUTH((size < POWER_OF_TWO(bits)) & ((size >= POWER_OF_TWO(-bits)) | (x == 0.0)));
}

/* Completes the long terms, and makes zeros of the factors that are unusual even so. An infinite
 * weight makes all but a sum NaN. */
INLINE void take_unusual(element_factors *e, const scan_job *j, const scan_term *terms) {
    reals rough[OPERANDS] = {REALS(1), REALS(1), REALS(1)};
    e->doubt = REALS(0);
    EACH_FACTOR(k) {
        const scan_operand o = operand_of(j, k);
        ball *factor = &e->factors[k];
        if (has_long_terms(o)) {
            const long_integers value =
                long_values(factor->high, terms + (i64)(OPERANDS + k) * LANES, o.type);
            factor->high = value.rounded, factor->low = value.rest;
        }
        rough[k] = sign_or_special(factor->high);
        const longs stays = is_usual(factor->high);
        e->doubt += kept(UNBOUNDED, ~stays & TRUTH(size_of(factor->high) < UNBOUNDED));
        factor->high = kept(factor->high, stays);
    }
    e->special = rough[OPERAND_X] * rough[OPERAND_W] + rough[OPERAND_Y] * 0.0;
    if (j->statistic != FORMULA_SUM) e->special += rough[OPERAND_W] * 0.0;
}

/* The rest of a long term and what centring it rounds off are small integers, and add exactly. */
INLINE void take_off_centres(scan_state *s, const scan_job *j, element_factors *e) {
    longs adopts = e->adds & TRUTH(s->centring == 0);
    if (HAS_WEIGHTS) adopts &= TRUTH(e->factors[OPERAND_W].high != 0.0);
    s->centring |= adopts & (HAS_CENTRES | HOLDS_CENTRES);
    EACH_CENTRE(k) {
        ball *factor = &e->factors[k];
        s->centres[k] += kept(factor->high, adopts);
        factor->low += add_and_rest(&factor->high, -kept(s->centres[k], e->adds));
        if (has_long_terms(operand_of(j, k))) ball_normalise(factor);
    }
}

/* ---- Adding ---- */

/* If each factor's low part is at most 2^-53 of its high part, a product of up to four errs by less
 * than 2^-100 of itself. It is exact unless some bit but the sign gets into `lows`. */
INLINE ball product_of(const element_factors *e, int of, ulongs *lows) {
    ball product = e->factors[factor_in(of, HAS_WEIGHTS, 0)];
    UNROLL
    for (int k = 1; k < MOST_DEGREE; k++) {
        if (k >= degree_of(of, HAS_WEIGHTS)) continue;
        const ball a = product, b = e->factors[factor_in(of, HAS_WEIGHTS, k)];
        *lows |= AS(u64, a.low) | AS(u64, b.low);
        product = exact_product(a.high, b.high);
        product.low += a.high * b.low + a.low * b.high;
    }
    return product;
}

/* Sums, means and the deviations of pairs are often ties, so those sums have to know when they are
 * exact. The others add low parts loosely: each of two additions errs by at most 2^-53 of its
 * result, and the first result is the difference of the low parts before and after. */
INLINE void add_to_sum(ball *sum, int of, ball term) {
    if (!CENTRES || ((FIELDS) == FIELDS_OF_VAR && of == OF_X)) {
        ball_add(sum, term.high);
        ball_add_low(sum, term.low);
        return;
    }
    const reals before = size_of(sum->low);
    sum->low += add_and_rest(&sum->high, term.high) + term.low;
    sum->error += (before + size_of(sum->low)) * 0x1p-52;
}

INLINE void add_products(scan_state *s, const element_factors *e) {
    ball terms[KEPT_SUMS];
    ulongs lows = SPLAT(u64, 0);
    EACH_SUM(of, FIELDS) terms[slot_of(of)] = product_of(e, of, &lows);
    const reals share_in_doubt = kept(REALS(0x1p-99), lows << 1 != 0);
    EACH_SUM(of, FIELDS) {
        const ball term = terms[slot_of(of)];
        ball *sum = &s->sums[slot_of(of)];
        add_to_sum(sum, of, term);
        if (degree_of(of, HAS_WEIGHTS) > 1) sum->error += size_of(term.high) * share_in_doubt;
    }
}

INLINE void state_take(scan_state *s, const scan_job *j, const scan_term *terms, int sign) {
    (void)sign;
    element_factors e;
    e.adds = SPLAT(i64, -1);
    EACH_FACTOR(k) {
        const reals x = AS(f64, LOAD(u64, terms + (i64)k * LANES));
        e.factors[k] = ball_of(x);
        if ((FIELDS) != FIELDS_OF_MEAN || j->skip_nan) e.adds &= TRUTH(x == x);
    }
    s->count += kept(REALS(1), e.adds);
    longs all_usual = SPLAT(i64, -1);
    EACH_FACTOR(k) all_usual &= is_usual(e.factors[k].high = kept(e.factors[k].high, e.adds));
    if (RARELY(ANY(all_usual == 0))) {
        take_unusual(&e, j, terms);
        s->special += e.special;
        EACH_SUM(of, FIELDS) s->sums[slot_of(of)].error += e.doubt;
    }
    if (CENTRES) take_off_centres(s, j, &e);
    add_products(s, &e);
}

INLINE void state_tidy(scan_state *s) { (void)s; }

/* ---- Merging ---- */

/* A lane without centres has only zeros in its sums, and so can take on any. */
INLINE void state_borrow_centres(scan_state *s, const scan_state *other) {
    EACH_CENTRE(k) s->centres[k] += kept(other->centres[k], s->centring == 0);
    if (CENTRES) s->centring |= other->centring & HAS_CENTRES;
}

/* Merges a state that has the same centres, or none. */
INLINE void state_join(scan_state *s, const scan_state *other) {
    s->count += other->count;
    s->special += other->special;
    if (CENTRES) s->centring |= other->centring;
    EACH_SUM(of, FIELDS) {
        const int slot = slot_of(of);
        add_to_sum(&s->sums[slot], of, other->sums[slot]);
        s->sums[slot].error += other->sums[slot].error;
    }
}

/* The sum whose terms have one factor of the operand less than those of `sum`. */
INLINE ball sum_below(const scan_state *s, int sum, int operand) {
    ball below = ball_of(s->count);
    EACH_SUM(of, FIELDS) {
        bool is_below = true;
        EACH_CENTRE(k)
        is_below &= power_in(of, false, k) + (k == operand) == power_in(sum, false, k);
        if (is_below) below = s->sums[slot_of(of)];
    }
    return below;
}

OUTLINE void add_multiple(ball *sum, const ball *a, const ball *b) {
    ball_merge(sum, ball_multiply(*a, *b));
}

/* Makes the sums those of one operand plus `shift`, by Horner's scheme. */
INLINE void shift_sums(scan_state *s, int operand, ball shift) {
    NO_UNROLL
    for (int round = 0; round < MOST_DEGREE; round++) {
        UNROLL
        for (int of = CELL_SUMS - 1; of >= 0; of--) {
            if (!IS_KEPT(of) || power_in(of, false, operand) <= round) continue;
            const ball below = sum_below(s, of, operand);
            add_multiple(&s->sums[slot_of(of)], &shift, &below);
        }
    }
}

/* Gives the lanes that have centres those of `like`. */
SELDOM void move_centres(scan_state *s, const scan_state *like) {
    EACH_CENTRE(k) {
        const longs moves = TRUTH((s->centring != 0) & (s->centres[k] != like->centres[k]));
        ball shift = ball_of(kept(s->centres[k], moves));
        ball_add(&shift, -kept(like->centres[k], moves));
        if (ANY(moves != 0)) shift_sums(s, k, shift);
        s->centring &= ~(moves & HOLDS_CENTRES);
    }
}

INLINE void state_merge(scan_state *s, const scan_state *other) {
    state_borrow_centres(s, other);
    scan_state moved = *other;
    const scan_state like = *s;
    if (CENTRES) move_centres(&moved, &like);
    state_join(s, &moved);
}

#endif

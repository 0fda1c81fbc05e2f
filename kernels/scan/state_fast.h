/* The fast tier: the sum of a window, and perhaps of its squares, as balls. A ball loses nothing
 * while its terms span about 100 bits, and knows what it has lost. What is not finite is counted
 * instead, so that it can leave again. */
#ifndef CLR_KERNELS_SCAN_STATE_FAST_H
#define CLR_KERNELS_SCAN_STATE_FAST_H

#include "kernels/scan/fields_fast.h"
#if TAKES_LONG_TERMS
#include "kernels/scan/long_terms.h"
#endif
#if HAS_SCALE
#include "kernels/scan/scales.h"
#endif

#if STATE_HAS(STATE, SPREADS)
/* Whether the square of every element is a double. Such elements have no centre. */
INLINE bool has_short_terms(const scan_job *j) {
    return j->via_type == TYPE_F32 || TYPE_BYTES(j->via_type) < 4;
}

/* Data far from zero has a variance that cancels most of its squares. It is such data if, of
 * `count` terms, most neighbours that differ do so by little; so a fill value does not hide it. Any
 * centre is right, but a huge or tiny one would hold the scale when the data has moved on. */
INLINE void state_centre(scan_state *s, scan_term (*terms)[LANES], int count) {
    reals centre = REALS(0), votes = REALS(0), before = NOT_A_NUMBER;
    UNROLL_ON_GPU
    for (int k = 0; k < count; k++) {
        const reals x = AS(f64, LOAD(u64, terms[k]));
        const reals gap = size_of(x - before);
        const longs is_near = gap * 512.0 < size_of(x);
        centre = PICK(f64, is_near & (gap > 0.0), x, centre);
        votes += PICK(f64, gap > 0.0, PICK(f64, is_near, REALS(1), REALS(-1)), REALS(0));
        before = PICK(f64, x == x, x, before);
    }
    const longs is_usual = (size_of(centre) < 0x1p200) & (size_of(centre) > 0x1p-200);
    s->centre = PICK(f64, is_usual & (votes >= 0.0), centre, REALS(0));
}

INLINE void follow_run(scan_state *s, reals term) {
    s->run = PICK(f64, term == s->last, s->run + 1.0, PICK(f64, term == term, REALS(1), s->run));
    s->last = PICK(f64, term == term, term, s->last);
}

INLINE void take_square(scan_state *s, const scan_job *j, reals x, int sign) {
    const reals with_sign = sign > 0 ? x : -x;
    if (has_short_terms(j)) {
        ball_add(&s->squares, with_sign * x);
        return;
    }
    ball_add_product(&s->squares, with_sign, x);
    if (ANY((size_of(x) < LEAST_SAFE_SIZE) & (x != 0.0))) s->squares.error += UNDERFLOW_LOSS;
}

/* Returns the term less the centre, and takes in what rounding leaves out of that. */
INLINE reals take_centred(scan_state *s, reals x, reals centre, int sign) {
    const reals rest = add_and_rest(&x, -centre);
    if (ANY(rest != 0.0)) {
        const reals with_sign = sign > 0 ? rest : -rest, cross = with_sign * (x + x + rest);
        ball_add_low(&s->sum, with_sign);
        ball_add_low(&s->squares, cross);
        s->squares.error +=
            PICK(f64, rest == 0.0, REALS(0), size_of(cross) * 0x1p-51 + UNDERFLOW_LOSS);
    }
    return x;
}
#endif

INLINE void state_take(scan_state *s, const scan_job *j, const scan_term *terms, int sign) {
    const reals term = AS(f64, LOAD(u64, terms)), one = REALS(sign), none = REALS(0);
#if STATE_HAS(STATE, SPREADS)
    reals centre = s->centre;
    if (sign > 0) follow_run(s, term);
#else
    reals centre = none;
#endif
    reals x = term;
    if (j->skip_nan) {
        s->count += PICK(f64, term == term, one, none);
        x = PICK(f64, term == term, term, centre);
    }
#if TAKES_LONG_TERMS
    if (has_long_terms(operand_of(j, OPERAND_X)) && ANY(x == UNBOUNDED))
        x = take_rests(s, j, terms, x, sign);
#endif
    const reals nothing = x * 0.0; /* or NaN */
    if (ANY(nothing != 0.0)) {
        s->rising += PICK(f64, (nothing != 0.0) & (x != -UNBOUNDED), one, none);
        s->falling += PICK(f64, (nothing != 0.0) & (x != UNBOUNDED), one, none);
        x = PICK(f64, nothing != 0.0, centre, x);
    }
#if HAS_SCALE
    if (may_scale(j) && wants_scale(s, x)) x = fit_terms(s, x, &centre);
#endif
#if STATE_HAS(STATE, SPREADS)
    if (ANY(centre != 0.0)) x = take_centred(s, x, centre, sign);
    take_square(s, j, x, sign);
#endif
    add_to_sum(s, sign > 0 ? x : -x);
}

/* Zero if nothing is lost. */
INLINE reals state_error(const scan_state *s) {
#if STATE_HAS(STATE, SPREADS)
    return s->sum.error + s->squares.error;
#else
    return s->sum.error;
#endif
}

/* A small `low` loses less. */
INLINE void state_tidy(scan_state *s) {
    tidy_sum(s);
#if STATE_HAS(STATE, SPREADS)
    ball_normalise(&s->squares);
#endif
}

INLINE void state_merge(scan_state *s, const scan_state *later) {
#if HAS_SCALE
    scan_state matched;
    if (RARELY(ANY(s->scale != later->scale))) {
        matched = *later;
        match_scales(s, &matched);
        later = &matched;
    }
#endif
    add_to_sum(s, later->sum.high);
    add_low_to_sum(s, later->sum.low);
    s->sum.error += later->sum.error;
    s->count += later->count;
    s->rising += later->rising;
    s->falling += later->falling;
#if STATE_HAS(STATE, SPREADS)
    ball_merge(&s->squares, later->squares);
    const reals last = PICK(f64, later->count == 0.0, s->last, later->last);
    s->run =
        later->run + PICK(f64, (later->run == later->count) & (last == s->last), s->run, REALS(0));
    s->last = last;
#else
    s->sum.error += size_of(add_and_rest(&s->rest, later->rest));
#endif
}

INLINE void state_carry(scan_state *s, GLOBAL const scan_carry *const *carries) {
    u64 high[LANES], low[LANES], error[LANES];
    f64 rising[LANES], falling[LANES];
    NO_UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        GLOBAL const scan_carry *carry = carries[lane];
        high[lane] = carry->high, low[lane] = carry->low, error[lane] = carry->error;
        rising[lane] = (carry->specials & (SPECIAL_NAN | SPECIAL_POSITIVE_INFINITY)) != 0;
        falling[lane] = (carry->specials & (SPECIAL_NAN | SPECIAL_NEGATIVE_INFINITY)) != 0;
    }
    s->sum.high = AS(f64, LOAD(u64, high));
    s->sum.low = AS(f64, LOAD(u64, low));
    s->sum.error = AS(f64, LOAD(u64, error));
    s->rising = LOAD(f64, rising);
    s->falling = LOAD(f64, falling);
}

#endif

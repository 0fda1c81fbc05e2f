/* A long term is a 64-bit integer that no double holds. The fast tier takes it as two doubles: the
 * rounded integer, and its rest. */
#ifndef CLR_KERNELS_SCAN_LONG_TERMS_H
#define CLR_KERNELS_SCAN_LONG_TERMS_H

#include "kernels/scan/doubles.h"
#include "kernels/scan/fields_fast.h"

/* In an array of terms, a long term stands as an infinity in row k, and has its integer in row
 * CHUNK + k. */
INLINE ulongs long_term(ulongs x, u64 sign) {
    const long_integers parts = from_long_integers(x, sign);
    return AS(u64, PICK(f64, parts.rest == 0.0, parts.rounded, UNBOUNDED));
}

INLINE bool has_long_terms(const scan_job *j) {
    return (j->type == TYPE_I64 || j->type == TYPE_U64) && j->via_type == j->type;
}

INLINE u64 sign_of_long_terms(const scan_job *j) {
    return j->type == TYPE_I64 ? SIGN_BIT(TYPE_I64) : 0;
}

/* The values of one row of `terms`. `x` is that row, with anything finite for missing terms. */
INLINE long_integers long_values(const scan_job *j, const scan_term *terms, reals x) {
    const long_integers all =
        from_long_integers(LOAD(u64, terms + (i64)CHUNK * LANES), sign_of_long_terms(j));
    const long_integers own = {PICK(f64, x == UNBOUNDED, all.rounded, x),
                               PICK(f64, x == UNBOUNDED, all.rest, REALS(0))};
    return own;
}

/* For the sample from which a variance chooses its centre. */
INLINE void round_long_terms(scan_term (*terms)[LANES], const scan_job *j, int count) {
    if (!has_long_terms(j)) return;
    UNROLL_ON_GPU
    for (int k = 0; k < count; k++)
        STORE(u64, AS(u64, long_values(j, terms[k], AS(f64, LOAD(u64, terms[k]))).rounded),
              terms[k]);
}

/* Adds the rests to the state, and returns the rounded integers for state_take() to add. The centre
 * is an integer too, so what subtracting it rounds off is below 2^12, and its products with the
 * rests are exact. A term with a rest ends a run of equal terms. */
INLINE reals take_rests(scan_state *s, const scan_job *j, const scan_term *terms, reals x,
                        int sign) {
    const long_integers value = long_values(j, terms, x);
    const reals rest = sign > 0 ? value.rest : -value.rest;
    ball_add_low(&s->sum, rest);
#if STATE_HAS(STATE, SPREADS)
    reals centred = value.rounded;
    const reals left = add_and_rest(&centred, -s->centre);
    ball_add_product(&s->squares, rest + rest, centred);
    ball_add_low(&s->squares, rest * (left + left + value.rest));
    if (sign > 0) {
        s->run = PICK(f64, rest == 0.0, s->run, REALS(0));
        s->last = PICK(f64, rest == 0.0, s->last, NOT_A_NUMBER);
    }
#endif
    return value.rounded;
}

#endif

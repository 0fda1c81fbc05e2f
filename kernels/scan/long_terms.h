/* How the regular loops add the long terms of terms_fast.h. */
#ifndef CLR_KERNELS_SCAN_LONG_TERMS_H
#define CLR_KERNELS_SCAN_LONG_TERMS_H

#include "kernels/scan/fields_fast.h"

/* For the sample from which a variance chooses its centre. */
INLINE void round_long_terms(scan_term (*terms)[LANES], const scan_job *j, int count) {
    if (!has_long_terms(operand_of(j, OPERAND_X))) return;
    UNROLL_ON_GPU
    for (int k = 0; k < count; k++) {
        const reals x = AS(f64, LOAD(u64, terms[k]));
        STORE(u64, AS(u64, long_values(x, terms[CHUNK + k], j->type).rounded), terms[k]);
    }
}

/* Adds the rests to the state, and returns the rounded integers for state_take() to add. The centre
 * is an integer too, so what subtracting it rounds off is below 2^12, and its products with the
 * rests are exact. A term with a rest ends a run of equal terms. */
INLINE reals take_rests(scan_state *s, const scan_job *j, const scan_term *terms, reals x,
                        int sign) {
    const long_integers value = long_values(x, terms + (i64)CHUNK * LANES, j->type);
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

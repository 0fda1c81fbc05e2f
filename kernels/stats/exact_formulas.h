/* Defines the functions that finish.h declares. */
#ifndef CLR_KERNELS_STATS_EXACT_FORMULAS_H
#define CLR_KERNELS_STATS_EXACT_FORMULAS_H

#include "kernels/stats/exact.h"

/* NOLINTBEGIN(misc-definitions-in-headers): one file of the host includes this */

EXACT_FUNCTION void clr_exact_add(clr_exact *exact, u64 bits) {
    const number n = decode(bits, TYPE_F64);
    clr_big term;
    clr_big_set(&term, n.negative, n.special ? 0 : n.magnitude, n.exponent);
    clr_big_add(&exact->sum, &term);
    exact->specials |= (unsigned)n.special;
}

EXACT_FUNCTION u64 clr_exact_sum(const clr_exact *exact, int type) {
    if (!TYPE_IS_FLOAT(type)) return convert_bits(clr_big_wrap(&exact->sum), TYPE_U64, type);
    if (exact->specials) return special_bits((int)exact->specials, type);
    return clr_big_round(&exact->sum, 0, false, type);
}

EXACT_FUNCTION u64 clr_exact_root(const clr_exact *exact, int type) {
    if (exact->specials) return special_bits((int)exact->specials, type);
    return clr_big_round(&exact->sum, 0, true, type);
}

EXACT_FUNCTION u64 clr_exact_mean(const clr_exact *exact, int type, unsigned *notes) {
    if (exact->count == 0) {
        *notes |= 1U << NOTE_EMPTY;
        return NAN_BITS(type);
    }
    if (exact->specials) return special_bits((int)exact->specials, type);
    clr_big count;
    clr_big_set(&count, false, (u64)exact->count, 0);
    return clr_big_round(&exact->sum, &count, false, type);
}

/* The variance is (n * sum(x^2) - sum(x)^2) / (n * dof). */
EXACT_FUNCTION u64 clr_exact_var(const clr_exact *states, int components, u64 ddof, bool skip_nan,
                                 bool root, int type, unsigned *notes) {
    clr_big count, spread, term;
    clr_big_set(&count, false, (u64)states->count, 0);
    clr_big_multiply(&spread, &count, &states->squares);
    unsigned specials = 0;
    for (int k = 0; k < components; k++) {
        specials |= states[k].specials;
        if (k > 0) {
            clr_big_multiply(&term, &count, &states[k].squares);
            clr_big_add(&spread, &term);
        }
        clr_big_multiply(&term, &states[k].sum, &states[k].sum);
        clr_big_subtract(&spread, &term);
    }

    const number less = decode(ddof, TYPE_F64);
    clr_big dof;
    clr_big_set(&dof, !less.negative, less.magnitude, less.exponent);
    clr_big_add(&dof, &count);
    const bool no_dof = dof.negative || dof.count == 0;
    if (no_dof) *notes |= 1U << NOTE_NO_DOF;
    if (states->count == 0) *notes |= 1U << NOTE_EMPTY;
    if (states->count == 0 || specials || (no_dof && skip_nan)) return NAN_BITS(type);
    if (no_dof) return spread.count ? INFINITY_BITS(type) : NAN_BITS(type);
    clr_big_multiply(&term, &count, &dof);
    return clr_big_round(&spread, &term, root, type);
}

/* NOLINTEND(misc-definitions-in-headers) */

#endif

/* The entries of the general fast tier, by the formulas of kernels/stats. */
#ifndef CLR_KERNELS_SCAN_GENERAL_FINISH_SUMS_H
#define CLR_KERNELS_SCAN_GENERAL_FINISH_SUMS_H

#include "kernels/scan/general/state_sums.h"
#include "kernels/stats/formulas.h"

/* Whether the statistic of two elements is half their distance. */
INLINE bool halves_distances(const scan_job *j) {
    const f64 ddof = FIRST_LANE(AS(f64, SPLAT(u64, j->ddof)));
    return (FIELDS) == FIELDS_OF_VAR && j->statistic != FORMULA_VAR &&
           ddof == (j->statistic == FORMULA_SEM ? 1.0 : 0.0);
}

/* The view has no centres, since the only formulas that would add them back are for FIELDS without
 * any. */
INLINE ulongs state_finish(const scan_state *s, const scan_job *j) {
    ball_view v;
    clear_view(&v);
    v.count = s->count;
    v.specials[OF_X] = s->special;
    EACH_SUM(of, FIELDS) v.sums[of] = s->sums[slot_of(of)];
    const formula_call call = {FIELDS, j->statistic, OF_X,        j->result_type,
                               true,   j->ddof,      OWN_FORMULAS};
    enclosure e = apply_formula(&v, call);
    if (halves_distances(j) && ANY(s->count == 2.0)) {
        /* Where one of the two is the centre, their sum is the distance. A long term is not. */
        longs pair = TRUTH((s->count == 2.0) & (s->centring >= HOLDS_CENTRES));
        if (has_long_terms(operand_of(j, OPERAND_X)))
            pair &= TRUTH(size_of(s->centres[0]) < 0x1p53);
        e.value = half_distance_where(pair, s->sums[slot_of(OF_X)], e.value);
    }
    e.special += nan_where(s->count < (f64)j->min_count);
    return round_enclosure(e, false, j->result_type);
}

#endif

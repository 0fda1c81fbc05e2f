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
INLINE enclosure enclose_entry(const scan_state *s, const scan_job *j) {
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
    return e;
}

/* Short loops let a processor overlap more entries, each of which is one long chain. */
INLINE void finish_states(u64 (*bits)[LANES], const scan_state *states, const scan_job *j,
                          int count) {
    const scan_job job = *j;
    enclosure entries[CHUNK];
    EACH_STEP(count) entries[k] = enclose_entry(&states[k], &job);
#define ROUND_TO(type)                                                                             \
    EACH_STEP(count) STORE(u64, round_enclosure(entries[k], false, type), bits[k])
    if (LANES > 1 && job.result_type == TYPE_F64)
        ROUND_TO(TYPE_F64);
    else if (LANES > 1 && job.result_type == TYPE_F32)
        ROUND_TO(TYPE_F32);
    else
        ROUND_TO(job.result_type);
#undef ROUND_TO
}

#endif

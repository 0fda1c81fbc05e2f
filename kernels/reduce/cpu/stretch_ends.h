/* The ends of a stretch of floats. */
#ifndef CLR_KERNELS_REDUCE_CPU_STRETCH_ENDS_H
#define CLR_KERNELS_REDUCE_CPU_STRETCH_ENDS_H

#include "kernels/reduce/cpu/stretch.h"

/* The least and the greatest, by plain comparisons. Those ignore the sign of a zero, and may miss a
 * NaN. */
INLINE bool find_ends(const job *j, stretch t, terms ends[2]) {
    VECTOR(FLOAT) least[STREAMS], greatest[STREAMS];
    UNROLL
    for (int k = 0; k < STREAMS; k++) least[k] = greatest[k] = AS(FLOAT, LOAD(ITEM, t.x));
    for (i64 step = 0; step < t.steps; step++) {
        UNROLL
        for (int load = 0; load < STEP_LOADS; load++) {
            const VECTOR(FLOAT) x = AS(FLOAT, load_of(t, t.x, step, load));
            const int k = load % STREAMS;
            least[k] = LEAST(FLOAT, least[k], x);
            greatest[k] = GREATEST(FLOAT, greatest[k], x);
        }
    }
    UNROLL
    for (int k = 1; k < STREAMS; k++) {
        least[0] = LEAST(FLOAT, least[0], least[k]);
        greatest[0] = GREATEST(FLOAT, greatest[0], greatest[k]);
    }
    ends[0] = make_terms(AS(ITEM, least[0]), SPLAT(ITEM, 0), 0);
    ends[1] = make_terms(AS(ITEM, greatest[0]), SPLAT(ITEM, 0), 0);
    const i8 *types = j->reduction.result_type;
    return !(types[FORMULA_MIN] >= 0 && ANY(least[0] == 0)) &&
           !(types[FORMULA_MAX] >= 0 && ANY(greatest[0] == 0));
}

#endif

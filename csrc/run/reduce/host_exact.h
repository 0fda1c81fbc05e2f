/* Part of host_kernels.c: turns records into clr_exact states, and redoes unproven outputs. */
#ifndef CLR_RUN_REDUCE_HOST_EXACT_H
#define CLR_RUN_REDUCE_HOST_EXACT_H

#include "kernels/reduce/state/merge.h"
#include "plan/kernel_set.h"

#if STATE_HAS(STATE, FAST_TIER)

static bool export_output(const job *j, const memories *m, u32 output, clr_exact *exact) {
    state s;
    merge_parts(&s, j, *m, 0, 1, output, 1, 1);
    exact->count = FIRST_LANE(s.count);
    exact->specials = (unsigned)decode(FIRST_LANE(AS(u64, s.sum.high)), TYPE_F64).special;
    clr_big_set(&exact->squares, false, 0, 0);
    clr_big_set(&exact->sum, false, 0, 0);
    if (exact->specials) return true;
    if (FIRST_LANE(s.sum.error) != 0) return false;

    const number parts[2] = {decode(FIRST_LANE(AS(u64, s.sum.high)), TYPE_F64),
                             decode(FIRST_LANE(AS(u64, s.sum.low)), TYPE_F64)};
    for (int k = 0; k < 2; k++) {
        clr_big part;
        clr_big_set(&part, parts[k].negative, parts[k].magnitude,
                    parts[k].exponent + (int)FIRST_LANE(SCALE_OF(&s)));
        clr_big_add(&exact->sum, &part);
    }
    return true;
}

#else

#include "kernels/reduce/redo.h"

static bool export_output(const job *j, const memories *m, u32 output, clr_exact *exact) {
    state s;
    merge_parts(&s, j, *m, 0, 1, output, 1, 1);
    exact_view v = {0};
    clr_big_set(&exact->squares, false, 0, 0);
    state_export(&s, &v, 0, &exact->sum, HAS_SUM ? &exact->squares : &exact->sum);
    exact->count = v.count;
    exact->specials = v.specials[OF_X];
    return true;
}

static u32 redo_marked(const job *j, const memories *m) {
    const u32 results = float_results(j), outputs = j->outputs / (u32)j->reduction.components;
    u32 redone = 0;
    for (u32 output = 0; output < outputs; output++) {
        if (!is_marked(j, *m, results, output)) continue;
        redo_output(j, m, output);
        redone++;
    }
    return redone;
}

#endif

#endif

/* The short cut to the sum of a stretch of floats. */
#ifndef CLR_KERNELS_REDUCE_CPU_X86_STRETCH_SUM_H
#define CLR_KERNELS_REDUCE_CPU_X86_STRETCH_SUM_H

#include "kernels/reduce/cpu/x86/stretch_pieces.h"

typedef cut_delays stretch_hints;

INLINE bool state_add_stretch(state *s, const job *j, stretch t, stretch_hints *hints) {
    (void)j;
    pieces totals;
    const int cut = sum_in_pieces(t, hints, &totals);
    if (cut) state_add_parts(s, SPLAT(i64, t.steps * STEP_LOADS), totals.of, cut, FINE_CUT);
    return cut;
}

#endif

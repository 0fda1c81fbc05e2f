/* The short cut to the sum of a stretch. */
#ifndef CLR_KERNELS_REDUCE_CPU_X86_STRETCH_SUM_H
#define CLR_KERNELS_REDUCE_CPU_X86_STRETCH_SUM_H

#include "kernels/reduce/cpu/x86/stretch_pieces.h"

#define STRETCH_LENGTH STRETCH_ITEMS
typedef outlook hints;

INLINE bool state_add_stretch(state *s, const job *j, const memories *m, stretch t, hints *h) {
    (void)j, (void)m;
    pieces totals;
    const int cut = sum_in_pieces(t, h, &totals);
    if (cut) state_add_parts(s, count_of(t), totals.of, cut, FINE_CUT);
    return cut;
}

#endif

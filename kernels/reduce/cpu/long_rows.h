/* Takes a long row through a state's short cut, a stretch at a time. The short cut's file defines:
 *
 *   STRETCH_LENGTH                         in items
 *   stretch_hints                          what one stretch passes on to the next; zeros at first
 *   state_add_stretch(s, job, stretch, hints)   false if the data does not suit the short cut;
 *                                               the state is then unchanged */
#ifndef CLR_KERNELS_REDUCE_CPU_LONG_ROWS_H
#define CLR_KERNELS_REDUCE_CPU_LONG_ROWS_H

#include "kernels/reduce/cpu/stretch.h"
#include "kernels/reduce/cpu/x86/inexact_flag.h"

#if STATE == STATE_SUM
#include "kernels/reduce/cpu/x86/stretch_sum.h"
#elif STATE == STATE_DOT
#include "kernels/reduce/cpu/x86/stretch_dot.h"
#elif STATE == STATE_MOMENTS
#include "kernels/reduce/cpu/x86/stretch_moments.h"
#else
#include "kernels/reduce/cpu/stretch_integers.h"
#endif

/* After a stretch that the short cut turns down, add_run() takes 1, then 4, then 16 stretches'
 * worth, and so on. Data that never suits the short cut so loses little. */
OUTLINE void add_long_run(state *restrict s, const job *j, const memories *m, place first,
                          i64 length) {
    const bool works = !STATE_HAS(STATE, FAST_TIER) || can_watch_rounding();
    const i64 steps = works ? length / STEP_ITEMS : 0, usual = STRETCH_LENGTH / STEP_ITEMS;
    const bool apart = length * TYPE_BYTES(ELEMENT) >= STREAMED_ROW_BYTES;
    stretch t = {.step_items = apart ? LINE_ITEMS : STEP_ITEMS,
                 .stream_items = apart ? steps * LINE_ITEMS : LINE_ITEMS};
    stretch_hints hints = {0};
    for (i64 done = 0, detour = usual; done < steps; done += t.steps) {
        const place start = along_dense(j, first, done * t.step_items);
        t.x = (GLOBAL const ITEM *)m->x + start.x;
        t.y = READS_Y(j) ? (GLOBAL const ITEM *)m->y + start.y : t.x;
        t.steps = lesser(usual, steps - done);
        if (state_add_stretch(s, j, t, &hints)) {
            repeat_note(j, *m, NOTE_SHORT_CUT);
            detour = usual;
            continue;
        }
        t.steps = lesser(detour, steps - done);
        detour *= 4;
        const int streams = apart ? STREAMS : 1;
        NO_UNROLL
        for (int k = 0; k < streams; k++)
            add_run(s, j, m, along_dense(j, start, k * t.stream_items), t.steps * t.step_items);
    }
    const i64 done = steps * STEP_ITEMS;
    if (done < length) add_run(s, j, m, along_dense(j, first, done), length - done);
}

#endif

/* The short cuts through long rows, a stretch at a time. A state that has one defines:
 *
 *   hints                                  what a stretch passes on to the next; zeros at first
 *   STRETCH_LENGTH                         in items
 *   state_add_stretch(s, job, m, stretch, hints)   false if it leaves the stretch to add_run()
 *   STRETCHES_WORK()                       if that has to be seen at run time */
#ifndef CLR_KERNELS_REDUCE_CPU_LONG_ROWS_H
#define CLR_KERNELS_REDUCE_CPU_LONG_ROWS_H

#include "kernels/reduce/cpu/stretch.h"

#if STATE == STATE_SUM
#include "kernels/reduce/cpu/x86/stretch_sum.h"
#elif STATE == STATE_DOT
#include "kernels/reduce/cpu/x86/stretch_dot.h"
#elif STATE == STATE_MOMENTS
#include "kernels/reduce/cpu/x86/stretch_moments.h"
#else
#include "kernels/reduce/cpu/stretch_integers.h"
#endif

#if !ON_DEVICE && STATE_HAS(STATE, IGNORES_ZEROS)
#include "kernels/reduce/cpu/stretch_filter.h"
#endif

#ifndef STRETCHES_WORK
#define STRETCHES_WORK() true
#endif

/* Each stretch in a row that the short cut turns down makes for a longer detour, so data that never
 * suits it loses little. */
OUTLINE void add_long_run(state *restrict s, const job *j, const memories *m, place first,
                          i64 length) {
    const i64 steps = STRETCHES_WORK() ? length / STEP_ITEMS : 0,
              usual = STRETCH_LENGTH / STEP_ITEMS;
    const bool apart = length * TYPE_BYTES(ELEMENT) >= STREAMED_ROW_BYTES;
    stretch t = {.step_items = apart ? LINE_ITEMS : STEP_ITEMS,
                 .stream_items = apart ? steps * LINE_ITEMS : LINE_ITEMS};
    hints h = {0};
    for (i64 done = 0, detour = usual; done < steps; done += t.steps) {
        t.first = along_dense(j, first, done * t.step_items);
        t.x = (GLOBAL const ITEM *)m->x + t.first.x;
        t.y = READS_Y(j) ? (GLOBAL const ITEM *)m->y + t.first.y : t.x;
        t.steps = lesser(usual, steps - done);
        stretch taken = t;
#if !ON_DEVICE && STATE_HAS(STATE, IGNORES_ZEROS)
        _Alignas(64) ITEM filtered[STRETCH_LENGTH];
        if (IS_FILTERED(j)) taken = filter_stretch(filtered, t, j, m);
#endif
        if (state_add_stretch(s, j, m, taken, &h)) {
            repeat_note(j, *m, NOTE_SHORT_CUT);
            detour = usual;
            continue;
        }
        t.steps = lesser(detour, steps - done);
        detour *= 4;
        const int streams = apart ? STREAMS : 1;
        NO_UNROLL
        for (int k = 0; k < streams; k++)
            add_run(s, j, m, along_dense(j, t.first, k * t.stream_items), t.steps * t.step_items);
    }
    const i64 done = steps * STEP_ITEMS;
    if (done < length) add_run(s, j, m, along_dense(j, first, done), length - done);
}

#endif

/* The entries of a segment in the exact tier. It goes from each entry that is due to the next: by
 * sliding if that is near, and else by gathering its window anew. So the work follows the number of
 * marks, and the work-items of a GPU all round at the same time. */
#ifndef CLR_KERNELS_SCAN_EXACT_REDO_H
#define CLR_KERNELS_SCAN_EXACT_REDO_H

#include "kernels/scan/begin.h"
#include "kernels/scan/marks.h"
#include "kernels/scan/pyramid.h"

INLINE void slide_step(scan_state *s, const scan_job *j, const scan_memories *m,
                       const scan_place *p, const scan_range *line, i64 done) {
    NO_UNROLL
    for (int side = j->window ? LEAVING : ENTERING; side >= ENTERING; side--) {
        scan_term term[1][LANES];
        fetch_chunk(term, side, j, m, p, line, done, 1);
        state_take(s, j, term[0], side == LEAVING ? -1 : 1);
    }
    state_tidy(s);
}

INLINE i64 scan_segments(const scan_job *j, const scan_memories *m, const scan_place *p,
                         const scan_range *line, i64 steps) {
    scan_state s;
    i64 redone = 0;
    for (i64 done = 0;;) { /* the steps that `s` has taken */
        const i64 end = j->builds ? steps : next_due(j, m, p, line, done, steps) + 1;
        if (end > steps) return redone;
        if (done == 0 || (j->window && 2 * (end - done) > j->window + 1)) {
            const scan_range held = held_range(j, line, end);
            begin(&s, j, m, p, line);
            gather(&s, j, m, p, &held);
            done = end;
        }
        if (j->builds) break;
        for (; done < end; done++) slide_step(&s, j, m, p, line, done);
        u64 bits[1][LANES] = {{state_finish(&s, j)}};
        deliver(bits, j, m, p, line, end - 1, 1);
        redone += j->redoes;
    }
    store_node(&s, j, m, p);
    return 0;
}

#endif

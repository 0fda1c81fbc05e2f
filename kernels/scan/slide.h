/* The entries of a segment, for states from which elements can leave. The fast tier marks those
 * that it cannot prove. */
#ifndef CLR_KERNELS_SCAN_SLIDE_H
#define CLR_KERNELS_SCAN_SLIDE_H

#include "kernels/scan/begin.h"
#include "kernels/scan/pyramid.h"

#define RENEWS (STATE_HAS(STATE, FAST_TIER) && LANES > 1)
#if RENEWS
#include "kernels/scan/cpu/renew_host.h"
#endif
#if STATE_HAS(STATE, WRAPS) && !ON_DEVICE
#include "kernels/scan/cpu/dense_host.h"
#endif

INLINE bool moves(const scan_job *j) {
#if IS_COMMON
    return HAS_WINDOW;
#else
    return STATE_HAS(STATE, SPREADS) || (!STATE_HAS(STATE, WRAPS) && j->window);
#endif
}

typedef struct {
    longs marks;
#if RENEWS
    renewals renewed;
#endif
} sliding;

/* Slides through the chunk that starts `done` steps into the segment. */
INLINE void slide_chunk(scan_state *s, const scan_job *j, const scan_memories *m,
                        const scan_place *p, const scan_range *line, i64 done, int count,
                        sliding *so_far) {
    scan_term entering[CHUNK_ROOM][LANES], leaving[CHUNK_ROOM][LANES];
    u64 bits[CHUNK][LANES];
    fetch_chunk(entering, ENTERING, j, m, p, line, done, count);
    if (moves(j)) fetch_chunk(leaving, LEAVING, j, m, p, line, done, count);
    if (take_short_cut(s, j, m, entering, moves(j) ? leaving : NULL, bits, count)) {
        deliver_chunk(bits, j, m, p, line, done, count);
        return;
    }
    EACH_TAKE(count) {
        if (moves(j)) state_take(s, j, leaving[k], -1);
        state_take(s, j, entering[k], 1);
#if RENEWS
        ulongs entries;
        do entries = state_finish(s, j);
        while (renew(s, j, m, p, line, done + k + 1, entries, &so_far->renewed));
#else
        const ulongs entries = state_finish(s, j);
#endif
        STORE(u64, entries, bits[k]);
        if (STATE_HAS(STATE, FAST_TIER))
            so_far->marks |= TRUTH(entries == UNPROVEN_BITS(j->result_type));
    }
    state_tidy(s);
    deliver_chunk(bits, j, m, p, line, done, count);
}

/* `s` is the window before the segment. Returns what scan_items() does. */
INLINE i64 slide(scan_state *s, const scan_job *j, const scan_memories *m, const scan_place *p,
                 const scan_range *line, i64 steps) {
    sliding so_far = {0};
    EACH_STAGE(start, m, steps) {
        load_stage(j, m, p, line, start, steps - start, 1 + moves(j));
        EACH_CHUNK(done, start, steps)
        slide_chunk(s, j, m, p, line, done, (int)lesser(CHUNK, steps - done), &so_far);
        store_stage(j, m, p, line, start);
    }
    return ANY(so_far.marks != 0);
}

INLINE i64 scan_segments(const scan_job *j, const scan_memories *m, const scan_place *p,
                         const scan_range *line, i64 steps) {
    scan_state s;
    const scan_range held = held_range(j, line, j->builds ? steps : 0);
    begin(&s, j, m, p, line);
#if STATE_HAS(STATE, WRAPS) && !ON_DEVICE
    const bool is_dense = runs_densely(j) && !(j->builds && j->levels);
    if (!is_dense || (!j->builds && j->segments > 1)) gather(&s, j, m, p, &held);
    if (is_dense) run_densely(&s, j, m, p, line, steps);
    if (is_dense && !j->builds) return 0;
#else
    gather(&s, j, m, p, &held);
#endif
    if (!j->builds) return slide(&s, j, m, p, line, steps);
    store_node(&s, j, m, p);
    return 0;
}

#endif

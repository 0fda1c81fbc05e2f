/* Filters a stretch into the cache, for the short cuts of states to which a zero adds nothing. A
 * device cannot: its kernels read no private memory through the pointers of a stretch. */
#ifndef CLR_KERNELS_REDUCE_CPU_STRETCH_FILTER_H
#define CLR_KERNELS_REDUCE_CPU_STRETCH_FILTER_H

#include "kernels/reduce/cpu/stretch.h"

#if TYPE_BYTES(ELEMENT) == 8

/* Compilers make no vector of the 8 bytes of mask that a line has. */
INLINE i64 filter_lines(ITEM *restrict to, stretch t, const job *j, const memories *m) {
    keys kept = SPLAT(KEY, 0);
    for (i64 step = 0; step < t.steps; step++, to += STEP_ITEMS) {
        place places[STEP_LOADS];
        terms loads[STEP_LOADS];
        UNROLL
        for (int k = 0; k < STEP_LOADS; k++) {
            const i64 item = line_of(t, t.x, step, k % STREAMS) - t.x + k / STREAMS * LANES;
            const items x = load_of(t, t.x, step, k);
            places[k] = along_dense(j, t.first, item);
            loads[k] = make_terms(x, x, places[k].index);
        }
        filter_terms(j, *m, places, STEP_LOADS, LANES, true, loads);
        UNROLL
        for (int k = 0; k < STEP_LOADS; k++) {
            STORE(ITEM, loads[k].x, to + k % STREAMS * LINE_ITEMS + k / STREAMS * LANES);
            kept -= loads[k].valid;
        }
    }
    i64 dropped = t.steps * STEP_ITEMS;
    for (int lane = 0; lane < LANES; lane++) dropped -= kept[lane];
    return dropped;
}

#else

/* A state's lanes would hold few of these items, so the compiler makes the vectors. */
INLINE i64 filter_items(ITEM *restrict to, stretch t, const i8 *mask, const job *j, bool masked) {
    const ITEM kept_bits = DROPS_SIGNS(j) ? KEY_MAX : (ITEM)-1;
    const KEY greatest = SKIPS_NAN(j) ? (KEY)INFINITY_BITS(ELEMENT) : KEY_MAX;
    const bool hides = j->masked == MASK_HIDES;
    ITEM drops[LINE_ITEMS] = {0};
    for (i64 step = 0; step < t.steps; step++, to += STEP_ITEMS) {
        const ITEM *lines[STREAMS];
        find_lines(t, step, lines);
        for (int k = 0; k < LINE_ITEMS; k++) {
            UNROLL
            for (int stream = 0; stream < STREAMS; stream++) {
                const ITEM bits = lines[stream][k];
                ITEM drop =
                    TYPE_IS_FLOAT(ELEMENT) && (KEY)(bits & KEY_MAX) > greatest ? (ITEM)-1 : 0;
                if (masked)
                    drop |= (ITEM)((ITEM)mask[lines[stream] - t.x + k] != 0 ? -1 : 0) ^
                            (ITEM)(hides ? 0 : -1);
                to[stream * LINE_ITEMS + k] = bits & kept_bits & ~drop;
                drops[k] -= drop;
            }
        }
    }
    i64 dropped = 0;
    for (int k = 0; k < LINE_ITEMS; k++) dropped += (i64)drops[k];
    return dropped;
}

INLINE i64 filter_lines(ITEM *to, stretch t, const job *j, const memories *m) {
    if (!j->masked) return filter_items(to, t, NULL, j, false);
    return filter_items(to, t, (const i8 *)m->y + (j->mask_offset + t.first.y), j, true);
}

#endif

/* The stretch that `to` then holds. */
INLINE stretch filter_stretch(ITEM *to, stretch t, const job *j, const memories *m) {
    t.dropped = filter_lines(to, t, j, m);
    t.x = t.y = to;
    t.step_items = STEP_ITEMS;
    t.stream_items = LINE_ITEMS;
    return t;
}

#endif

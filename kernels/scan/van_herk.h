/* The entries of a segment, for states from which nothing leaves (after van Herk, and Gil and
 * Werman). Entries come in batches no longer than the window, so all windows of a batch reach
 * across its start. Each is the merger of three states: one of the elements that are yet to leave,
 * built backwards; one of those that all of them hold; and one of those that have entered. */
#ifndef CLR_KERNELS_SCAN_VAN_HERK_H
#define CLR_KERNELS_SCAN_VAN_HERK_H

#include "kernels/scan/begin.h"
#include "kernels/scan/pyramid.h"
#if IS_RESCALED
#include "kernels/scan/marks.h"
#endif

#if ON_DEVICE
#define STACKED SCAN_DEVICE_STACKED(STATE)
#else
#define STACKED SCAN_HOST_STACKED
#endif

/* A stackful is `length` entries, in whole batches, that start `shift` into the segment. */
typedef struct {
    i64 shift;
    int length, batch;
} stackful;

/* staying[k] gets the elements that leave later in the batch of entry k. */
INLINE void look_back(scan_state *staying, const scan_state *empty, const scan_job *j,
                      const scan_memories *m, const scan_place *p, const scan_range *line,
                      stackful at) {
    scan_state s = *empty;
    int left = at.batch;
    for (int end = at.length; end > 0; end -= CHUNK) {
        const int count = (int)lesser(CHUNK, end), first = end - count;
        scan_term terms[CHUNK_ROOM][LANES];
        fetch(terms, j, m, p, line, at.shift + first - j->window, count);
        UNROLL_TAKING
        for (int k = CHUNK_PART(count) - 1; k >= 0; k--) {
            if (k >= count) continue;
            staying[first + k] = s;
            state_take(&s, j, terms[k], 1);
            if (--left > 0) continue;
            left = at.batch;
            s = *empty;
        }
        state_tidy(&s);
    }
}

/* `s` is what all windows hold, which is nothing if there are several batches. Returns whether it
 * has left an entry unproven. */
INLINE bool look_ahead(scan_state s, const scan_state *staying, const scan_state *empty,
                       const scan_job *j, const scan_memories *m, const scan_place *p,
                       const scan_range *line, stackful at) {
    int left = at.batch;
    bool marked = false;
    for (int first = 0; first < at.length; first += CHUNK) {
        const int count = (int)lesser(CHUNK, at.length - first);
        scan_term terms[CHUNK_ROOM][LANES];
        u64 bits[CHUNK][LANES];
        fetch(terms, j, m, p, line, at.shift + first, count);
        EACH_TAKE(count) {
            if (k >= count) continue;
            state_take(&s, j, terms[k], 1);
            scan_state whole = staying[first + k];
            state_merge(&whole, &s);
            STORE(u64, state_finish(&whole, j), bits[k]);
            marked |= IS_RESCALED && bits[k][0] == UNPROVEN_BITS(j->result_type);
            if (--left > 0) continue;
            left = at.batch;
            s = *empty;
        }
        state_tidy(&s);
        deliver(bits, j, m, p, line, at.shift + first, count);
    }
    return marked;
}

INLINE i64 scan_segments(const scan_job *j, const scan_memories *m, const scan_place *p,
                         const scan_range *line, i64 steps) {
    scan_state staying[STACKED], empty;
    begin(&empty, j, m, p, line);
    bool marked = false;
    for (stackful at = {0, 0, 0}; at.shift < steps; at.shift += at.length) {
        const int room = (int)lesser(STACKED, steps - at.shift);
        at.batch = (int)lesser(j->window, room);
        at.length = room / at.batch * at.batch;
#if IS_RESCALED
        const i64 end = at.shift + at.length;
        if (!j->builds && next_due(j, m, p, line, at.shift, end) >= end) continue;
#endif

        scan_state s = empty;
        scan_range held = held_range(j, line, j->builds ? steps : at.shift);
        if (!j->builds) EACH_LANE held.first[lane] += at.batch;
        if (j->builds || at.batch < j->window) gather(&s, j, m, p, &held);
        if (j->builds) {
            store_node(&s, j, m, p);
            break;
        }
        look_back(staying, &empty, j, m, p, line, at);
        marked |= look_ahead(s, staying, &empty, j, m, p, line, at);
    }
    return marked;
}

#endif

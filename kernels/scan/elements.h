/* How the regular loops start a state, and give it a range of elements. */
#ifndef CLR_KERNELS_SCAN_ELEMENTS_H
#define CLR_KERNELS_SCAN_ELEMENTS_H

#include "kernels/scan/short_cuts.h"
#include "kernels/scan/stages.h"

/* A state without elements. A running sum gets its carry. A variance gets a centre from the first
 * elements of `near`, which must not end beyond the line. */
INLINE void begin(scan_state *s, const scan_item *item, const scan_range *near) {
    const scan_job *j = item->job;
    (void)j, (void)near;
    state_clear(s);
#if STATE != STATE_RANGE
    if (!STATE_HAS(STATE, SPREADS) && j->carries && !j->builds) {
        GLOBAL const scan_carry *carries[LANES];
        EACH_LANE carries[lane] = item->memories->carries + item->at[SCAN_CARRY][lane];
        state_carry(s, carries);
    }
#endif
#if STATE == STATE_MOMENTS
    if (has_short_terms(j)) return;
    scan_range sample = *near;
    if (j->levels || j->builds) { /* Nodes and the states that merge them need one centre. */
        EACH_LANE sample.first[lane] = j->length / 2, sample.end[lane] = j->length;
    }
    scan_term terms[CHUNK_ROOM][LANES];
    fetch(terms, item, &sample, 0, SCAN_DEVICE_CHUNK);
#if TAKES_LONG_TERMS
    round_long_terms(terms, j, SCAN_DEVICE_CHUNK);
#endif
    state_centre(s, terms, SCAN_DEVICE_CHUNK);
#endif
}

INLINE void take_elements(scan_state *s, const scan_item *item, const scan_range *elements) {
    const scan_job *j = item->job;
    i64 steps = 0;
    EACH_LANE steps = greater(steps, elements->end[lane] - elements->first[lane]);
    EACH_STAGE(start, item, steps) {
        load_stage(item, elements, start, 1);
        EACH_CHUNK(done, start, steps) {
            const int count = (int)lesser(CHUNK, steps - done);
            scan_term terms[CHUNK_ROOM][LANES];
            fetch_chunk(terms, ENTERING, item, elements, done, count);
            if (!take_short_cut(s, item, terms, NULL, NULL, count))
                EACH_TAKE(count) state_take(s, j, terms[k], 1);
            state_tidy(s);
        }
    }
}

#endif

/* The start of a state that slides: its carry, or its centre. */
#ifndef CLR_KERNELS_SCAN_BEGIN_H
#define CLR_KERNELS_SCAN_BEGIN_H

#include "kernels/scan/access.h"

/* What a state holds before it gathers. `line` starts near the elements that it will hold, and
 * ends within the array. */
INLINE void begin(scan_state *s, const scan_job *j, const scan_memories *m, const scan_place *p,
                  const scan_range *line) {
    (void)line;
    state_clear(s);
    if (!STATE_HAS(STATE, SPREADS) && j->carries && !j->builds) {
        GLOBAL const scan_carry *carries[LANES];
        EACH_LANE carries[lane] = m->carries + p->at[SCAN_CARRY][lane];
        state_carry(s, carries);
    }
#if STATE == STATE_MOMENTS
    if (has_short_terms(j)) return;
    scan_range sample = *line;
    if (j->levels || j->builds) { /* Nodes and the states that merge them need one centre. */
        EACH_LANE sample.first[lane] = j->length / 2, sample.end[lane] = j->length;
    }
    scan_term terms[CHUNK_ROOM][LANES];
    fetch(terms, j, m, p, &sample, 0, SCAN_DEVICE_CHUNK);
#if TAKES_UNUSUAL
    round_long_terms(terms, j, SCAN_DEVICE_CHUNK);
#endif
    state_centre(s, terms, SCAN_DEVICE_CHUNK);
#endif
}

#endif

/* The start of a state that slides: its carry, or its centre. */
#ifndef CLR_KERNELS_SCAN_BEGIN_H
#define CLR_KERNELS_SCAN_BEGIN_H

#include "kernels/scan/access.h"

/* The elements of a state that has gone `steps` along its segment: a node's, or a window's. */
INLINE scan_range held_range(const scan_job *j, const scan_range *line, i64 steps) {
    scan_range held;
    EACH_LANE {
        const i64 first = line->first[lane];
        held.first[lane] = j->builds ? first : j->window ? first + steps - j->window : 0;
        held.end[lane] = first + steps;
    }
    return held;
}

/* What a state holds before it gathers. `line` starts near the elements that it will hold, and
 * ends within the array. */
INLINE void begin(scan_state *s, const scan_job *j, const scan_memories *m, const scan_place *p,
                  const scan_range *line) {
    (void)j, (void)m, (void)p, (void)line;
    state_clear(s);
#if STATE != STATE_RANGE
    if (!STATE_HAS(STATE, SPREADS) && j->carries && !j->builds) {
        GLOBAL const scan_carry *carries[LANES];
        EACH_LANE carries[lane] = m->carries + p->at[SCAN_CARRY][lane];
        state_carry(s, carries);
    }
#endif
#if STATE == STATE_MOMENTS
    if (has_short_terms(j)) return;
    scan_range sample = *line;
    if (j->levels || j->builds) { /* Nodes and the states that merge them need one centre. */
        EACH_LANE sample.first[lane] = j->length / 2, sample.end[lane] = j->length;
    }
    scan_term terms[CHUNK_ROOM][LANES];
    fetch(terms, j, m, p, &sample, 0, SCAN_DEVICE_CHUNK);
#if TAKES_LONG_TERMS
    round_long_terms(terms, j, SCAN_DEVICE_CHUNK);
#endif
    state_centre(s, terms, SCAN_DEVICE_CHUNK);
#endif
}

#endif

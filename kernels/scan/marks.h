/* Finds the entries that an earlier tier has left unproven. An item has one lane here. */
#ifndef CLR_KERNELS_SCAN_MARKS_H
#define CLR_KERNELS_SCAN_MARKS_H

#include "kernels/scan/place.h"

/* The first step from `done` on whose entry is still to be made, or at least `steps`. */
INLINE i64 next_due(const scan_job *j, const scan_memories *m, const scan_place *p,
                    const scan_range *line, i64 done, i64 steps) {
    const i64 before = line->first[0] - j->lead, step = j->step[SCAN_OUT];
    const int type = j->result_type;
    done = greater(done, -before);
    if (!j->redoes) return done;
    GLOBAL const u8 *at = m->out + (p->at[SCAN_OUT][0] + (before + done) * step);
    for (; done < steps && load_bits(at, type) != UNPROVEN_BITS(type); done++) at += step;
    return done;
}

#endif

/* The body of a scan kernel, for the STATE and the LANES that are defined. */
#ifndef CLR_KERNELS_SCAN_ITEMS_H
#define CLR_KERNELS_SCAN_ITEMS_H

#include "kernels/scan/pyramid.h"

#if IS_RESCALED && !HAS_WINDOW
#include "kernels/scan/marks.h"
#endif

#if STATE_HAS(STATE, EXACT_TIER)
#include "kernels/scan/exact_redo.h"
#elif STATE == STATE_RANGE || (IS_RESCALED && HAS_WINDOW)
#include "kernels/scan/van_herk.h"
#else
#include "kernels/scan/slide.h"
#endif

/* Does an item in each lane. The fast tier returns whether it may have left an entry unproven, and
 * the exact tier how many such entries it made. */
INLINE i64 scan_items(const scan_job *j, const scan_memories *m, i64 first_item) {
    scan_place p;
    scan_range line;
    locate(&p, j, first_item);
    const i64 span = j->segment_length << (j->builds ? SCAN_FAN_BITS * j->levels : 0);
    i64 steps = 0;
    EACH_LANE {
        line.first[lane] = p.segment[lane] * span;
        line.end[lane] = j->length;
        steps = greater(steps, lesser(span, j->lead + j->entries - line.first[lane]));
    }
#if IS_RESCALED && !HAS_WINDOW
    if (!j->builds && next_due(j, m, &p, &line, 0, steps) >= steps) return 0;
#endif
    return scan_segments(j, m, &p, &line, j->builds ? span : steps);
}

#endif

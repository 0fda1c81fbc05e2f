/* The body of a scan kernel, for the STATE and the LANES that are defined.
 *
 * Each of the four traversals below defines scan_segments(item, steps). That makes the entries of
 * so many steps, or the segment's node if the job `builds`. The first two are general. The others
 * are regular: they take only fixed windows and a few statistics, and are several times faster. */
#ifndef CLR_KERNELS_SCAN_ITEMS_H
#define CLR_KERNELS_SCAN_ITEMS_H

#include "kernels/scan/gather.h"

#if STATE_HAS(STATE, EXACT_TIER)
#include "kernels/scan/general/exact_redo.h"
#elif IS_GENERAL
#include "kernels/scan/general/pivots.h"
#elif STATE == STATE_RANGE || (IS_RESCALED && HAS_WINDOW)
#include "kernels/scan/van_herk.h"
#else
#include "kernels/scan/slide.h"
#endif

#if STATE_HAS(STATE, WRAPS) && !ON_DEVICE && !IS_GENERAL
#include "kernels/scan/cpu/dense_host.h"
#else
#define scan_densely(item, steps) false
#endif

/* Does an item in each lane. The fast tier returns whether it may have left an entry unproven, and
 * the exact tier how many such entries it has made. */
INLINE i64 scan_items(const scan_job *j, const scan_memories *m, i64 first_item) {
    scan_item item;
    item.job = j;
    item.memories = m;
    locate(&item, j, first_item);
    const i64 span = j->segment_length << (j->builds ? SCAN_FAN_BITS * j->levels : 0);
    i64 steps = j->builds ? span : 0;
    EACH_LANE {
        item.ahead.first[lane] = item.segment[lane] * span;
        item.ahead.end[lane] = j->length;
        steps = greater(steps, lesser(span, j->lead + j->entries - item.ahead.first[lane]));
    }
#if IS_RESCALED && !HAS_WINDOW
    if (!j->builds && next_due(&item, 0, steps) >= steps) return 0;
#endif
    return scan_densely(&item, steps) ? 0 : scan_segments(&item, steps);
}

#endif

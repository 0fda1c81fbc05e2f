/* Where an item of a moving quantile lies in its line. */
#ifndef CLR_KERNELS_SCAN_QUANTILES_SEGMENT_H
#define CLR_KERNELS_SCAN_QUANTILES_SEGMENT_H

#include "kernels/scan/bounds.h"
#include "kernels/scan/quantiles/job.h"

/* Gives each lane an item, and returns the most entries that one of those has. */
INLINE i64 take_segments(scan_item *item, const scan_job *j, const scan_memories *m,
                         i64 first_item) {
    item->job = j;
    item->memories = m;
    locate(item, j, first_item);
    i64 entries = 0;
    EACH_LANE {
        const i64 first_entry = item->segment[lane] * j->segment_length;
        item->ahead.first[lane] = j->lead + first_entry;
        item->ahead.end[lane] = j->length;
        entries = greater(entries, lesser(j->segment_length, j->entries - first_entry));
    }
    return entries;
}

#endif

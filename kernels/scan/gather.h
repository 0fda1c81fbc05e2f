/* Gathers the state of any range of a line, from the fewest nodes that fit in the range and the
 * elements at both ends. It never subtracts, so an element affects only the ranges that hold it. */
#ifndef CLR_KERNELS_SCAN_GATHER_H
#define CLR_KERNELS_SCAN_GATHER_H

#include "kernels/scan/pyramid.h"

/* Each defines take_elements(). */
#if IS_GENERAL
#include "kernels/scan/general/elements.h"
#else
#include "kernels/scan/elements.h"
#endif

/* Appends the elements of `range` to the state, in order: a head of single elements, whole
 * segments as nodes, and a tail of single elements. The range may reach outside the line. */
INLINE void gather(scan_state *s, const scan_item *item, const scan_range *range) {
    const scan_job *j = item->job;
    scan_range elements, segments, tail;
    NO_UNROLL
    EACH_LANE {
        const i64 end = greater(lesser(range->end[lane], j->length), 0);
        const i64 first = lesser(greater(range->first[lane], 0), end);
        segments.first[lane] = j->levels ? whole_segments(j, first + j->segment_length - 1) : 0;
        segments.end[lane] = j->levels ? whole_segments(j, end) : 0;
        const bool has_nodes = segments.first[lane] < segments.end[lane];
        elements.first[lane] = first;
        elements.end[lane] = has_nodes ? segments.first[lane] * j->segment_length : end;
        tail.first[lane] = has_nodes ? segments.end[lane] * j->segment_length : end;
        tail.end[lane] = end;
    }
    /* As a loop, the head and the tail share one copy of the code. */
    NO_UNROLL
    for (int is_tail = 0; is_tail < 2; is_tail++) {
        take_elements(s, item, &elements);
        if (is_tail || j->levels == 0) break;
        const i64 leaves = whole_segments(j, j->length);
        state_words node;
        while (next_nodes(&node, item, leaves, &segments)) state_merge(s, &node.state);
        elements = tail;
    }
}

#endif

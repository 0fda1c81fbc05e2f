/* Gathers the state of any range of a line, from the fewest nodes that fit in the range and the
 * elements at both ends. It never subtracts, so an element affects only the ranges that hold it. */
#ifndef CLR_KERNELS_SCAN_GATHER_H
#define CLR_KERNELS_SCAN_GATHER_H

#include "kernels/scan/pyramid.h"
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

/* Gathers the state of any range of a line, from the fewest nodes that fit in it and the elements
 * at both ends. It only ever adds, so an element affects only the ranges that hold it. */
#ifndef CLR_KERNELS_SCAN_PYRAMID_H
#define CLR_KERNELS_SCAN_PYRAMID_H

#include "kernels/scan/gpu/stage.h"

/* The nodes of a level lie in the order of the items that build them. */
INLINE GLOBAL u64 *node_at(const scan_job *j, const scan_memories *m, const scan_place *p, int lane,
                           i64 leaves, int level, i64 node) {
    const i64 item = (p->outer[lane] * nodes_of_line(leaves, level) + node) * j->across;
    return m->nodes + (j->lines * nodes_below(leaves, level) + item + p->inner[lane]) * NODE_WORDS;
}

INLINE i64 whole_segments(const scan_job *j, i64 elements) {
    take_digit(&elements, j->segment_length);
    return elements;
}

INLINE void store_node(const scan_state *s, const scan_job *j, const scan_memories *m,
                       const scan_place *p) {
    state_words node;
    node.state = *s;
    const i64 leaves = whole_segments(j, j->length);
    NO_UNROLL
    EACH_LANE {
        GLOBAL u64 *to = node_at(j, m, p, lane, leaves, j->levels, p->segment[lane]);
        for (int word = 0; word < NODE_WORDS; word++) to[word] = node.words[word][lane];
    }
}

/* For each lane the largest node that starts the rest of its `segments`, which then shrink by it.
 * False if no lane has any left. */
OUTLINE bool next_nodes(state_words *node, const scan_job *j, const scan_memories *m,
                        const scan_place *p, i64 leaves, scan_range *segments) {
    bool any = false;
    NO_UNROLL
    EACH_LANE {
        const i64 first = segments->first[lane], left = segments->end[lane] - first;
        if (left <= 0) {
            for (int word = 0; word < NODE_WORDS; word++) node->words[word][lane] = 0;
            continue;
        }
        const i64 most = first ? lesser(left, first & -first) : left;
        const int level = (int)lesser((63 - leading_zeros(most)) / SCAN_FAN_BITS, j->levels - 1);
        GLOBAL const u64 *from = node_at(j, m, p, lane, leaves, level, nodes_of_line(first, level));
        for (int word = 0; word < NODE_WORDS; word++) node->words[word][lane] = from[word];
        segments->first[lane] += (i64)1 << (SCAN_FAN_BITS * level);
        any = true;
    }
    return any;
}

/* Appends the elements of `range` to the state, in order. The range may reach outside the line. */
INLINE void gather(scan_state *s, const scan_job *j, const scan_memories *m, const scan_place *p,
                   const scan_range *range) {
    scan_range elements, segments;
    i64 tail[LANES];
    NO_UNROLL
    EACH_LANE {
        const i64 end = greater(lesser(range->end[lane], j->length), 0);
        const i64 first = lesser(greater(range->first[lane], 0), end);
        segments.first[lane] = j->levels ? whole_segments(j, first + j->segment_length - 1) : 0;
        segments.end[lane] = j->levels ? whole_segments(j, end) : 0;
        const bool has_nodes = segments.first[lane] < segments.end[lane];
        elements.first[lane] = first;
        elements.end[lane] = has_nodes ? segments.first[lane] * j->segment_length : end;
        tail[lane] = has_nodes ? segments.end[lane] * j->segment_length : end;
    }
    NO_UNROLL
    for (int side = 0; side < 2; side++) {
        i64 steps = 0;
        EACH_LANE steps = greater(steps, elements.end[lane] - elements.first[lane]);
        EACH_STAGE(start, m, steps) {
            load_stage(j, m, p, &elements, start, steps - start, 1);
            EACH_CHUNK(done, start, steps) {
                const int count = (int)lesser(CHUNK, steps - done);
                scan_term terms[CHUNK_ROOM][LANES];
                fetch_chunk(terms, ENTERING, j, m, p, &elements, done, count);
                if (!take_short_cut(s, j, m, terms, NULL, NULL, count))
                    EACH_TAKE(count) state_take(s, j, terms[k], 1);
                state_tidy(s);
            }
        }
        if (side == 1 || j->levels == 0) break;

        const i64 leaves = whole_segments(j, j->length);
        state_words node;
        while (next_nodes(&node, j, m, p, leaves, &segments)) state_merge(s, &node.state);
        EACH_LANE {
            elements.first[lane] = tail[lane];
            elements.end[lane] = lesser(range->end[lane], j->length);
        }
    }
}

#endif

/* The pyramid's nodes in memory. job.h says what they stand for. */
#ifndef CLR_KERNELS_SCAN_PYRAMID_H
#define CLR_KERNELS_SCAN_PYRAMID_H

#include "kernels/scan/item.h"
#include "kernels/scan/state.h"

INLINE i64 whole_segments(const scan_job *j, i64 elements) {
    take_digit(&elements, j->segment_length);
    return elements;
}

/* The nodes of a level lie in the order of the items that build them. A line has `leaves` nodes of
 * level 0. */
INLINE GLOBAL u64 *node_at(const scan_item *item, int lane, i64 leaves, int level, i64 node) {
    const scan_job *j = item->job;
    const i64 in_level =
        (item->outer[lane] * nodes_of_line(leaves, level) + node) * j->across + item->inner[lane];
    return item->memories->nodes + (j->lines * nodes_below(leaves, level) + in_level) * NODE_WORDS;
}

/* Makes the state the item's node, in the level that the launch builds. */
INLINE void store_node(const scan_state *s, const scan_item *item) {
    state_words node;
    node.state = *s;
    const i64 leaves = whole_segments(item->job, item->job->length);
    NO_UNROLL
    EACH_LANE {
        GLOBAL u64 *to = node_at(item, lane, leaves, item->job->levels, item->segment[lane]);
        for (int word = 0; word < NODE_WORDS; word++) to[word] = node.words[word][lane];
    }
}

/* Loads for each lane the largest node that `segments` starts with, and takes it off that range.
 * The segments 6 to 17 come as 6, 7, one node for 8 to 15, 16 and 17. A lane that has none left
 * gets an empty state. False if no lane has any left. */
OUTLINE bool next_nodes(state_words *node, const scan_item *item, i64 leaves,
                        scan_range *segments) {
    const int top = item->job->levels - 1;
    bool any = false;
    NO_UNROLL
    EACH_LANE {
        const i64 first = segments->first[lane], left = segments->end[lane] - first;
        if (left <= 0) {
            for (int word = 0; word < NODE_WORDS; word++) node->words[word][lane] = 0;
            continue;
        }
        const i64 most = first ? lesser(left, first & -first) : left;
        const int level = (int)lesser((63 - leading_zeros(most)) / SCAN_FAN_BITS, top);
        GLOBAL const u64 *from = node_at(item, lane, leaves, level, nodes_of_line(first, level));
        for (int word = 0; word < NODE_WORDS; word++) node->words[word][lane] = from[word];
        segments->first[lane] += (i64)1 << (SCAN_FAN_BITS * level);
        any = true;
    }
    return any;
}

#endif

/* An item of work is one segment of one line. Each lane has an item of its own. */
#ifndef CLR_KERNELS_SCAN_ITEM_H
#define CLR_KERNELS_SCAN_ITEM_H

#include "kernels/base/lanes.h"
#include "kernels/scan/chunk.h"

/* For each lane, the positions from `first` up to `end` in its line. */
typedef struct {
    i64 first[LANES], end[LANES];
} scan_range;

typedef struct {
    const scan_job *job;
    const scan_memories *memories;
    i64 outer[LANES], inner[LANES], segment[LANES]; /* see scan_job */
    i64 at[SCAN_ARRAYS][LANES];                     /* where the line starts */
    scan_range ahead;                               /* from the segment's start to the line's end */
} scan_item;

/* How many of `count` steps from `position` on lie before `end`. */
INLINE int steps_before(i64 end, i64 position, int count) {
    return (int)lesser(greater(end - position, 0), count);
}

/* Where the element at a position lies along the axis. */
INLINE i64 row_at(const scan_item *item, i64 position) {
    const u64 mask = item->job->row_mask;
    return MAY_REORDER && mask ? (i64)(item->memories->rows[position] & mask) : position;
}

/* The offset in bytes of that element, in one lane's line of one of the arrays. */
INLINE i64 offset_at(const scan_item *item, int array, int lane, i64 position) {
    return item->at[array][lane] + row_at(item, position) * item->job->step[array];
}

/* Divides `*rest`, and returns the remainder. It avoids the slow division of 64 bits. */
INLINE i64 take_digit(i64 *rest, i64 base) {
    const i64 all = *rest;
    if (base == 1) return 0;
    *rest = all < base ? 0 : all >> 32 ? all / base : (i64)((u32)all / (u32)base);
    return all - *rest * base;
}

/* Finds each lane's line and segment. Lanes past the launch's last item repeat that item. */
OUTLINE void locate(scan_item *item, const scan_job *j, i64 first_item) {
#if LANES > 1
    if (j->dimensions == 1 && j->segments == 1) { /* Short lines have no time for divisions. */
        const longs line = LEAST(i64, first_item + LANE_NUMBERS(i64), SPLAT(i64, j->end_item - 1));
        STORE(i64, j->across == 1 ? SPLAT(i64, 0) : line, item->inner);
        STORE(i64, j->across == 1 ? line : SPLAT(i64, 0), item->outer);
        STORE(i64, SPLAT(i64, j->first_segment), item->segment);
        UNROLL
        for (int a = 0; a < SCAN_ARRAYS; a++)
            STORE(i64, j->offset[a] + line * j->stride[0][a], item->at[a]);
        return;
    }
#endif
    NO_UNROLL
    EACH_LANE {
        i64 rest = lesser(first_item + lane, j->end_item - 1), at[SCAN_ARRAYS];
        item->inner[lane] = take_digit(&rest, j->across);
        item->segment[lane] = j->first_segment + take_digit(&rest, j->segments);
        item->outer[lane] = rest;
        rest = rest * j->across + item->inner[lane];
        UNROLL
        for (int a = 0; a < SCAN_ARRAYS; a++) at[a] = j->offset[a];
        UNROLL_ON_GPU
        for (int d = 0; d < SCAN_DIMENSIONS; d++) {
            if (d >= j->dimensions) break;
            const i64 index = take_digit(&rest, j->extent[d]);
            UNROLL
            for (int a = 0; a < SCAN_ARRAYS; a++) at[a] += index * j->stride[d][a];
        }
        UNROLL
        for (int a = 0; a < SCAN_ARRAYS; a++) item->at[a][lane] = at[a];
    }
}

/* The host's threads share the flag, so it is written only once. */
INLINE void note_short_cut(const scan_item *item) {
    if (!*item->memories->took_short_cut) *item->memories->took_short_cut = true;
}

#endif

/* Lists the rows of a tile group by group, by counting. Each group starts at a multiple of
 * LOAD_WIDTH, so no bundle has two.
 *
 * The memory starts as zeros: ORDER_PLACES, of which some get a row's number plus one; a bundle
 * that stays empty; a counter for each group; and one of the places that are given out. Labels that
 * change meanwhile can spoil the list, but not overrun it. */
#include "kernels/grouped/loads.h"

/* From the sizes of some groups to their starts. */
INLINE void give_out_places(GLOBAL u32 *counters, u32 groups, u32 first) {
    const u32 end = min(first + ORDER_SHARE_GROUPS, groups);
    u32 total = 0;
    for (u32 k = first; k < end; k++) total += (u32)divide_up(counters[k], LOAD_WIDTH) * LOAD_WIDTH;
    u32 start = atomic_add(counters + groups, total);
    for (u32 k = first; k < end; k++) {
        const u32 size = (u32)divide_up(counters[k], LOAD_WIDTH) * LOAD_WIDTH;
        counters[k] = start;
        start += size;
    }
}

/* The job's `round` is an ORDER_. */
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
grouped_order(GLOBAL const u8 *labels, GLOBAL u32 *order, const tile_job j) {
    const u32 id = (u32)get_global_id(0), places = ORDER_PLACES(j.outer, j.groups);
    GLOBAL u32 *counters = order + (places + LOAD_WIDTH);
    if (j.round == ORDER_START) {
        give_out_places(counters, j.groups, id * ORDER_SHARE_GROUPS);
        return;
    }
    const u64 group = id < j.outer ? group_of_row(&j, labels, id) : j.groups;
    if (group >= j.groups) return;
    if (j.round == ORDER_COUNT) {
        atomic_add(counters + group, 1U);
    } else {
        const u32 place = atomic_add(counters + group, 1U);
        if (place < places) order[place] = id + 1;
    }
}

/* Takes the counts of a reading into the searches. A team has each target, and its members sum a
 * stretch of the bins each, since one work-item would wait for every bin in turn. */
#ifndef CLR_KERNELS_SELECT_GPU_NARROW_H
#define CLR_KERNELS_SELECT_GPU_NARROW_H

#include "kernels/select/gpu/job.h"

INLINE void narrow_in_teams(const select_job *j, GLOBAL const fraction *fractions,
                            GLOBAL const i64 *searches, GLOBAL i64 *next_searches,
                            GLOBAL const i64 *counts, local i64 *sums) {
    const ranking wanted = j->wanted;
    const key_digit digit = j->digit;
    const u32 item = (u32)get_local_id(0), member = item % j->team;
    const u32 number = (u32)get_global_id(0) / j->team, targets = 2 * (u32)wanted.count;
    const u32 slice = number / targets, k = number % targets;
    const bool has_target = digit.bits && slice < j->columns.items * j->groups;
    const int stretch = (1 << digit.bits) / (int)j->team;
    GLOBAL const i64 *search = searches + slice * search_words(wanted.count);
    GLOBAL i64 *next = next_searches + slice * search_words(wanted.count);
    counts += slice * count_words(wanted.count, digit);
    GLOBAL const i64 *window =
        has_target ? bins_of_target(search, k, counts, wanted.count, digit) : counts;
    i64 passed = 0;
    sums[item] =
        has_target ? sum_within(window + member * stretch, stretch, GREATEST_OF(i64), &passed) : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!has_target || member > 0) return;

    i64 size = 0;
    for (u32 other = 0; other < j->team && !digit.known_bits; other++) size += sums[item + other];
    target aim = aim_of(search, next, k, counts, size, &wanted, fractions, digit);
    int first_bin = 0;
    for (u32 other = 0; other + 1 < j->team && sums[item + other] <= aim.rank; other++) {
        aim.rank -= sums[item + other];
        first_bin += stretch;
    }
    take_digit(TARGETS_OF(next) + k, aim, window, first_bin, stretch, digit);
}

#endif

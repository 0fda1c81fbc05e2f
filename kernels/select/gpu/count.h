/* One reading of a tile, for the searches of search.h. A work-group counts in local memory if the
 * counts of its slices fit the LOCAL_WORDS there. */
#ifndef CLR_KERNELS_SELECT_GPU_COUNT_H
#define CLR_KERNELS_SELECT_GPU_COUNT_H

#include "kernels/select/gpu/loads.h"

/* Not every device has atomic operations of 64 bits. */
INLINE void add_to_count(GLOBAL i64 *count, u32 more) {
    GLOBAL u32 *halves = (GLOBAL u32 *)count;
    if (atomic_add(&halves[0], more) > ~more) atomic_add(&halves[1], 1);
}

/* Among the round's groups, or else beyond them. */
INLINE u64 group_of(const select_job *j, places here, u32 row) {
    if (IS_SIMPLE || j->grouping == ONE_GROUP) return 0;
    if (j->grouping == GROUPS_BY_LABELS) {
        const int type = j->label_type;
        const number label =
            decode(load_element(here.at[READ_LABELS], type, j->labels_are_swapped), type);
        return label.negative ? ~(u64)0 : label.magnitude - (u64)j->first_group;
    }
    GLOBAL const i64 *offsets = (GLOBAL const i64 *)here.at[READ_LABELS] + j->first_group;
    i64 low = 0, high = j->groups + 1; /* the offsets that are not beyond the row */
    while (low < high) {
        const i64 middle = (low + high) / 2;
        if (offsets[middle] <= j->first_row + row)
            low = middle + 1;
        else
            high = middle;
    }
    return (u64)(low - 1);
}

INLINE void count_keys(const select_job *j, places tile, GLOBAL const i64 *searches,
                       GLOBAL i64 *counts, local u32 *shared) {
    const u32 part = (u32)get_group_id(0) % j->parts;
    const u32 first_column = (u32)get_group_id(0) / j->parts * j->span;
    const seat own = take_seat(j, tile, first_column);
    const key_digit digit = j->digit;
    const i64 count = j->wanted.count, words = count_words(count, digit);
    const u32 columns = (u32)lesser(j->span, j->columns.items - first_column);
    const u32 shared_words = j->counts_locally ? (u32)(columns * j->groups * words) : 0;
    for (u32 word = (u32)get_local_id(0); word < shared_words; word += GROUP) shared[word] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    counts += first_column * j->groups * words;
    searches += own.column * j->groups * search_words(count);
    /* Of a lone group, most keys lie outside all windows, and that takes no look at the targets. */
    key first = 0, reach = LAST_KEY;
    if (own.has_column && j->groups == 1 && digit.known_bits) {
        first = narrowed_key(known_part(TARGETS_OF(searches)[0].key, digit));
        reach =
            narrowed_key(TARGETS_OF(searches)[2 * count - 1].key | ~(u64)0 >> digit.known_bits) -
            first;
    }

    const u32 end = own.has_column ? (u32)lesser((part + 1) * (i64)j->part_rows, j->rows.items) : 0;
    for (u32 row = part * j->part_rows + own.member; row < end; row += LOADS_AHEAD * j->team) {
        key raw[LOADS_AHEAD];
        UNROLL_ON_GPU
        for (int k = 0; k < LOADS_AHEAD; k++)
            raw[k] =
                row + k * j->team < end ? load_raw(j, row_of(j, own.start, row + k * j->team)) : 0;
        UNROLL_ON_GPU
        for (int k = 0; k < LOADS_AHEAD; k++) {
            const key next = key_of(j, raw[k]);
            if (row + k * j->team >= end || next - first > reach) continue;
            const places here = row_of(j, own.start, row + k * j->team);
            const u64 group = group_of(j, here, row + k * j->team);
            if (group >= (u64)j->groups || !is_kept(j, here)) continue;
            GLOBAL const target *targets = TARGETS_OF(searches + group * search_words(count));
            const i64 bin = is_nan_key(j, next) ? COUNT_OF_NANS
                                                : bin_of(widened_key(next), targets, count, digit);
            if (bin < 0) continue;
            const i64 word = (own.abreast * j->groups + (i64)group) * words + bin;
            if (shared_words)
                atomic_add(&shared[(u32)word], 1);
            else
                add_to_count(&counts[word], 1);
        }
    }

    barrier(CLK_LOCAL_MEM_FENCE);
    for (u32 word = (u32)get_local_id(0); word < shared_words; word += GROUP)
        if (shared[word]) add_to_count(&counts[word], shared[word]);
}

#endif

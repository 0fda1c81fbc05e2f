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

/* Most keys lie outside all windows, and most others in a column's only one. Neither takes a look
 * at the targets. */
typedef struct {
    key first, reach;
    bool is_one_window;
} key_bounds;

INLINE key_bounds bounds_of(const select_job *j, GLOBAL const i64 *search, bool has_column) {
    key_bounds bounds = {0, LAST_KEY, j->digit.known_bits == 0};
    if (bounds.is_one_window || j->groups > 1 || !has_column) return bounds;
    const u64 first = known_part(TARGETS_OF(search)[0].key, j->digit);
    const u64 last = known_part(TARGETS_OF(search)[2 * j->wanted.count - 1].key, j->digit);
    bounds.first = narrowed_key(first);
    bounds.reach = narrowed_key(last | ~(u64)0 >> j->digit.known_bits) - bounds.first;
    bounds.is_one_window = first == last;
    return bounds;
}

#define NO_WORD 0xffffffffU

/* Among the counts of its column, for a key within the bounds. */
INLINE u32 word_of(const select_job *j, places column, u32 row, key own, GLOBAL const i64 *searches,
                   key_bounds bounds) {
    const places here = row_of(j, column, row);
    const u64 group = group_of(j, here, row);
    if (group >= (u64)j->groups || !is_kept(j, here)) return NO_WORD;
    const key_digit digit = j->digit;
    const i64 count = j->wanted.count;
    const u32 first = (u32)group * (u32)count_words(count, digit);
    if (is_nan_key(j, own)) return first + COUNT_OF_NANS;
    if (bounds.is_one_window)
        return first + FIRST_BIN + (u32)(own << digit.known_bits >> (KEY_BITS - digit.bits));
    const i64 bin =
        bin_of(widened_key(own), TARGETS_OF(searches + group * search_words(count)), count, digit);
    return bin < 0 ? NO_WORD : first + (u32)bin;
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
    const key_bounds bounds = bounds_of(j, searches, own.has_column);
    const u32 first_word = own.abreast * (u32)(j->groups * words);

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
            if (row + k * j->team >= end || next - bounds.first > bounds.reach) continue;
            const u32 word = word_of(j, own.start, row + k * j->team, next, searches, bounds);
            if (word == NO_WORD) continue;
            if (shared_words)
                atomic_add(&shared[first_word + word], 1);
            else
                add_to_count(&counts[first_word + word], 1);
        }
    }

    barrier(CLK_LOCAL_MEM_FENCE);
    for (u32 word = (u32)get_local_id(0); word < shared_words; word += GROUP)
        if (shared[word]) add_to_count(&counts[word], shared[word]);
}

#endif

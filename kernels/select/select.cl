/* One STAGE of gpu/job.h, under a NAME. Those that see elements have the defines ELEMENT_BYTES and
 * IS_SIMPLE, and the last has CLR_BIG_DIGITS. */
#include "kernels/select/gpu/job.h"

#if STAGE == SELECT_TEAMS
#include "kernels/select/gpu/teams.h"
#elif STAGE == SELECT_COUNT
#include "kernels/select/gpu/count.h"
#elif STAGE == SELECT_NARROW
#include "kernels/select/gpu/narrow.h"
#else
#include "kernels/select/finish.h"
#endif

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
NAME(GLOBAL const u8 *x, GLOBAL const u8 *labels, GLOBAL const u8 *mask,
     GLOBAL const u8 *second_mask, GLOBAL u8 *state, GLOBAL u8 *results, GLOBAL u64 *notes,
     const select_job j) {
    GLOBAL const fraction *fractions = (GLOBAL const fraction *)state;
    GLOBAL i64 *searches = (GLOBAL i64 *)(state + j.searches_offset_bytes);
    GLOBAL i64 *counts = (GLOBAL i64 *)(state + j.counts_offset_bytes);

#if STAGE <= SELECT_COUNT
    const places tile = {{x + j.offsets_bytes[READ_X], labels + j.offsets_bytes[READ_LABELS],
                          mask + j.offsets_bytes[READ_MASK],
                          second_mask + j.offsets_bytes[READ_SECOND_MASK]}};
#endif

#if STAGE == SELECT_TEAMS
    SHARED team_memory shared;
    select_in_teams(&j, tile, fractions, searches, &shared);
#elif STAGE == SELECT_COUNT
    SHARED u32 shared[LOCAL_WORDS];
    count_keys(&j, tile, searches, counts, shared);
#elif STAGE == SELECT_NARROW
    GLOBAL i64 *next_counts = (GLOBAL i64 *)(state + j.next_counts_offset_bytes);
    for (i64 word = (i64)get_global_id(0); word < j.next_words;
         word += (i64)get_num_groups(0) * GROUP)
        next_counts[word] = 0;
    SHARED i64 shared[GROUP];
    GLOBAL i64 *next_searches = (GLOBAL i64 *)(state + j.next_searches_offset_bytes);
    narrow_in_teams(&j, fractions, searches, next_searches, counts, shared);
#else
    /* A work-item has a result. Neighbouring ones have neighbouring slices. */
    const u32 slices = (u32)(j.columns.items * j.groups), item = (u32)get_global_id(0);
    const u32 slice = item % slices, k = item / slices;
    const ranking wanted = j.wanted;
    GLOBAL const i64 *search = searches + slice * search_words(wanted.count);
    if (k >= wanted.count) return;
    const u32 column = slice / (u32)j.groups, group = slice % (u32)j.groups;
    const fraction q = fractions[k];
    results += j.results_offset_bytes + column * j.column_step_bytes + group * j.group_step_bytes;
    store_bits(results + q.place * j.q_step_bytes, wanted.result_type,
               quantile_found(search, k, q, &wanted));
    if (k == 0 && is_empty(search, &wanted)) notes[NOTE_EMPTY] = j.note_tag;
#endif
}

/* Slices that a team holds in its registers. It finds a wanted key from the top bit down, by
 * counting the keys below a guess, and stops at a guess that parts the two neighbours. With
 * IS_ALONE, a team is one work-item. */
#ifndef CLR_KERNELS_SELECT_GPU_TEAMS_H
#define CLR_KERNELS_SELECT_GPU_TEAMS_H

#include "kernels/select/gpu/loads.h"

/* Sums take three sets of words in turn, so that one barrier does for each: while one set is added
 * to, the one before may still be read, and the third is cleared. */
typedef struct {
    u32 sums[3][GROUP], is_busy[3];
    key below[GROUP], above[GROUP];
} team_memory;

typedef struct {
    seat own;
    local team_memory *shared;
    int turn;
    u32 held; /* the most keys that a member has */
} team;

/* Loops over the keys take them in fours, and leave out those that no member has. */
#define EACH_KEY(t, k)                                                                             \
    UNROLL                                                                                         \
    for (int four = 0; four < HELD_KEYS; four += 4)                                                \
        if (four < (t)->held) UNROLL                                                               \
    for (int k = four; k < four + 4; k++)

/* Also tells whether any team of the work-group `*is_busy`. */
INLINE u32 team_sum(team *t, u32 own, bool *is_busy) {
#if IS_ALONE
    return own;
#else
    const int turn = t->turn, next = t->turn = turn == 2 ? 0 : turn + 1;
    if (own) atomic_add(&t->shared->sums[turn][t->own.abreast], own);
    if (t->own.member == 0) {
        t->shared->sums[next][t->own.abreast] = 0;
        if (*is_busy) atomic_or(&t->shared->is_busy[turn], 1);
    }
    if (get_local_id(0) == 0) t->shared->is_busy[next] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    *is_busy = t->shared->is_busy[turn];
    return t->shared->sums[turn][t->own.abreast];
#endif
}

/* Sets the greatest key below the guess and the least of the others, for the team's first member.
 */
INLINE void find_neighbours(const select_job *j, const team *t, const key *keys, key guess,
                            key *below, key *above) {
    *below = 0;
    *above = LAST_KEY;
    EACH_KEY(t, k) {
        *below = keys[k] < guess && keys[k] > *below ? keys[k] : *below;
        *above = keys[k] >= guess && keys[k] < *above ? keys[k] : *above;
    }
#if !IS_ALONE
    const u32 item = (u32)get_local_id(0), step = j->columns_are_inner ? j->span : 1;
    t->shared->below[item] = *below;
    t->shared->above[item] = *above;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (u32 k = 1; t->own.member == 0 && t->own.has_column && k < j->team; k++) {
        const key lower = t->shared->below[item + k * step],
                  upper = t->shared->above[item + k * step];
        *below = lower > *below ? lower : *below;
        *above = upper < *above ? upper : *above;
    }
#endif
}

/* The key of a rank, and that of the next. If no guess parts them, they are equal. */
INLINE void find_rank(const select_job *j, team *t, const key *keys, u32 rank, bool has_keys,
                      key *lower, key *upper) {
    key known = 0;
    bool is_parted = !has_keys;
    NO_UNROLL
    for (int bit = KEY_BITS - 1; bit >= KEY_BITS - 8 * ELEMENT_BYTES; bit--) {
        const key guess = known | (key)1 << bit;
        u32 below = 0;
        if (!is_parted) EACH_KEY(t, k) below += keys[k] < guess;
        bool is_busy = !is_parted;
        below = team_sum(t, below, &is_busy);
        if (!is_busy) break;
        known = !is_parted && below <= rank + 1 ? guess : known;
        is_parted |= below == rank + 1;
    }
    find_neighbours(j, t, keys, known, lower, upper);
    if (!is_parted) *lower = *upper = known;
}

/* NaNs are counted above the numbers, in one sum. */
enum { NAN_UNIT = 1 << 16 };

/* Absent keys are the last, which is below no guess. */
INLINE u32 load_keys(const select_job *j, const team *t, key *keys) {
    u32 present = 0, counted = 0;
    EACH_KEY(t, k) {
        const u32 row = t->own.member + k * j->team;
        const bool is_inside = t->own.has_column && row < j->rows.items;
        const places here = row_of(j, t->own.start, row);
        keys[k] = is_inside ? load_raw(j, here) : 0;
        present |= (u32)(is_inside && is_kept(j, here)) << k;
    }
    EACH_KEY(t, k) {
        const key own = key_of(j, keys[k]);
        const bool is_present = present >> k & 1, is_nan = is_nan_key(j, own);
        counted += is_present ? is_nan ? NAN_UNIT : 1 : 0;
        keys[k] = is_present && !is_nan ? own : LAST_KEY;
    }
    return counted;
}

INLINE void select_in_teams(const select_job *j, places tile, GLOBAL const fraction *fractions,
                            GLOBAL i64 *searches, local team_memory *shared) {
    team t = {take_seat(j, tile, (u32)get_group_id(0) * j->span), shared, 0,
              (j->rows.items + j->team - 1) / j->team};
#if !IS_ALONE
    shared->sums[0][get_local_id(0)] = 0;
    if (get_local_id(0) == 0) shared->is_busy[0] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    key keys[HELD_KEYS];
    bool unused = false;
    const u32 counted = team_sum(&t, load_keys(j, &t, keys), &unused), size = counted % NAN_UNIT;

    const i64 count = j->wanted.count;
    const bool writes = t.own.has_column && t.own.member == 0;
    GLOBAL i64 *search = searches + t.own.column * search_words(count);
    if (writes) search[SEARCH_SIZE] = size, search[SEARCH_NANS] = counted / NAN_UNIT;
    for (i64 k = 0; k < count; k++) {
        const u32 rank = (u32)position_of(fractions[k], j->wanted.method, size).rank;
        key lower = 0, upper = 0;
        find_rank(j, &t, keys, rank, size > 0, &lower, &upper);
        if (writes) TARGETS_OF(search)[k].key = widened_key(lower);
        if (writes) TARGETS_OF(search)[count + k].key = widened_key(upper);
    }
}

#endif

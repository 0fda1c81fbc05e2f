/* Slices that a team holds in its registers, and sorts there with a bitonic network. The key of
 * rank r ends in place r % HELD_KEYS of member r / HELD_KEYS.
 *
 * To merge two sorted runs, the network compares each place with its mirror image in the other, and
 * then with places ever nearer. The lesser key always goes to the earlier place, so members that a
 * team lacks can stand for last keys. */
#ifndef CLR_KERNELS_SELECT_GPU_TEAMS_H
#define CLR_KERNELS_SELECT_GPU_TEAMS_H

#include "kernels/select/gpu/loads.h"

/* Members show each other their keys a batch at a time. */
typedef struct {
    key shown[SHOWN_KEYS][GROUP];
    u32 counted[GROUP];
} team_memory;

enum { BATCHES = HELD_KEYS / SHOWN_KEYS, HALF_BATCH = SHOWN_KEYS / 2 };

/* A batch has some places from the front, and then their mirror images. */
INLINE int place_in_batch(int batch, int k) {
    const int place = batch * HALF_BATCH + k % HALF_BATCH;
    return k < HALF_BATCH ? place : HELD_KEYS - 1 - place;
}

/* The caller has a barrier first, for those who still read the batch before. Rusticl 25 crashes on
 * a function that comes to barriers only through others, so each here has one of its own. */
INLINE void show_batch(const key *keys, int batch, local team_memory *shared) {
    UNROLL_ON_GPU
    for (int k = 0; k < SHOWN_KEYS; k++)
        shared->shown[k][get_local_id(0)] = keys[place_in_batch(batch, k)];
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE u32 item_of(const select_job *j, seat own, u32 member) {
    return j->columns_are_inner ? member * j->span + own.abreast : own.abreast * j->team + member;
}

/* Orders each place with that of its number ^ `flipped`. */
INLINE void order_own(key *keys, int flipped) {
    UNROLL_ON_GPU
    for (int k = 0; k < HELD_KEYS; k++) {
        const key a = keys[k], b = keys[k ^ flipped];
        if (k < (k ^ flipped)) keys[k] = a < b ? a : b, keys[k ^ flipped] = a < b ? b : a;
    }
}

/* The last steps of a merge, from places that are so far apart. */
INLINE void order_nearer(key *keys, int furthest) {
    UNROLL_ON_GPU
    for (int distance = HELD_KEYS / 2; distance > 0; distance /= 2)
        if (distance <= furthest) order_own(keys, distance);
}

/* Orders a member's keys with those of another. */
INLINE void order_with(const select_job *j, seat own, u32 partner, bool is_mirrored, key *keys,
                       local team_memory *shared) {
    const bool has_partner = own.has_column && partner < j->team;
    const u32 item = has_partner ? item_of(j, own, partner) : (u32)get_local_id(0);
    const int turn = is_mirrored && has_partner ? HALF_BATCH : 0;
    UNROLL_ON_GPU
    for (int batch = 0; batch < BATCHES; batch++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        show_batch(keys, batch, shared);
        UNROLL_ON_GPU
        for (int k = 0; k < SHOWN_KEYS; k++) {
            const key mine = keys[place_in_batch(batch, k)], other = shared->shown[k ^ turn][item];
            keys[place_in_batch(batch, k)] =
                (other < mine) == (own.member < partner) ? other : mine;
        }
    }
}

/* Once all members have loaded and counted theirs. */
INLINE void sort_keys(const select_job *j, seat own, key *keys, local team_memory *shared) {
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL_ON_GPU
    for (int run = 1; run < HELD_KEYS; run *= 2) {
        if (run >= j->rows.items) continue;
        order_own(keys, 2 * run - 1);
        order_nearer(keys, run / 2);
    }
    for (u32 run = 1; run < j->team; run *= 2) {
        for (u32 distance = run; distance > 0; distance /= 2)
            order_with(j, own, own.member ^ (distance == run ? 2 * run - 1 : distance),
                       distance == run, keys, shared);
        order_nearer(keys, HELD_KEYS / 2);
    }
}

/* NaNs are counted above the numbers, in one sum. */
enum { NAN_UNIT = 1 << 16 };

/* Absent elements and NaNs get the last key. */
INLINE u32 load_keys(const select_job *j, seat own, key *keys) {
    u32 present = 0, counted = 0;
    UNROLL_ON_GPU
    for (int k = 0; k < HELD_KEYS; k++) {
        const u32 row = own.member + k * j->team;
        keys[k] = 0;
        if (!own.has_column || row >= j->rows.items) continue;
        const places here = row_of(j, own.start, row);
        keys[k] = load_raw(j, here);
        present |= (u32)is_kept(j, here) << k;
    }
    UNROLL_ON_GPU
    for (int k = 0; k < HELD_KEYS; k++) {
        const key next = key_of(j, keys[k]);
        const bool is_present = present >> k & 1, is_nan = is_nan_key(j, next);
        counted += is_present ? is_nan ? NAN_UNIT : 1 : 0;
        keys[k] = is_present && !is_nan ? next : LAST_KEY;
    }
    return counted;
}

/* Sets a target, if the batch that is shown has the key of its rank. */
INLINE void take_if_shown(const select_job *j, seat own, u32 rank, int batch,
                          local const team_memory *shared, GLOBAL target *found) {
    const u32 place = rank % HELD_KEYS, is_mirrored = place >= HELD_KEYS / 2;
    const u32 from_end = is_mirrored ? HELD_KEYS - 1 - place : place;
    if (from_end / HALF_BATCH != batch) return;
    const u32 k = from_end % HALF_BATCH + is_mirrored * HALF_BATCH;
    found->key = widened_key(shared->shown[k][item_of(j, own, rank / HELD_KEYS)]);
}

INLINE void select_in_teams(const select_job *j, places tile, GLOBAL const fraction *fractions,
                            GLOBAL i64 *searches, local team_memory *shared) {
    const seat own = take_seat(j, tile, (u32)get_group_id(0) * j->span);
    key keys[HELD_KEYS];
    shared->counted[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&shared->counted[own.abreast], load_keys(j, own, keys));
    sort_keys(j, own, keys, shared);
    const u32 counted = shared->counted[own.abreast], size = counted % NAN_UNIT;

    /* The members take the q in turn. */
    const i64 count = j->wanted.count;
    GLOBAL i64 *search = searches + own.column * search_words(count);
    if (own.has_column && own.member == 0)
        search[SEARCH_SIZE] = size, search[SEARCH_NANS] = counted / NAN_UNIT;
    for (i64 first = 0; first < count; first += j->team) {
        const i64 k = first + own.member;
        const bool has_q = own.has_column && k < count;
        const position at =
            has_q ? position_of(fractions[k], j->wanted.method, size) : position_at(0, false);
        const u32 lower = (u32)at.rank, upper = (u32)upper_rank(at);
        UNROLL_ON_GPU
        for (int batch = 0; batch < BATCHES; batch++) {
            barrier(CLK_LOCAL_MEM_FENCE);
            show_batch(keys, batch, shared);
            if (has_q) take_if_shown(j, own, lower, batch, shared, TARGETS_OF(search) + k);
            if (has_q) take_if_shown(j, own, upper, batch, shared, TARGETS_OF(search) + count + k);
        }
    }
}

#endif

/* The keys at some ranks, by partitions in vectors. The time is linear on any data. */
#ifndef CLR_KERNELS_SELECT_CPU_QUICKSELECT_H
#define CLR_KERNELS_SELECT_CPU_QUICKSELECT_H

#include "kernels/select/cpu/vectors.h"
#include "kernels/select/tuning.h"

/* Moves the keys below the pivot to the front, and the others to `spare`. Returns the number of the
 * first. It writes to no place beyond `count`. */
INLINE i64 partition(key *keys, key *spare, i64 count, key pivot) {
    const key_vector pivots = splat_key(pivot);
    i64 below = 0, done = 0;
    for (; done + KEY_LANES <= count; done += KEY_LANES) {
        const key_vector next = load_keys(keys + done);
        const unsigned lanes = lanes_below(next, pivots);
        store_keys(keys + below, packed(next, lanes));
        store_keys(spare + done - below, packed(next, lanes ^ ALL_LANES));
        below += __builtin_popcount(lanes);
    }
    const key_vector last = load_keys(keys + done);
    const unsigned live = first_lanes(count - done), lanes = lanes_below(last, pivots) & live;
    const int more = __builtin_popcount(lanes);
    store_first(keys + below, packed(last, lanes), more);
    store_first(spare + done - below, packed(last, lanes ^ live), (int)(count - done) - more);
    return below + more;
}

/* So few keys are ranked by comparing each with all. */
enum { FEW_KEYS = 2 * KEY_LANES };

typedef struct {
    key_vector keys[2], below[2]; /* for each key: how many are less */
} few_keys;

INLINE few_keys rank_few(const key *keys, i64 count) {
    few_keys few = {0};
    for (int half = 0; half < 2; half++)
        few.keys[half] = pick_keys(lane_numbers() < (key)(count - half * KEY_LANES),
                                   load_keys(keys + half * KEY_LANES), splat_key(GREATEST_KEY));
    for (i64 k = 0; k < count; k++) {
        few.below[0] -= keys[k] < few.keys[0];
        few.below[1] -= keys[k] < few.keys[1];
    }
    return few;
}

INLINE key key_of_rank(const few_keys *few, i64 rank) {
    const key_vector none = splat_key(LEAST_KEY);
    return greatest_lane(greater_keys(pick_keys(few->below[0] > (key)rank, none, few->keys[0]),
                                      pick_keys(few->below[1] > (key)rank, none, few->keys[1])));
}

/* Some of a slice's keys, and the ranks that lie among them. */
typedef struct {
    key *keys, *spare;
    i64 count, first_rank;
    key least, greatest; /* bounds on the keys */
    const i64 *ranks;    /* rising */
    i64 *found;
    i64 wanted;
    int depth;
} key_range;

/* By then a range of any real data is gone. Further pivots halve the bounds, which ends the rest.
 */
enum { MOST_SAMPLED_DEPTH = 32 };

/* From a sample, a little beyond the ranks, so that they end in the smaller part. */
static key aimed_pivot(const key_range *r) {
    key sample[FEW_KEYS];
    const i64 step = r->count / FEW_KEYS;
    u32 noise = (u32)r->count + (u32)r->depth;
    for (int k = 0; k < FEW_KEYS; k++) {
        noise = noise * 0x9e3779b1U + 1;
        sample[k] = r->keys[k * step + (i64)((u64)noise * (u64)step >> 32)];
    }
    const few_keys few = rank_few(sample, FEW_KEYS);
    const i64 first = (r->ranks[0] - r->first_rank) / step;
    const i64 last = (r->ranks[r->wanted - 1] - r->first_rank) / step;
    const i64 margin = 1 + FEW_KEYS / 16, middle = FEW_KEYS / 2;
    return key_of_rank(&few, last < middle ? lesser(last + margin, middle)
                             : first > middle
                                 ? greater(lesser(first, FEW_KEYS) - margin - 1, middle)
                                 : middle);
}

/* It is above the least bound, and not above the greatest. */
INLINE key choose_pivot(const key_range *r) {
    if (r->depth > MOST_SAMPLED_DEPTH)
        return (key)((u64)r->least + ((u64)r->greatest - (u64)r->least) / 2 + 1);
    const i64 quarter = r->count / 4;
    const key a = r->keys[quarter], b = r->keys[2 * quarter], c = r->keys[3 * quarter];
    const key pivot = r->count >= AIMED_PIVOT_KEYS
                          ? aimed_pivot(r)
                          : (key)greater(lesser(a, b), lesser(greater(a, b), c));
    return pivot + (pivot == r->least);
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded */
static void select_in_range(key_range r) {
    while (r.count > FEW_KEYS && r.least < r.greatest) {
        const key pivot = choose_pivot(&r);
        const i64 below = partition(r.keys, r.spare, r.count, pivot), others = r.count - below;
        i64 early = 0;
        while (early < r.wanted && r.ranks[early] < r.first_rank + below) early++;
        const key_range lower = {r.keys,    r.spare + others, below,   r.first_rank, r.least,
                                 pivot - 1, r.ranks,          r.found, early,        r.depth + 1};
        if (early == r.wanted) {
            r = lower;
            continue;
        }
        if (early) select_in_range(lower);
        r = (key_range){
            r.spare,    r.keys + below,  others,          r.first_rank + below, pivot,
            r.greatest, r.ranks + early, r.found + early, r.wanted - early,     r.depth + 1};
    }
    if (r.least == r.greatest) {
        for (i64 k = 0; k < r.wanted; k++) r.found[k] = r.least;
        return;
    }
    const few_keys few = rank_few(r.keys, r.count);
    for (i64 k = 0; k < r.wanted; k++) r.found[k] = key_of_rank(&few, r.ranks[k] - r.first_rank);
}

/* Finds the keys of so many rising `ranks`, where the least key has `first_rank`. Spoils the keys,
 * and as many of `spare`. */
INLINE void select_ranks(key *keys, key *spare, i64 count, i64 first_rank, const i64 *ranks,
                         i64 *found, i64 wanted) {
    if (wanted > 0)
        select_in_range((key_range){keys, spare, count, first_rank, LEAST_KEY, GREATEST_KEY, ranks,
                                    found, wanted, 0});
}

#endif

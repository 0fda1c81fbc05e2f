/* Selection by counting, which needs no room for the elements.
 *
 * A search finds the keys at the wanted ranks of one slice, a digit at a time and from the top.
 * Each reading of the slice counts, by their next digit, the keys that begin as some wanted key
 * does. The counts of any parts of a slice add up to those of the whole, so threads, work-groups
 * and the blocks of a file all search in this way. Keys are unsigned here, and have 64 bits. */
#ifndef CLR_KERNELS_SELECT_SEARCH_H
#define CLR_KERNELS_SELECT_SEARCH_H

#include "kernels/select/keys.h"
#include "kernels/stats/position.h"

/* What is wanted of each slice. The `count` fractions come apart from it. */
typedef struct {
    quantile_method method;
    i64 count;
    i32 type, result_type;
    i32 skip_nan, unused;
} ranking;

/* Of one reading. */
typedef struct {
    i32 known_bits, bits;
} key_digit;

/* The known bits of a wanted key, and its rank among the keys that begin so. */
typedef struct {
    u64 key;
    i64 rank;
} target;

/* A search is these words, and then two runs of targets: the lower neighbour of each q, and the
 * upper one. Within each run, the keys never fall. */
enum { SEARCH_SIZE, SEARCH_NANS, SEARCH_HEAD_WORDS };

INLINE i64 search_words(i64 count) { return SEARCH_HEAD_WORDS + 4 * count; }

#define TARGETS_OF(search) ((GLOBAL target *)((search) + SEARCH_HEAD_WORDS))

/* A slice's counts are its NaNs, and then a window of bins for each target. Targets that begin
 * alike share a window, so the first reading has only one. */
enum { COUNT_OF_NANS, FIRST_BIN };

INLINE i64 count_words(i64 count, key_digit digit) {
    return FIRST_BIN + ((digit.known_bits ? 2 * count : 1) << digit.bits);
}

INLINE u64 unsigned_key(i64 key) { return (u64)key ^ SIGN_BIT(TYPE_I64); }

INLINE i64 signed_key(u64 key) { return (i64)(key ^ SIGN_BIT(TYPE_I64)); }

INLINE u64 known_part(u64 key, key_digit digit) { return key & ~(~(u64)0 >> digit.known_bits); }

/* The first target that begins so, or -1. */
INLINE i64 window_of(GLOBAL const target *targets, i64 count, u64 known, key_digit digit) {
    for (int side = 0; side < 2; side++) {
        i64 first = side * count;
        for (i64 left = count; left > 1; left -= left / 2)
            first += known_part(targets[first + left / 2 - 1].key, digit) < known ? left / 2 : 0;
        if (known_part(targets[first].key, digit) == known) return first;
    }
    return -1;
}

/* The word of the counts that the key of a number belongs to, or -1. */
INLINE i64 bin_of(u64 key, GLOBAL const target *targets, i64 count, key_digit digit) {
    const i64 window =
        digit.known_bits ? window_of(targets, count, known_part(key, digit), digit) : 0;
    if (window < 0) return -1;
    return FIRST_BIN + (window << digit.bits) + (i64)(key << digit.known_bits >> (64 - digit.bits));
}

/* A GPU asks for so many bins at once, rather than wait for each. */
enum { BINS_AT_ONCE = 16 };

/* Goes through the bins for as long as their sum stays within `most`. Returns that sum. */
INLINE i64 sum_within(GLOBAL const i64 *window, i64 bins, i64 most, i64 *passed) {
    i64 so_far = 0, within = 0;
    *passed = 0;
    for (i64 first = 0; first < bins && so_far <= most; first += BINS_AT_ONCE) {
        UNROLL_ON_GPU
        for (int k = 0; k < BINS_AT_ONCE; k++) {
            so_far += first + k < bins ? window[first + k] : 0;
            *passed += so_far <= most;
            within = so_far <= most ? so_far : within;
        }
    }
    return within;
}

/* ---- Narrowing takes the counts of a reading into each target `k` of a search. ---- */

INLINE GLOBAL const i64 *bins_of_target(GLOBAL const i64 *search, i64 k, GLOBAL const i64 *counts,
                                        i64 count, key_digit digit) {
    if (!digit.known_bits) return counts + FIRST_BIN;
    GLOBAL const target *targets = TARGETS_OF(search);
    const i64 window = window_of(targets, count, known_part(targets[k].key, digit), digit);
    return counts + FIRST_BIN + (greater(window, 0) << digit.bits);
}

/* The target so far. After the first reading it follows from the `size`, which is the sum of the
 * bins. Also fills the head of `next`: the search that is being made, which may be the same. */
INLINE target aim_of(GLOBAL const i64 *search, GLOBAL i64 *next, i64 k, GLOBAL const i64 *counts,
                     i64 size, const ranking *wanted, GLOBAL const fraction *fractions,
                     key_digit digit) {
    if (k == 0) {
        next[SEARCH_SIZE] = digit.known_bits ? search[SEARCH_SIZE] : size;
        next[SEARCH_NANS] = digit.known_bits ? search[SEARCH_NANS] : counts[COUNT_OF_NANS];
    }
    if (digit.known_bits) return TARGETS_OF(search)[k];
    const i64 count = wanted->count;
    const position at = position_of(fractions[k < count ? k : k - count], wanted->method, size);
    const target aim = {0, k < count ? at.rank : upper_rank(at)};
    return aim;
}

/* Finds the aim's rank among so many `bins` from the `first` on. False if they have too few keys.
 */
INLINE bool take_digit(GLOBAL target *own, target aim, GLOBAL const i64 *window, i64 first,
                       i64 bins, key_digit digit) {
    i64 passed = 0;
    own->rank = aim.rank - sum_within(window + first, bins, aim.rank, &passed);
    const u64 found = (u64)(first + lesser(passed, bins - 1));
    own->key = aim.key | found << (64 - digit.known_bits - digit.bits);
    return passed < bins;
}

/* ---- A search that has ended ---- */

/* Whether a NaN is the slice's result for every q. */
INLINE bool is_spoiled(GLOBAL const i64 *search, const ranking *wanted) {
    return search[SEARCH_NANS] > 0 && !wanted->skip_nan;
}

INLINE bool is_empty(GLOBAL const i64 *search, const ranking *wanted) {
    return search[SEARCH_SIZE] == 0 && !is_spoiled(search, wanted);
}

#endif

/* Sorts the indices of keys, in linear time.
 *
 * An index is the low half of a word. The high half gets the leading bits of its key's distance
 * from the least key, and a radix sort orders the words by those. That leaves few ties, and each
 * run of them is sorted in the same way, by the bits that follow. */
#ifndef CLR_KERNELS_SCAN_QUANTILES_CPU_SORT_HOST_H
#define CLR_KERNELS_SCAN_QUANTILES_CPU_SORT_HOST_H

#include <string.h>

#include "kernels/scan/quantiles/cpu/worker_host.h"

/* Each level of the recursion so settles 18 bits or more. */
enum { LEAST_DIGIT_BITS = 6 };

INLINE int bit_length(u64 number) { return number ? 64 - leading_zeros(number) : 0; }

INLINE void sort_by_insertion(const i64 *keys, u64 *words, i64 count) {
    for (i64 sorted = 1; sorted < count; sorted++) {
        const u64 word = words[sorted];
        const i64 key = keys[(u32)word];
        i64 at = sorted;
        for (; at > 0 && keys[(u32)words[at - 1]] > key; at--) words[at] = words[at - 1];
        words[at] = word;
    }
}

/* Moves the words into the order of one digit. `places` has the count of each of its values. */
INLINE void spread(const quantile_worker *w, u64 *restrict to, const u64 *restrict from, i64 count,
                   u32 *restrict places, int shift, u32 mask) {
    u32 place = 0;
    for (u32 digit = 0; digit <= mask; digit++) {
        const u32 own = places[digit];
        places[digit] = place;
        place += own;
    }
    EACH_UNLESS_STOPPED(w, k, count) to[places[from[k] >> shift & mask]++] = from[k];
}

/* Orders the words by leading bits, and returns whether that has sorted the keys. */
static bool sort_by_leading_bits(quantile_worker *w, const i64 *keys, u64 *words, u64 *spare,
                                 i64 count) {
    const i64 first = keys[(u32)words[0]];
    i64 least = first, greatest = first;
    u64 differing = 0;
    bool falls = false;
    EACH_UNLESS_STOPPED(w, k, count) {
        const i64 key = keys[(u32)words[k]];
        falls |= key < greatest;
        least = lesser(least, key);
        greatest = greater(greatest, key);
        differing |= (u64)(key ^ first);
    }
    if (!falls) return true;

    const int digit_bits =
        (int)lesser(greater(bit_length((u64)count) - 3, LEAST_DIGIT_BITS), MOST_DIGIT_BITS);
    const int top = bit_length((u64)greatest - (u64)least), bottom = __builtin_ctzll(differing);
    const int shift = (int)greater(top - lesser((i64)SORT_PASSES * digit_bits, 32), bottom);
    const int passes = (int)divide_up(top - shift, digit_bits);
    const u32 mask = (1U << digit_bits) - 1;
    u32 *counts = w->digit_counts;
    u64 *from = passes % 2 ? spare : words, *to = passes % 2 ? words : spare;
    memset(counts, 0, sizeof *counts * SORT_PASSES << digit_bits);
    EACH_UNLESS_STOPPED(w, k, count) {
        const u32 index = (u32)words[k];
        const u64 leading = ((u64)keys[index] - (u64)least) >> shift;
        from[k] = leading << 32 | index;
        UNROLL
        for (int pass = 0; pass < SORT_PASSES; pass++)
            counts[(pass << digit_bits) + (leading >> pass * digit_bits & mask)]++;
    }
    for (int pass = 0; pass < passes; pass++) {
        spread(w, to, from, count, counts + (pass << digit_bits), 32 + pass * digit_bits, mask);
        u64 *const emptied = from;
        from = to;
        to = emptied;
    }
    return shift == bottom;
}

/* `spare` has room for as many words. */
/* NOLINTNEXTLINE(misc-no-recursion): see LEAST_DIGIT_BITS */
static void sort_indices(quantile_worker *w, const i64 *keys, u64 *words, u64 *spare, i64 count) {
    if (count <= SCAN_INSERTED_KEYS) {
        sort_by_insertion(keys, words, count);
        return;
    }
    if (sort_by_leading_bits(w, keys, words, spare, count)) return;
    i64 first = 0; /* of the run in hand */
    EACH_UNLESS_STOPPED(w, k, count) {
        if (k + 1 < count && (words[k] ^ words[k + 1]) >> 32 == 0) continue;
        if (k > first) sort_indices(w, keys, words + first, spare, k + 1 - first);
        first = k + 1;
    }
}

#endif

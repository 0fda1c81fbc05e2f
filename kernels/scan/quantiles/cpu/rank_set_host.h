/* A set of ranks, and a cursor that finds its k-th member, given that k changes slowly.
 *
 * Level 0 has a bit for each rank, and each level above it a bit for each word below that is not
 * empty. So the cursor crosses any gap in a few steps. */
#ifndef CLR_KERNELS_SCAN_QUANTILES_CPU_RANK_SET_HOST_H
#define CLR_KERNELS_SCAN_QUANTILES_CPU_RANK_SET_HOST_H

#include <string.h>

#include "kernels/scan/quantiles/cpu/worker_host.h"

/* The words of each level follow those of the level below. */
typedef struct {
    u64 *words;
    u64 greatest; /* is always a member, which ends every search upwards */
} rank_set;

typedef struct {
    u64 rank;  /* which need not be a member */
    i64 below; /* the members before it */
} rank_cursor;

INLINE u64 bit_of(u64 index) { return (u64)1 << index % 64; }

/* The words of a level whose last bit is `last`. Searches may read one beyond that bit's. */
INLINE u64 level_words(u64 last) { return last / 64 + 2; }

/* A word of level 0 has become empty, or has ceased to be. */
SELDOM void flip_above(rank_set set, u64 word) {
    for (u64 last = set.greatest; last >= 64; last /= 64, word /= 64) {
        set.words += level_words(last);
        if ((set.words[word / 64] ^= bit_of(word)) & ~bit_of(word)) return;
    }
}

/* Adds a rank (1) that is no member, or removes one (-1) that is. In the word of the greatest
 * member, either just flips the rank's bit. */
INLINE void flip_rank(rank_set set, u64 rank, int sign) {
    const u64 before = set.words[rank / 64], after = before ^ bit_of(rank);
    set.words[rank / 64] = after;
    if (__builtin_expect(!(sign > 0 ? before : after), 0)) flip_above(set, rank / 64);
}

INLINE rank_set new_rank_set(u64 *room, u64 greatest) {
    const rank_set set = {memset(room, 0, sizeof *room * (size_t)rank_set_words((i64)greatest)),
                          greatest};
    flip_rank(set, greatest, 1);
    return set;
}

/* The least member from `rank` on, if `rises`; else the greatest before it. There must be one. */
/* NOLINTNEXTLINE(misc-no-recursion): once for each level, of six at most */
SELDOM u64 find_member(rank_set set, u64 rank, bool rises) {
    u64 word = rank / 64, members = set.words[word] & (rises ? 0 - bit_of(rank) : bit_of(rank) - 1);
    if (!members) {
        const rank_set above = {set.words + level_words(set.greatest), set.greatest / 64};
        word = find_member(above, word + rises, rises);
        members = set.words[word];
    }
    return 64 * word + (u64)(rises ? __builtin_ctzll(members) : 63 - leading_zeros(members));
}

INLINE u64 member_from(rank_set set, u64 rank) {
    const u64 members = set.words[rank / 64] >> rank % 64;
    return __builtin_expect(members != 0, 1) ? rank + (u64)__builtin_ctzll(members)
                                             : find_member(set, rank, true);
}

/* The member that lies `way` members after the first from `rank` on. `way` may be negative. */
SELDOM u64 walk(rank_set set, u64 rank, i64 way) {
    for (; way < 0; way++) rank = find_member(set, rank, false);
    for (rank = member_from(set, rank); way > 0; way--) rank = member_from(set, rank + 1);
    return rank;
}

/* The member that has `below` others before it. That is mostly the cursor's or one beside it, in
 * the same word. Which of the three cannot be predicted, so no branch asks. */
INLINE rank_cursor seek(rank_set set, rank_cursor at, i64 below) {
    const i64 way = below - at.below;
    const u64 word = set.words[at.rank / 64], after = word >> at.rank % 64 << at.rank % 64;
    const u64 later = after & (after - (way == 1)), above = later & (0 - later);
    const u64 nearest = above ^ ((above ^ (word - after)) & (u64)(way >> 63));
    if (__builtin_expect(!nearest || (u64)(way + 1) > 2, 0))
        return (rank_cursor){walk(set, at.rank, way), below};
    return (rank_cursor){at.rank / 64 * 64 + (u64)(63 ^ leading_zeros(nearest)), below};
}

#endif

/* Moving quantiles on a device, by a wavelet matrix. The cost does not depend on the window, and no
 * step needs floats.
 *
 * A tile's keys lie in one row, segment after segment. Each level notes one bit of every key, from
 * the highest down, and then moves the keys with a 0 in front of those with a 1, keeping their
 * order. So keys that were neighbours and share their higher bits are still neighbours: a window's
 * keys with a 0 are one range of the next row, and those with a 1 another. An entry descends
 * through the levels, always into the range that has the rank it wants. Its last range holds only
 * that key.
 *
 * Level 0 is for a bit above all others, which says that an element is missing. The program that
 * COUNTS has the two stages with barriers, and the other program has the rest. */
#define STATE STATE_RANGE
#define LANES 1
#define MAY_REORDER 1
#define CLR_BIG_DIGITS CLR_WIDE_DIGITS
#include "kernels/scan/quantiles/segment.h"

typedef struct {
    u32 ones;        /* the level's bit of WORD_KEYS keys */
    u32 ones_before; /* in the same block */
} word;

typedef struct {
    GLOBAL i64 *rows; /* two, which take turns */
    GLOBAL word *words;
    GLOBAL u32 *blocks; /* the ones before each, and then the level's total */
} matrix;

INLINE GLOBAL i64 *row_of(const quantile_job *j, matrix m, int level) {
    return m.rows + (level & 1) * j->keys;
}

INLINE GLOBAL word *words_of(const quantile_job *j, matrix m, int level) {
    return m.words + level * j->words;
}

INLINE GLOBAL u32 *blocks_of(const quantile_job *j, matrix m, int level) {
    return m.blocks + level * (j->blocks + 1);
}

#if COUNTS

/* STAGE_LOAD has left the bits of level 0 in the other row. */
INLINE u32 ones_of_word(const quantile_job *j, matrix m, i64 index) {
    GLOBAL const i64 *row = row_of(j, m, j->level ? j->level : 1) + index * WORD_KEYS;
    const int count = steps_before(j->keys, index * WORD_KEYS, WORD_KEYS);
    const int shift = j->level ? 64 - j->level : 0;
    u32 ones = 0;
    for (int k = 0; k < count; k++) ones |= (u32)(row[k] >> shift & 1) << k;
    return j->level == 1 ? ones ^ (u32)(((u64)1 << count) - 1) : ones; /* A key has a sign. */
}

/* Of the work-items before this one. All of them call it. */
INLINE u32 sum_before(u32 own, local u32 *shared) {
    const u32 id = (u32)get_local_id(0);
    u32 sum = own;
    UNROLL
    for (u32 distance = 1; distance < GROUP; distance *= 2) {
        shared[id] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id >= distance) sum += shared[id - distance];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return sum - own;
}

/* In STAGE_COUNT_WORDS a work-item has a word. STAGE_COUNT_BLOCKS has one work-group, and each of
 * its work-items a run of blocks. */
INLINE void run_stage(const quantile_job *j, matrix m, local u32 *shared) {
    GLOBAL u32 *blocks = blocks_of(j, m, j->level);
    const bool has_word = j->stage == STAGE_COUNT_WORDS;
    const i64 id = (i64)get_global_id(0), run = has_word ? 0 : divide_up(j->blocks, GROUP);
    const i64 first = id * run, end = lesser(first + run, j->blocks);
    word own = {has_word ? ones_of_word(j, m, id) : 0, 0};
    u32 ones = popcount(own.ones);
    for (i64 block = first; block < end; block++) ones += blocks[block];

    own.ones_before = sum_before(ones, shared);
    if (get_local_id(0) == GROUP - 1)
        blocks[has_word ? (i64)get_group_id(0) : j->blocks] = own.ones_before + ones;
    if (has_word && id < j->words) words_of(j, m, j->level)[id] = own;
    for (i64 block = first; block < end; block++) {
        const u32 in_block = blocks[block];
        blocks[block] = own.ones_before;
        own.ones_before += in_block;
    }
}

#else

#include "kernels/base/copy.h"
#include "kernels/stats/quantile.h"

/* Among the keys of a level that lie before `place`, which may be the end of the row. */
INLINE u32 ones_before(const quantile_job *j, matrix m, int level, u32 place) {
    const word own = words_of(j, m, level)[place / WORD_KEYS];
    return blocks_of(j, m, level)[place / WORD_KEYS >> j->block_bits] + own.ones_before +
           popcount(own.ones & (((u32)1 << place % WORD_KEYS) - 1));
}

/* Where the keys with a 1 start in the next row. */
INLINE u32 zeros_of(const quantile_job *j, matrix m, int level) {
    return (u32)j->keys - blocks_of(j, m, level)[j->blocks];
}

INLINE void load(const quantile_job *job, const scan_memories *memories, matrix m, i64 place) {
    const scan_job *j = &job->scan;
    i64 in_tile = place;
    const i64 in_segment = take_digit(&in_tile, job->reach);
    scan_item item;
    (void)take_segments(&item, j, memories, j->first_item + in_tile);
    const i64 at = window_at(&item, item.ahead.first[0]).first + in_segment;
    bool is_missing = at >= j->length;
    if (!is_missing && j->masked)
        is_missing = memories->mask[offset_at(&item, SCAN_MASK, 0, at)] != 0;
    u64 bits = 0;
    if (!is_missing)
        bits = load_element(memories->x + offset_at(&item, SCAN_X, 0, at), j->type, j->swapped);
    if (j->via_type != j->type || j->type == TYPE_BOOL)
        bits = convert_bits(bits, j->type, j->via_type);
    row_of(job, m, 0)[place] = order_key(bits, j->via_type);
    row_of(job, m, 1)[place] = is_missing || is_nan_bits(bits, j->via_type);
}

INLINE void partition(const quantile_job *j, matrix m, u32 place) {
    const u32 ones = ones_before(j, m, j->level, place);
    const bool is_one = words_of(j, m, j->level)[place / WORD_KEYS].ones >> place % WORD_KEYS & 1;
    row_of(j, m, j->level + 1)[is_one ? zeros_of(j, m, j->level) + ones : place - ones] =
        row_of(j, m, j->level)[place];
}

/* Of the keys from `first` to `end` in the row of level 1. */
OUTLINE i64 key_of_rank(const quantile_job *j, matrix m, u32 first, u32 end, u32 rank) {
    for (int level = 1; level < levels_of(j); level++) {
        const u32 to_first = ones_before(j, m, level, first),
                  to_end = ones_before(j, m, level, end);
        const u32 zeros = (end - to_end) - (first - to_first), all_zeros = zeros_of(j, m, level);
        const bool is_one = rank >= zeros;
        first = is_one ? all_zeros + to_first : first - to_first;
        end = is_one ? all_zeros + to_end : end - to_end;
        rank -= is_one ? zeros : 0;
    }
    return row_of(j, m, levels_of(j))[first];
}

INLINE u64 quantile_of(const quantile_job *j, matrix m, u32 first, u32 end) {
    first -= ones_before(j, m, 0, first);
    end -= ones_before(j, m, 0, end);
    if (end - first < j->scan.min_count) return no_quantile(j->scan.result_type);
    const position at = position_of(j->q, j->method, end - first);
    const i64 lower = key_of_rank(j, m, first, end, (u32)at.rank);
    const i64 upper = is_between(at) ? key_of_rank(j, m, first, end, (u32)at.rank + 1) : lower;
    return interpolate(lower, upper, at, j->scan.via_type, j->scan.result_type);
}

INLINE void descend(const quantile_job *job, const scan_memories *memories, matrix m, i64 id) {
    const scan_job *j = &job->scan;
    i64 in_tile = id;
    const i64 step = take_digit(&in_tile, j->segment_length);
    scan_item item;
    if (j->first_item + in_tile >= j->end_item ||
        step >= take_segments(&item, j, memories, j->first_item + in_tile))
        return;
    const i64 start = item.ahead.first[0], entry = start - j->lead + step;
    const i64 to_place = in_tile * job->reach - window_at(&item, start).first;
    const window_bounds held = window_at(&item, start + step);
    store_bits(memories->out + offset_at(&item, SCAN_OUT, 0, entry), j->result_type,
               quantile_of(job, m, (u32)(to_place + held.first), (u32)(to_place + held.end)));
}

/* A work-item has one key, or in STAGE_DESCEND one entry. */
OUTLINE void run_stage(const quantile_job *j, const scan_memories *memories, matrix m, i64 id) {
    if (j->stage == STAGE_DESCEND)
        descend(j, memories, m, j->first_entry + id);
    else if (id < j->keys)
        load(j, memories, m, id);
}

#endif

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
scan_quantiles(SCAN_INPUT_PARAMETERS, GLOBAL i64 *keys, GLOBAL u32 *levels, GLOBAL u8 *out,
               const quantile_job j) {
    const matrix m = {keys, (GLOBAL word *)levels, levels + 2 * levels_of(&j) * j.words};
#if COUNTS
    SHARED u32 shared[GROUP];
    run_stage(&j, m, shared);
#else
    const scan_memories memories = {SCAN_INPUTS, NULL, NULL, out, NULL, NULL};
    const i64 id = (i64)get_global_id(0);
    if (j.stage != STAGE_PARTITION)
        run_stage(&j, &memories, m, id);
    else if (id < j.keys)
        partition(&j, m, (u32)id);
#endif
}

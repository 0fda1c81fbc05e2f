/* Slices that lie whole in a tile. Short ones are sorted by a network, with a slice in each lane.
 * The others are partitioned one by one. */
#ifndef CLR_KERNELS_SELECT_CPU_TILES_H
#define CLR_KERNELS_SELECT_CPU_TILES_H

#include "kernels/select/cpu/answers.h"
#include "kernels/select/cpu/quickselect.h"

enum { NETWORK_ROWS = NETWORK_ROWS_PER_LANE * KEY_LANES };

INLINE void order_pair(key_vector *low, key_vector *high) {
    const key_vector a = *low, b = *high;
    *low = lesser_keys(a, b);
    *high = greater_keys(a, b);
}

/* Batcher's merge exchange, which takes any number of rows. */
OUTLINE void sort_lanes(key_vector *rows, int count) {
    if (count < 2) return;
    const int top = 1 << (63 - leading_zeros((u64)count - 1));
    for (int run = top; run > 0; run /= 2) {
        int first = 0, distance = run;
        for (int reach = top; reach >= run; distance = reach - run, first = run, reach /= 2)
            for (int pair = 0, k = first; k + distance < count;
                 pair++, k = first + pair + (pair & -run))
                order_pair(&rows[k], &rows[k + distance]);
    }
}

/* Short slices that wait for the network, in its lanes. */
typedef struct {
    int count, longest;
    const key *starts[KEY_LANES];
    key lengths[KEY_LANES];
    u8 *results[KEY_LANES];
} short_slices;

/* The network's rows are filled. Beyond the length of its slice, a lane has absent keys. */
static void select_in_lanes(const key_tile *tile, const short_slices *slices, answers *a) {
    key_vector *rows = tile->lanes, sizes = load_keys(slices->lengths);
    if (tile->has_marks) {
        sizes = splat_key(slices->longest);
        for (int k = 0; k < slices->longest; k++) sizes += rows[k] == ABSENT_KEY;
    }
    sort_lanes(rows, slices->longest);
    const bool may_be_spoiled = tile->has_marks && TYPE_HAS_NAN(a->wanted.type);
    for (int lane = 0; lane < slices->count; lane++) {
        u8 *result = slices->results[lane];
        if (sizes[lane] == 0 || (may_be_spoiled && rows[0][lane] == SPOILING_KEY)) {
            answer_none(a, sizes[lane] == 0, result);
            continue;
        }
        const known_position *at = positions_for(a, sizes[lane]);
        for (i64 k = 0; k < a->wanted.count; k++, at++)
            answer(a, k, at, rows[at->lower_rank][lane], rows[at->upper_rank][lane], result);
    }
}

static void select_in_short(const key_tile *tile, short_slices *slices, answers *a) {
    key_vector *rows = tile->lanes;
    const key_vector lengths = load_keys(slices->lengths);
    for (int first = 0; first < slices->longest; first += KEY_LANES) {
        key_vector square[KEY_LANES];
        UNROLL
        for (int lane = 0; lane < KEY_LANES; lane++)
            square[lane] = load_keys(slices->starts[lane] + lesser(first, slices->lengths[lane]));
        transpose_square(square);
        UNROLL
        for (int k = 0; k < KEY_LANES; k++)
            rows[first + k] =
                pick_keys((key)(first + k) < lengths, square[k], splat_key(ABSENT_KEY));
    }
    select_in_lanes(tile, slices, a);
    slices->count = slices->longest = 0;
}

static void select_in_slice(key *keys, key *spare, i64 length, bool has_marks, u8 *result,
                            answers *a) {
    const i64 absent = has_marks ? count_absent(keys, length, &a->wanted) : 0;
    if (absent < 0 || absent == length) {
        answer_none(a, absent == length, result);
        return;
    }
    const known_position *positions = positions_for(a, length - absent);
    select_ranks(keys, spare, length, 0, a->ranks, a->found, list_ranks(a, positions));
    answer_from_ranks(a, positions, result);
}

/* The columns start `pitch` keys apart. */
static void select_in_columns(const key_tile *tile, key *keys, i64 pitch, key *spare, answers *a) {
    short_slices waiting = {0};
    for (int lane = 0; lane < KEY_LANES; lane++) waiting.starts[lane] = keys;
    for (i64 column = 0; column < tile->columns; column++) {
        for (i64 group = 0; group < tile->groups; group++) {
            key *start = keys + column * pitch + (tile->edges[group] - tile->edges[0]);
            const i64 length = tile->edges[group + 1] - tile->edges[group];
            u8 *result =
                tile->results + column * tile->column_step_bytes + group * tile->group_step_bytes;
            if (length > NETWORK_ROWS) {
                select_in_slice(start, spare, length, tile->has_marks, result, a);
                continue;
            }
            waiting.starts[waiting.count] = start;
            waiting.lengths[waiting.count] = (key)length;
            waiting.results[waiting.count++] = result;
            waiting.longest = (int)greater(waiting.longest, length);
            if (waiting.count == KEY_LANES) select_in_short(tile, &waiting, a);
        }
    }
    if (waiting.count) select_in_short(tile, &waiting, a);
}

/* Short slices of neighbouring columns are in lanes already. */
static void select_across_columns(const key_tile *tile, i64 group, answers *a) {
    const key *first =
        (const key *)tile->keys + (tile->edges[group] - tile->edges[0]) * tile->columns;
    key_vector *rows = tile->lanes;
    short_slices slices;
    slices.longest = (int)(tile->edges[group + 1] - tile->edges[group]);
    store_keys(slices.lengths, splat_key(slices.longest));
    for (i64 column = 0; column < tile->columns; column += KEY_LANES) {
        slices.count = (int)lesser(KEY_LANES, tile->columns - column);
        for (int lane = 0; lane < slices.count; lane++)
            slices.results[lane] = tile->results + (column + lane) * tile->column_step_bytes +
                                   group * tile->group_step_bytes;
        for (int k = 0; k < slices.longest; k++)
            rows[k] = load_keys(first + k * tile->columns + column);
        select_in_lanes(tile, &slices, a);
    }
}

static void select_in_any_order(const key_tile *tile, answers *a) {
    if (!tile->has_rows_whole || tile->columns == 1) {
        select_in_columns(tile, tile->keys, tile->rows, tile->spare, a);
        return;
    }
    bool fills_lanes = tile->columns >= KEY_LANES;
    for (i64 group = 0; group < tile->groups; group++)
        fills_lanes &= tile->edges[group + 1] - tile->edges[group] <= NETWORK_ROWS;
    if (fills_lanes) {
        for (i64 group = 0; group < tile->groups; group++) select_across_columns(tile, group, a);
        return;
    }
    const i64 pitch = padded_pitch(tile->rows, sizeof(key));
    transpose(tile->spare, pitch, tile->keys, tile->rows, tile->columns);
    select_in_columns(tile, tile->spare, pitch, tile->keys, a);
}

static void select_in_tile(const key_tile *tile, answers *a) {
    select_in_any_order(tile, a);
    answer_due(a);
}

#endif

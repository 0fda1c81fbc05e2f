/* From a tile's place to its key. With IS_SIMPLE, the elements are aligned and in native byte
 * order, the rows make one dimension, and there are neither masks nor groups. */
#ifndef CLR_KERNELS_SELECT_GPU_LOADS_H
#define CLR_KERNELS_SELECT_GPU_LOADS_H

#include "kernels/base/copy.h"
#include "kernels/select/gpu/job.h"

/* Unsigned, as searches have them. */
#if ELEMENT_BYTES == 8
typedef u64 key;
typedef i64 order_bits;
#else
typedef u32 key;
typedef i32 order_bits;
#endif
#define KEY_BITS (8 * (int)sizeof(key))
#define LAST_KEY (~(key)0)

INLINE u64 widened_key(key own) { return (u64)own << (64 - KEY_BITS); }
INLINE key narrowed_key(u64 wide) { return (key)(wide >> (64 - KEY_BITS)); }

/* Some place in each array. */
typedef struct {
    GLOBAL const u8 *at[READ_ARRAYS];
} places;

INLINE places moved_in(const select_box *box, u32 position, places from, int most_dimensions) {
    UNROLL
    for (int d = 0; d < SELECT_DIMENSIONS; d++) {
        if (d >= most_dimensions || (d > 0 && d >= box->dimensions)) break;
        const bool is_last = most_dimensions == 1 || d + 1 >= box->dimensions;
        const u32 index = is_last ? position : position % box->extents[d];
        if (!is_last) position /= box->extents[d];
        UNROLL
        for (int k = 0; k < READ_ARRAYS; k++) from.at[k] += index * box->strides_bytes[d][k];
    }
    return from;
}

INLINE places row_of(const select_job *j, places column, u32 row) {
    return moved_in(&j->rows, row, column, IS_SIMPLE ? 1 : SELECT_DIMENSIONS);
}

/* A work-item's part in its work-group. One that is left over has no column. */
typedef struct {
    u32 abreast, member; /* its column among the work-group's, and its place in the team */
    u32 column;
    bool has_column;
    places start;
} seat;

/* Neighbouring work-items read neighbouring elements. */
INLINE seat take_seat(const select_job *j, places tile, u32 first_column) {
    const u32 item = (u32)get_local_id(0);
    seat own;
    own.abreast = j->columns_are_inner ? item % j->span : item / j->team;
    own.member = j->columns_are_inner ? item / j->span : item % j->team;
    own.column = first_column + own.abreast;
    own.has_column = item < j->span * j->team && own.column < j->columns.items;
    own.start = moved_in(&j->columns, own.has_column ? own.column : 0, tile, SELECT_DIMENSIONS);
    return own;
}

INLINE bool is_kept(const select_job *j, places here) {
    if (IS_SIMPLE) return true;
    return (j->masks < 1 || (*here.at[READ_MASK] != 0) == j->mask_keeps[0]) &&
           (j->masks < 2 || (*here.at[READ_SECOND_MASK] != 0) == j->mask_keeps[1]);
}

INLINE key load_raw(const select_job *j, places here) {
    const int type = ELEMENT_BYTES == 8 ? TYPE_U64 : KIND_UNSIGNED | ELEMENT_BYTES / 2;
    return (key)(IS_SIMPLE ? load_bits(here.at[READ_X], type)
                           : load_element(here.at[READ_X], type, j->is_swapped));
}

INLINE key key_of(const select_job *j, key raw) {
    const int type = j->wanted.type;
    if (ELEMENT_BYTES == 1 && type == TYPE_BOOL) raw = raw != 0;
    const order_bits top = (order_bits)(raw << (KEY_BITS - 8 * ELEMENT_BYTES));
    return (key)ORDER_KEYS(order_bits, top, type) ^ (key)1 << (KEY_BITS - 1);
}

INLINE bool is_nan_key(const select_job *j, key own) {
    const key least = narrowed_key(unsigned_key(least_key(j->wanted.type)));
    const key greatest = narrowed_key(unsigned_key(greatest_key(j->wanted.type)));
    return own - least > greatest - least;
}

#endif

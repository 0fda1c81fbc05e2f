/* Reading a tile. */
#ifndef CLR_KERNELS_GROUPED_LOADS_H
#define CLR_KERNELS_GROUPED_LOADS_H

#include "kernels/base/job.h"
#include "kernels/grouped/job.h"

INLINE i64 place_in(const tile_job *j, int operand, i64 outer, i64 inner) {
    return j->at[operand].offset + outer * j->at[operand].outer + inner * j->at[operand].inner;
}

/* The label is read once, so the value that is checked is the value that is used, even if another
 * thread changes the labels meanwhile. */
INLINE i64 label_at(GLOBAL const u8 *labels, i64 place, int label_bytes) {
    if (label_bytes == 0) return 0;
    if (label_bytes == 4) return *(GLOBAL const volatile i32 *)(labels + place);
    return *(GLOBAL const volatile i64 *)(labels + place);
}

/* The label's group in the table, or `groups` and more if it has none. */
INLINE u64 group_of(const tile_job *j, i64 label) { return (u64)label - (u64)j->first_group; }

/* For a tile whose outer dimension has the rows. */
INLINE u64 group_of_row(const tile_job *j, tile_memory m, u32 row) {
    return group_of(
        j, label_at(m.arrays[TILE_LABELS], place_in(j, TILE_LABELS, row, 0), (int)j->label_bytes));
}

INLINE bool is_masked_out(const tile_job *j, tile_memory m, i64 outer, i64 inner) {
    return j->masked && (m.arrays[TILE_MASK][place_in(j, TILE_MASK, outer, inner)] != 0) ==
                            (j->masked == MASK_HIDES);
}

INLINE GLOBAL const u8 *address_in(const tile_job *j, tile_memory m, int array, i64 outer,
                                   i64 inner) {
    return m.arrays[array] + place_in(j, array, outer, inner);
}

/* The operands at one place. Those that the fields lack are 0. */
typedef struct {
    u64 bits[OPERANDS];
} item;

INLINE item load_item(const tile_job *j, tile_memory m, int element, int fields, i64 outer,
                      i64 inner) {
    item it = {{0}};
    EACH_OPERAND(k, fields) it.bits[k] = load_bits(address_in(j, m, k, outer, inner), element);
    return it;
}

#endif

/* The GPU-shaped traversal for wide rows of floats in many groups. grouped_order.cl has listed the
 * rows group by group. A work-item takes `span` places of that list in one column, and keeps the
 * sums of the group in hand anchored in registers. */
#ifndef CLR_KERNELS_GROUPED_GPU_ORDERED_H
#define CLR_KERNELS_GROUPED_GPU_ORDERED_H

#include "kernels/grouped/gpu/anchored_cell.h"

/* Returns a bit for each row that counts, and leaves zeros for the others. */
INLINE u32 load_listed(bundle *b, const tile_job *j, tile_memory m, int fields, narrow_items rows,
                       u32 column) {
    u32 counted = 0;
    UNROLL
    for (int k = 0; k < LOAD_WIDTH; k++)
        counted |= load_one(b, k, j, m, fields, rows.at[k] - 1, column) << k;
    return counted;
}

/* Neighbouring work-items take neighbouring columns. */
INLINE void add_tile(const tile_job *j, tile_memory m, GLOBAL const u32 *order, int fields) {
    const u32 id = (u32)get_global_id(0), column = id % j->inner;
    const u32 places = ORDER_PLACES(j->outer, j->groups);
    u32 place = (u32)lesser((i64)(id / j->inner) * j->span, places);
    const u32 end = min(place + j->span, places);
    cell c = {m.table, NULL, (u32)j->table.word_step, 0, false};
    anchored_cell a;
    reset_anchors(&a, -ANCHOR_LIMIT, -ANCHOR_LIMIT);
    narrow_items next = *(GLOBAL const narrow_items *)(order + place);
    for (; place < end && next.at[0]; place += LOAD_WIDTH) {
        const narrow_items rows = next;
        next = *(GLOBAL const narrow_items *)(order + (place + LOAD_WIDTH));
        bundle b;
        const u32 counted = load_listed(&b, j, m, fields, rows, column);
        const u64 group = group_of_row(j, m.labels, rows.at[0] - 1);
        if (group >= j->groups) continue;
        GLOBAL u64 *words = m.table + ((u32)group * j->group_step + column * j->column_step);
        if (words != c.far) {
            deposit_all(&a, c, &j->table.form, fields);
            reset_anchors(&a, -ANCHOR_LIMIT, -ANCHOR_LIMIT);
            c.far = words;
        }
        add_bundle(&a, c, j, fields, b, counted);
    }
    deposit_all(&a, c, &j->table.form, fields);
}

#endif

/* The GPU-shaped traversal for sums without labels. A work-item takes every `span`-th row of one
 * column, and holds its sums in registers. */
#ifndef CLR_KERNELS_GROUPED_GPU_UNLABELLED_H
#define CLR_KERNELS_GROUPED_GPU_UNLABELLED_H

#include "kernels/grouped/gpu/held_cell.h"
#include "kernels/grouped/gpu/near.h"

/* Loads up to LOAD_WIDTH of the work-item's rows from `row` on, with zeros for the others. Returns
 * a bit for each that counts. */
INLINE u32 load_rows(bundle *b, const tile_job *j, tile_memory m, int fields, u32 column, u32 row) {
    const u32 rows = j->rows_inner ? j->inner : j->outer;
    const bool together = VECTOR_LOADS && j->dense;
    if (together && row + LOAD_WIDTH <= rows) {
        load_bundle(b, j, m, fields, row);
        return (1 << LOAD_WIDTH) - 1;
    }
    u32 counted = 0;
    UNROLL
    for (int k = 0; k < LOAD_WIDTH; k++, row += together ? 1 : j->span) {
        const u32 outer = j->rows_inner ? column : row, inner = j->rows_inner ? row : column;
        counted |= load_one(b, k, j, m, fields, outer, inner) << k;
    }
    return counted;
}

INLINE void add_column_part(const tile_job *j, tile_memory m, cell c, int fields, u32 column,
                            u32 part) {
    const u32 rows = j->rows_inner ? j->inner : j->outer;
    held_cell held;
    begin_cell(&held, j, fields);
    for (u32 row = VECTOR_LOADS && j->dense ? part * LOAD_WIDTH : part; row < rows;
         row += j->span * LOAD_WIDTH) {
        bundle b;
        const u32 counted = load_rows(&b, j, m, fields, column, row);
        add_bundle(&held, c, j, fields, b, counted);
    }
    deposit_all(&held, c, &j->table.form, fields);
}

/* Neighbouring work-items take neighbouring elements. */
INLINE void add_tile(const tile_job *j, tile_memory m, int fields, local u32 *words) {
    const u32 columns = j->rows_inner ? j->outer : j->inner;
    const u32 id = (u32)get_global_id(0);
    const u32 column = j->rows_inner ? id / j->span : id % columns;
    const u32 part = j->rows_inner ? id % j->span : id / columns;
    clear_near(j, words);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (column < columns && part < j->span)
        add_column_part(j, m, cell_at(j, m, words, column), fields, column, part);
    barrier(CLK_LOCAL_MEM_FENCE); /* the near words are complete */
    flush_near(j, m, words);
}

#endif

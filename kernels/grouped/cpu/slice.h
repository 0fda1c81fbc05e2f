/* The CPU-shaped traversal: one worker adds some rows of a tile to its own copy of the table. */
#ifndef CLR_KERNELS_GROUPED_CPU_SLICE_H
#define CLR_KERNELS_GROUPED_CPU_SLICE_H

#include "kernels/grouped/loads.h"
#include "kernels/grouped/terms.h"
#include "kernels/grouped/tuning.h"

/* What a copy of the loop is compiled for. */
typedef struct {
    int element, fields, label_bytes;
} slice_kind;

typedef struct {
    u32 first_row, end_row, first_column, end_column;
} tile_part;

/* Adds the rows from `first` to `end` of one column, where the inner dimension has the rows. */
INLINE void add_along_rows(const tile_job *j, tile_memory m, slice_kind kind, u32 column, u32 first,
                           u32 end) {
    const i64 group_words = j->group_step * j->table.cell_step;
    GLOBAL u64 *cells = m.table + (i64)column * j->column_step * j->table.cell_step;
    const bool is_large = j->groups * group_words > CACHED_TABLE_BYTES / 8;
    const i64 last_ahead = is_large ? (i64)end - CELLS_AHEAD : 0;
    for (i64 row = first; row < end; row++) {
        const i64 place = place_in(j, TILE_LABELS, 0, row);
        if (row < last_ahead) {
            const i64 ahead = place + CELLS_AHEAD * j->at[TILE_LABELS].inner;
            const u64 group = group_of(j, label_at(m.arrays[TILE_LABELS], ahead, kind.label_bytes));
            const size_t start = (size_t)cells + group * (u64)group_words * 8;
            PREFETCH(start + 8, 1);
            PREFETCH(start + (u64)j->table.cell_step * 8 - 8, 1);
        }
        const u64 group = group_of(j, label_at(m.arrays[TILE_LABELS], place, kind.label_bytes));
        if (group >= j->groups || is_masked_out(j, m, column, row)) continue;
        const item it = load_item(j, m, kind.element, kind.fields, column, row);
        add_to_cell(cells + (i64)group * group_words, j, kind.element, kind.fields, it,
                    (u64)(j->rows_left - row));
    }
}

/* Adds the columns from `first` to `end` of one row, where the inner dimension has the columns. */
INLINE void add_along_columns(const tile_job *j, tile_memory m, slice_kind kind, u32 row, u32 first,
                              u32 end) {
    const u64 group = group_of_row(j, m, row);
    if (group >= j->groups) return;
    const i64 column_words = j->column_step * j->table.cell_step;
    GLOBAL u64 *cells = m.table + (i64)group * j->group_step * j->table.cell_step;
    for (i64 column = first; column < end; column++) {
        if (is_masked_out(j, m, row, column)) continue;
        const item it = load_item(j, m, kind.element, kind.fields, row, column);
        add_to_cell(cells + column * column_words, j, kind.element, kind.fields, it,
                    (u64)(j->rows_left - row));
    }
}

INLINE void add_slice(const tile_job *j, tile_memory m, slice_kind kind, tile_part p) {
    if (j->rows_inner)
        for (u32 column = p.first_column; column < p.end_column; column++)
            add_along_rows(j, m, kind, column, p.first_row, p.end_row);
    else
        for (u32 row = p.first_row; row < p.end_row; row++)
            add_along_columns(j, m, kind, row, p.first_column, p.end_column);
}

#endif

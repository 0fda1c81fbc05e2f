/* The CPU-shaped traversal: one worker adds some rows of a tile to its own copy of the table. */
#ifndef CLR_KERNELS_GROUPED_CPU_SLICE_H
#define CLR_KERNELS_GROUPED_CPU_SLICE_H

#include "kernels/grouped/loads.h"
#include "kernels/grouped/terms.h"
#include "kernels/grouped/tuning.h"
#if ON_DEVICE
#include "kernels/grouped/batches.h"
#endif

/* What a copy of the loop is compiled for. */
typedef struct {
    int element, fields, label_bytes;
} slice_kind;

typedef struct {
    u32 first_row, end_row, first_column, end_column;
} tile_part;

/* Items `first` to `end` along the inner dimension, where that has the rows. */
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
            const u64 group = group_of(j, label_at(m.labels, ahead, kind.label_bytes));
            const size_t start = (size_t)cells + group * (u64)group_words * 8;
            PREFETCH(start + 8, 1);
            PREFETCH(start + (u64)j->table.cell_step * 8 - 8, 1);
        }
        const u64 group = group_of(j, label_at(m.labels, place, kind.label_bytes));
        if (group >= j->groups || is_masked_out(j, m, column, row)) continue;
        const u64 x = load_bits(m.x + place_in(j, TILE_X, column, row), kind.element);
        const u64 y = kind.fields & FIELD_PAIRS
                          ? load_bits(m.y + place_in(j, TILE_Y, column, row), kind.element)
                          : 0;
        add_to_cell(cells + (i64)group * group_words, j, kind.element, kind.fields, x, y,
                    (u64)(j->rows_left - row));
    }
}

/* The same where it has the columns, along which the label stays. */
INLINE void add_along_columns(const tile_job *j, tile_memory m, slice_kind kind, u32 row, u32 first,
                              u32 end) {
    const u64 group = group_of_row(j, m.labels, row);
    if (group >= j->groups) return;
    const i64 column_words = j->column_step * j->table.cell_step;
    GLOBAL u64 *cells = m.table + (i64)group * j->group_step * j->table.cell_step;
    for (i64 column = first; column < end; column++) {
        if (is_masked_out(j, m, row, column)) continue;
        const u64 x = load_bits(m.x + place_in(j, TILE_X, row, column), kind.element);
        const u64 y = kind.fields & FIELD_PAIRS
                          ? load_bits(m.y + place_in(j, TILE_Y, row, column), kind.element)
                          : 0;
        add_to_cell(cells + column * column_words, j, kind.element, kind.fields, x, y,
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

#if ON_DEVICE
/* A work-item is a worker. */
INLINE void add_tile(const tile_job *j, tile_memory m, int fields) {
    const u32 copy = (u32)get_global_id(0), rows = j->rows_inner ? j->inner : j->outer;
    const u32 end = (u32)lesser((i64)(copy + 1) * j->span, rows);
    u32 row = (u32)lesser((i64)copy * j->span, end);
    m.table += copy * j->table.copy_step;
#if VECTOR_LOADS
    for (; j->dense && row + LOAD_WIDTH <= end; row += LOAD_WIDTH) {
        batch b;
        load_batch(&b, j, m, fields, row);
        NO_UNROLL
        for (int k = 0; k < LOAD_WIDTH; k++) {
            const u64 group = group_of(j, (i64)b.labels[k]);
            if (group >= j->groups) continue;
            add_to_cell(m.table + (i64)group * j->table.cell_step, j, ELEMENT, fields, b.x[k],
                        b.y[k], (u64)(j->rows_left - row - k));
        }
    }
#endif
    const slice_kind kind = {ELEMENT, fields, (int)j->label_bytes};
    const tile_part rest = {row, end, 0, j->rows_inner ? j->outer : j->inner};
    add_slice(j, m, kind, rest);
}
#endif

#endif

/* The CPU-shaped traversal on a device, where each work-item is a worker of slice.h. */
#ifndef CLR_KERNELS_GROUPED_CPU_WORK_ITEM_H
#define CLR_KERNELS_GROUPED_CPU_WORK_ITEM_H

#include "kernels/grouped/cpu/slice.h"
#include "kernels/grouped/device_loads.h"

INLINE void add_tile(const tile_job *j, tile_memory m, int fields) {
    const u32 copy = (u32)get_global_id(0), rows = j->rows_inner ? j->inner : j->outer;
    const u32 end = (u32)lesser((i64)(copy + 1) * j->span, rows);
    u32 row = (u32)lesser((i64)copy * j->span, end);
    m.table += copy * j->table.copy_step;
#if VECTOR_LOADS
    for (; j->dense && row + LOAD_WIDTH <= end; row += LOAD_WIDTH) {
        bundle b;
        load_bundle(&b, j, m, fields, row);
        NO_UNROLL
        for (int k = 0; k < LOAD_WIDTH; k++) {
            const u64 group = group_of(j, (i64)b.labels[k]);
            if (group >= j->groups) continue;
            add_to_cell(m.table + (i64)group * j->table.cell_step, j, ELEMENT, fields, b.items[k],
                        (u64)(j->rows_left - row - k));
        }
    }
#endif
    const slice_kind kind = {ELEMENT, fields, (int)j->label_bytes};
    const tile_part rest = {row, end, 0, j->rows_inner ? j->outer : j->inner};
    add_slice(j, m, kind, rest);
}

#endif

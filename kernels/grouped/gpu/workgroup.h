/* The GPU-shaped traversal: each work-group adds `span` elements of a tile to the one table. */
#ifndef CLR_KERNELS_GROUPED_GPU_WORKGROUP_H
#define CLR_KERNELS_GROUPED_GPU_WORKGROUP_H

#include "kernels/grouped/device_loads.h"
#include "kernels/grouped/gpu/near.h"

/* The cell that a work-item has added to last, which a run of one label need not look up again. */
typedef struct {
    cell found;
    u32 index;
} last_cell;

INLINE cell cell_again(last_cell *last, const tile_job *j, tile_memory m, local u32 *words,
                       u32 index) {
    if (index != last->index) last->found = cell_at(j, m, words, last->index = index);
    return last->found;
}

/* Adds up to LOAD_WIDTH elements, GROUP apart. All loads come first, so that they overlap. */
INLINE void add_apart(const tile_job *j, tile_memory m, local u32 *words, last_cell *last,
                      int fields, tile_walk *walk) {
    bundle b;
    u32 rows[LOAD_WIDTH], columns[LOAD_WIDTH];
    UNROLL_ON_GPU
    for (int k = 0; k < LOAD_WIDTH; k++, walk_on(walk, j)) {
        const u32 outer = walk->at < walk->end ? walk->outer : j->outer, inner = walk->inner;
        const i64 place = place_in(j, TILE_LABELS, outer, inner);
        b.labels[k] = load_one(&b, k, j, m, fields, outer, inner)
                          ? (u64)label_at(m.arrays[TILE_LABELS], place, (int)j->label_bytes)
                          : ~(u64)0;
        rows[k] = j->rows_inner ? inner : outer, columns[k] = j->rows_inner ? outer : inner;
    }
    UNROLL_ON_GPU
    for (int k = 0; k < LOAD_WIDTH; k++) {
        const u64 group = group_of(j, (i64)b.labels[k]);
        if (group >= j->groups) continue;
        const u32 index = (u32)group * j->group_step + columns[k] * j->column_step;
        add_to_cell(cell_again(last, j, m, words, index), j, ELEMENT, fields, b.items[k],
                    (u64)(j->rows_left - rows[k]));
    }
}

INLINE void add_tile(const tile_job *j, tile_memory m, int fields, local u32 *words) {
    const u32 id = (u32)get_local_id(0);
    u32 first = (u32)get_group_id(0) * j->span;
    const u32 end = (u32)lesser(first + j->span, j->outer * j->inner);
    last_cell last = {{m.table, words, 0, 0, false}, ~0U};
    clear_near(j, words);
    barrier(CLK_LOCAL_MEM_FENCE);

#if VECTOR_LOADS
    const u32 bundles_end = j->dense ? end - (end - first) % LOAD_WIDTH : first;
    for (u32 at = first + id * LOAD_WIDTH; at < bundles_end; at += GROUP * LOAD_WIDTH) {
        bundle b;
        load_bundle(&b, j, m, fields, at);
        UNROLL_ON_GPU
        for (int k = 0; k < LOAD_WIDTH; k++) {
            const u64 group = group_of(j, (i64)b.labels[k]);
            if (group >= j->groups) continue;
            add_to_cell(cell_again(&last, j, m, words, (u32)group), j, ELEMENT, fields, b.items[k],
                        (u64)(j->rows_left - at - k));
        }
    }
    first = bundles_end;
#endif
    for (tile_walk walk = walk_from(j, first + id, end); walk.at < end;)
        add_apart(j, m, words, &last, fields, &walk);
    barrier(CLK_LOCAL_MEM_FENCE); /* the near words are complete */
    flush_near(j, m, words);
}

#endif

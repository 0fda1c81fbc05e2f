/* Surveys the floats of a tile, which are ELEMENTs. The table is an extent for each operand. */
#include "kernels/grouped/device_loads.h"
#include "kernels/grouped/survey.h"

INLINE extent survey_span(const tile_job *j, GLOBAL const u8 *items, int operand) {
    const u32 id = (u32)get_local_id(0);
    u32 first = (u32)get_group_id(0) * j->span;
    const u32 end = (u32)lesser(first + j->span, j->outer * j->inner);
    const u32 bundles_end = VECTOR_LOADS && j->dense ? end - (end - first) % LOAD_WIDTH : first;
    extent e = {0, 0};
    for (u32 at = first + id * LOAD_WIDTH; at < bundles_end; at += GROUP * LOAD_WIDTH) {
        u64 bits[LOAD_WIDTH];
        load_together(bits, items + place_in(j, operand, 0, at), TYPE_BYTES(ELEMENT));
        UNROLL
        for (int k = 0; k < LOAD_WIDTH; k++) extend(&e, bits[k], ELEMENT);
    }
    for (tile_walk walk = walk_from(j, bundles_end + id, end); walk.at < end;) {
        UNROLL_ON_GPU
        for (int k = 0; k < LOAD_WIDTH; k++, walk_on(&walk, j)) {
            const i64 place = place_in(j, operand, walk.at < end ? walk.outer : 0, walk.inner);
            extend(&e, load_bits(items + place, ELEMENT), ELEMENT);
        }
    }
    return e;
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
grouped_survey(TILE_PARAMETERS, GLOBAL u32 *table, const tile_job j) {
    SHARED u32 found[2 * OPERANDS];
    const tile_memory m = {{TILE_ARGUMENTS}, 0};
    const u32 id = (u32)get_local_id(0);
    for (u32 k = id; k < 2 * OPERANDS; k += GROUP) found[k] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL_ON_GPU
    for (int k = 0; k < OPERANDS; k++) {
        if (!is_surveyed(&j.table.form, k)) continue;
        const extent own = survey_span(&j, m.arrays[k], k);
        atomic_max(&found[2 * k], own.greatest);
        atomic_max(&found[2 * k + 1], own.negated_least);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (u32 k = id; k < 2 * OPERANDS; k += GROUP) atomic_max(table + k, found[k]);
}

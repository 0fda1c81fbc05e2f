/* Adds a tile to a table. The defines are ELEMENT, GROUP, VECTOR_LOADS, SHARES_TABLE, NEAR_WORDS,
 * NARROW_ATOMICS, UNLABELLED, the kernel's NAME, and FIELDS. Unless the program has FIXED_FIELDS,
 * the job may leave some of those out. */
#define STATE STATE_SUM /* for the doubles of lanes.h, which only digits.h includes */
#define LANES 1

#if UNLABELLED
#include "kernels/grouped/gpu/unlabelled.h"
#elif SHARES_TABLE
#include "kernels/grouped/gpu/workgroup.h"
#else
#include "kernels/grouped/cpu/work_item.h"
#endif

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
NAME(TILE_PARAMETERS, GLOBAL u64 *table, const tile_job j) {
    const tile_memory m = {{TILE_ARGUMENTS}, table};
    const int fields =
        FIXED_FIELDS ? FIELDS : j.table.form.fields & FIELDS & (j.round ? FIELDS_OF_KEYS : ~0);
#if SHARES_TABLE
    SHARED u32 words[2 * NEAR_WORDS];
    add_tile(&j, m, fields, words);
#else
    add_tile(&j, m, fields);
#endif
}

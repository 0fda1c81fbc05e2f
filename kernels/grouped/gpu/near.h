/* The cells that a work-group keeps near, in local memory: in several copies if they are few, so
 * that neighbouring work-items seldom wait for each other.
 *
 * Where the table does not fit, a slot belongs to the first cell that asks for it. Neighbouring
 * cells ask for different slots, which suits sorted labels, and a common label asks early. */
#ifndef CLR_KERNELS_GROUPED_GPU_NEAR_H
#define CLR_KERNELS_GROUPED_GPU_NEAR_H

#include "kernels/grouped/loads.h"
#include "kernels/grouped/terms.h"

INLINE bool is_all_near(const tile_job *j) { return j->near_cells == j->table.cells; }

/* The index of a slot's cell plus one, or 0. The SPECIAL_ bits leave this half of a word free. */
INLINE local u32 *owner_of(const tile_job *j, local u32 *words, u32 slot) {
    return words + (NEAR_WORDS + slot * j->near_copies);
}

INLINE cell cell_at(const tile_job *j, tile_memory m, local u32 *words, u32 index) {
    u32 slot = index;
    bool is_near = j->near_cells != 0;
    if (is_near && !is_all_near(j)) {
        slot = (u32)((u64)(index * j->near_inverse) * j->near_cells >> 32);
        const u32 owner = atomic_cmpxchg(owner_of(j, words, slot), 0U, index + 1);
        is_near = owner == 0 || owner == index + 1;
    }
    const u32 copy = (u32)get_local_id(0) & (j->near_copies - 1);
    const cell c = {m.table + index, words + (is_near ? slot * j->near_copies + copy : 0),
                    (u32)j->table.word_step, j->near_cells * j->near_copies, is_near};
    return c;
}

INLINE void clear_near(const tile_job *j, local u32 *words) {
    const u32 count = j->near_words * j->near_cells * j->near_copies;
    for (u32 k = (u32)get_local_id(0); k < count; k += GROUP) words[k] = words[k + NEAR_WORDS] = 0;
}

/* Merges the copies of each near word, and brings it to the table. A word that is still zero may
 * belong to no cell. If all cells are near, limbs are carried on the way: see NEAR_CARRY_ROWS. */
INLINE void flush_near(const tile_job *j, tile_memory m, local u32 *words) {
    const cell_form *form = &j->table.form;
    for (u32 k = (u32)get_local_id(0); k < j->near_words * j->near_cells; k += GROUP) {
        const int word = (int)(k / j->near_cells);
        const bool adds = word >= form->first_added;
        u64 merged = 0;
        for (u32 copy = 0; copy < j->near_copies; copy++) {
            const u32 at = k * j->near_copies + ((copy + k) & (j->near_copies - 1));
            const u64 own = (word ? (u64)words[at + NEAR_WORDS] << 32 : 0) | words[at];
            merged = adds ? merged + own : word == 0 ? merged | own : own > merged ? own : merged;
        }
        if (!merged) continue;
        const u32 slot = k % j->near_cells;
        const cell c = {m.table + (is_all_near(j) ? slot : *owner_of(j, words, slot) - 1), words,
                        (u32)j->table.word_step, 0, false};
        const int upper = merged >> 32 != 0; /* a round raises one half */
        if (is_all_near(j) && form->spare_limbs && word >= form->sums[0].word) {
            cell_add(c, word + 1, (u64)((i64)merged >> LIMB_BITS));
            merged &= (1 << LIMB_BITS) - 1;
        }
        if (adds)
            cell_add(c, word, merged);
        else if (word == 0)
            cell_flag(c, (u32)merged);
        else
            raise_half(c, word, upper, (u32)(merged >> 32 * upper));
    }
}

#endif

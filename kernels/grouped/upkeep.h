/* The upkeep of a table between tiles, and labels for groups that are given by offsets. */
#ifndef CLR_KERNELS_GROUPED_UPKEEP_H
#define CLR_KERNELS_GROUPED_UPKEEP_H

#include "kernels/grouped/job.h"

/* Merges the other copies of a cell into the first. With `clears`, the others are then zeros again.
 */
INLINE void merge_copies(const table_form *t, GLOBAL u64 *words, bool clears) {
    const cell_form *form = &t->form;
    for (u32 copy = 1; copy < t->copies; copy++) {
        GLOBAL u64 *other = words + copy * t->copy_step; /* copies have neighbouring words */
        words[0] |= other[0];
        if (form->position) {
            const bool wins = other[1] > words[1] || (other[1] == words[1] && other[2] > words[2]);
            for (int w = 1; wins && w <= 2; w++) words[w] = other[w];
        } else {
            for (int w = 1; w < form->first_added; w++)
                if (other[w] > words[w]) words[w] = other[w];
        }
        for (int w = form->first_added; w < form->words; w++) words[w] += other[w];
        for (int w = 0; clears && w < form->words; w++) other[w] = 0;
    }
}

/* The low LIMB_BITS of limb + carry. The rest becomes the carry, and nothing overflows. */
INLINE u32 carry_through(u64 limb, i64 *carry) {
    const i64 low = (i64)(limb & 0xffff) + *carry;
    *carry = ((i64)limb >> LIMB_BITS) + (low >> LIMB_BITS);
    return (u32)low & 0xffff;
}

/* For a table with spare limbs. */
INLINE void carry_cell(const table_form *t, GLOBAL u64 *words) {
    for (int of = 0; of < CELL_SUMS; of++) {
        const sum_form sum = t->form.sums[of];
        if (sum.limbs == 0) continue;
        GLOBAL u64 *limb = words + sum.word * t->word_step;
        i64 carry = 0;
        for (int k = 0; k < sum.limbs - 1; k++, limb += t->word_step)
            *limb = carry_through(*limb, &carry);
        *limb += (u64)carry;
    }
}

/* The last of the offsets from `low` to `groups` that is at most `row`, or low - 1. */
INLINE i64 last_offset_within(GLOBAL const i64 *offsets, i64 low, i64 groups, i64 row) {
    i64 high = low < groups && offsets[low + 1] > row ? low + 1 : groups + 1;
    while (low < high) {
        const i64 middle = low + (high - low) / 2;
        if (offsets[middle] <= row)
            low = middle + 1;
        else
            high = middle;
    }
    return low - 1;
}

/* Rows before the first offset get -1, and those from the last on get `groups`. */
INLINE void label_rows(GLOBAL i64 *labels, GLOBAL const i64 *offsets, i64 groups, i64 first_row,
                       i64 count) {
    i64 group = -1;
    for (i64 k = 0; k < count;) {
        group = last_offset_within(offsets, group + 1, groups, first_row + k);
        const i64 end = group < groups ? lesser(offsets[group + 1] - first_row, count) : count;
        do labels[k] = group;
        while (++k < end);
    }
}

/* `memory` is the table, or for UPKEEP_LABEL where the labels go. */
INLINE void do_upkeep(const upkeep_job *j, GLOBAL u64 *memory, GLOBAL const u8 *offsets,
                      i64 share) {
    const i64 first = share * j->span, end = lesser(first + j->span, j->items);
    if (j->upkeep == UPKEEP_CLEAR) {
        /* A GPU's span is one word, so it never enters the loop. */
        if (first < end) memory[first] = 0;
        for (i64 k = first + 1; k < end; k++) memory[k] = 0;
    } else if (j->upkeep == UPKEEP_CARRY) {
        for (i64 k = first; k < end; k++) {
            merge_copies(&j->table, memory + k * j->table.cell_step, true);
            carry_cell(&j->table, memory + k * j->table.cell_step);
        }
    } else if (first < end) {
        label_rows((GLOBAL i64 *)memory + (j->labels_offset_bytes / 8 + first),
                   (GLOBAL const i64 *)(offsets + j->offsets_offset_bytes), j->groups,
                   j->first_row + first, end - first);
    }
}

#endif

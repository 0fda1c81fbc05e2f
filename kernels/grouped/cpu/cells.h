/* Finishes cells in the fast tier, since that is many times quicker than big numbers. */
#ifndef CLR_KERNELS_GROUPED_CPU_CELLS_H
#define CLR_KERNELS_GROUPED_CPU_CELLS_H

#include "kernels/grouped/cpu/deliver.h"
#include "kernels/grouped/tuning.h"
#include "kernels/grouped/upkeep.h"

/* A slab is as many limbs as a double holds. */
enum { SLAB_LIMBS = 3, SLAB_BITS = SLAB_LIMBS * LIMB_BITS };

INLINE longs load_words(const u64 *first, i64 cell_step, int lanes) {
    return LOAD_ANY(i64, (const u8 *)first, cell_step * 8, lanes);
}

/* Carries as carry_through() does. From the top down, a negative sum's slabs cancel exactly. */
INLINE ball read_limbs(const table_form *t, const u64 *cells, int lanes, sum_form sum) {
    longs slabs[FAST_CELL_LIMBS / SLAB_LIMBS + 1], carry = SPLAT(i64, 0);
    int count = 0;
    for (int k = 0; k < sum.limbs; k += SLAB_LIMBS, count++) {
        slabs[count] = SPLAT(i64, 0);
        UNROLL
        for (int part = 0; part < SLAB_LIMBS; part++) {
            longs limb = SPLAT(i64, 0);
            if (k + part < sum.limbs)
                limb =
                    load_words(cells + (sum.word + k + part) * t->word_step, t->cell_step, lanes);
            const longs low = (limb & 0xffff) + carry;
            carry = (limb >> LIMB_BITS) + (low >> LIMB_BITS);
            slabs[count] |= (low & 0xffff) << part * LIMB_BITS;
        }
    }
    const int unit = LIMB_BITS * sum.first;
    ball b = ball_of(real_of(carry) * POWER_OF_TWO(unit + count * SLAB_BITS));
    while (count--) ball_add(&b, real_of(slabs[count]) * POWER_OF_TWO(unit + count * SLAB_BITS));
    return b;
}

INLINE void read_cells(ball_view *v, const table_form *t, const u64 *cells, int lanes) {
    const cell_form *form = &t->form;
    const longs flags = load_words(cells, t->cell_step, lanes);
    clear_view(v);
    if (form->count)
        v->count = real_of(load_words(cells + form->count * t->word_step, t->cell_step, lanes));
    NO_UNROLL
    for (int of = 0; of < CELL_SUMS; of++) {
        if (form->fields & FIELD_SUM(of)) v->sums[of] = read_limbs(t, cells, lanes, form->sums[of]);
        if (!ANY(flags)) continue;
        const longs own = flags >> SPECIALS_SHIFT(of);
        v->specials[of] = nan_where((own & SPECIAL_NAN) != 0) +
                          kept(UNBOUNDED, (own & SPECIAL_POSITIVE_INFINITY) != 0) -
                          kept(UNBOUNDED, (own & SPECIAL_NEGATIVE_INFINITY) != 0);
    }
}

static i64 finish_in_lanes(const finish_job *j, u64 *table, u32 first, u32 end) {
    const table_form *t = &j->table;
    const u32 run = j->gap ? j->run : end;
    i64 redone = 0;
    for (u32 index = first, lanes = 0; index < end; index += lanes) {
        lanes = (u32)lesser(LANES, lesser(end - index, run - index % run));
        u64 *cells = table + index * t->cell_step;
        for (u32 lane = 0; t->copies > 1 && lane < lanes; lane++)
            merge_copies(t, cells + lane * t->cell_step, false);
        moments s;
        if (lanes == LANES)
            read_cells(&s.view, t, cells, LANES);
        else
            read_cells(&s.view, t, cells, (int)lanes);
        const i64 place = index + index / run * j->gap;
        for (unsigned due = deliver_moments(&s, j, place, 1, (int)lanes); due; due &= due - 1) {
            const int lane = __builtin_ctz(due);
            clr_finish_cell(j, cells + lane * t->cell_step, place + lane);
            redone++;
        }
    }
    return redone;
}

#endif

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

INLINE void read_specials(ball_view *v, longs flags) {
    NO_UNROLL
    for (int of = 0; of < CELL_SUMS; of++) {
        const longs own = flags >> SPECIALS_SHIFT(of);
        v->specials[of] = nan_where((own & SPECIAL_NAN) != 0) +
                          kept(UNBOUNDED, (own & SPECIAL_POSITIVE_INFINITY) != 0) -
                          kept(UNBOUNDED, (own & SPECIAL_NEGATIVE_INFINITY) != 0);
    }
}

/* Each step goes through all vectors, so that the processor works on several at once. */
INLINE void read_cells(moments *s, int vectors, const table_form *t, const u64 *cells, int lanes) {
    const cell_form *form = &t->form;
    const i64 step = LANES * t->cell_step;
    for (int k = 0; k < vectors; k++) {
        ball_view *v = &s[k].view;
        const longs flags = load_words(cells + k * step, t->cell_step, lanes);
        clear_view(v);
        v->specials[OF_XX] = v->specials[OF_YY] = REALS(0);
        if (ANY(flags)) read_specials(v, flags);
        if (form->count)
            v->count = real_of(
                load_words(cells + k * step + form->count * t->word_step, t->cell_step, lanes));
    }
    NO_UNROLL
    for (int of = 0; of < CELL_SUMS; of++)
        for (int k = 0; form->fields & FIELD_SUM(of) && k < vectors; k++)
            s[k].view.sums[of] = read_limbs(t, cells + k * step, lanes, form->sums[of]);
}

static i64 finish_in_lanes(const finish_job *j, u64 *table, u32 first, u32 end) {
    enum { MOST_VECTORS = 8 };
    const table_form *t = &j->table;
    const u32 run = j->gap ? j->run : end;
    i64 redone = 0;
    for (u32 index = first, count = 0; index < end; index += count) {
        const i64 left = lesser(end - index, run - index % run);
        const int lanes = (int)lesser(LANES, left),
                  vectors = (int)lesser(MOST_VECTORS, left / lanes);
        count = (u32)(vectors * lanes);
        u64 *cells = table + index * t->cell_step;
        for (u32 k = 0; t->copies > 1 && k < count; k++)
            merge_copies(t, cells + k * t->cell_step, false);
        moments s[MOST_VECTORS];
        if (lanes == LANES)
            read_cells(s, vectors, t, cells, LANES);
        else
            read_cells(s, 1, t, cells, lanes);
        const i64 place = index + index / run * j->gap;
        for (int k = 0; k < vectors; k++) {
            unsigned due = deliver_moments(&s[k], j, place + (i64)k * LANES, 1, lanes);
            for (; due; due &= due - 1, redone++) {
                const int cell = k * LANES + __builtin_ctz(due);
                clr_finish_cell(j, cells + cell * t->cell_step, place + cell);
            }
        }
    }
    return redone;
}

#endif

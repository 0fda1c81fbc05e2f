/* Finishes cells in the fast tier, since that is many times quicker than big numbers. */
#ifndef CLR_KERNELS_GROUPED_CPU_CELLS_H
#define CLR_KERNELS_GROUPED_CPU_CELLS_H

#include "kernels/grouped/cpu/deliver.h"
#include "kernels/grouped/tuning.h"
#include "kernels/grouped/upkeep.h"

/* A digit is as many limbs as a double holds. */
enum { DIGIT_LIMBS = 3, DIGIT_BITS = DIGIT_LIMBS * LIMB_BITS };

INLINE longs load_words(const u64 *first, i64 cell_step, int lanes) {
    return LOAD_APART(i64, (const u8 *)first, cell_step * 8, lanes);
}

/* Carries as carry_through() does. From the top down, a negative sum's digits cancel exactly. */
INLINE ball read_limbs(const u64 *cells, i64 cell_step, int lanes, sum_form sum) {
    longs digits[FAST_CELL_LIMBS / DIGIT_LIMBS + 1], carry = SPLAT(i64, 0);
    int count = 0;
    for (int k = 0; k < sum.limbs; k += DIGIT_LIMBS, count++) {
        digits[count] = SPLAT(i64, 0);
        UNROLL
        for (int part = 0; part < DIGIT_LIMBS; part++) {
            longs limb = SPLAT(i64, 0);
            if (k + part < sum.limbs)
                limb = load_words(cells + sum.word + k + part, cell_step, lanes);
            const longs low = (limb & 0xffff) + carry;
            carry = (limb >> LIMB_BITS) + (low >> LIMB_BITS);
            digits[count] |= (low & 0xffff) << part * LIMB_BITS;
        }
    }
    const int unit = LIMB_BITS * sum.first;
    ball b = ball_of(real_of(carry) * POWER_OF_TWO(unit + count * DIGIT_BITS));
    while (count--) ball_add(&b, real_of(digits[count]) * POWER_OF_TWO(unit + count * DIGIT_BITS));
    return b;
}

INLINE void read_cells(ball_view *v, const cell_form *form, const u64 *cells, i64 step, int lanes) {
    const longs flags = load_words(cells, step, lanes);
    v->count = form->count ? real_of(load_words(cells + form->count, step, lanes)) : REALS(0);
    v->centres[0] = v->centres[1] = REALS(0);
    v->scales[0] = v->scales[1] = SPLAT(i64, 0);
    NO_UNROLL
    for (int of = 0; of < CELL_SUMS; of++) {
        v->specials[of] = REALS(0);
        if (form->sums[of].limbs) v->sums[of] = read_limbs(cells, step, lanes, form->sums[of]);
        if (!ANY(flags)) continue;
        const bool squares = of == OF_XX || of == OF_YY; /* which go by the flags of x and y */
        const longs own = flags >> SPECIALS_SHIFT(squares ? of - OF_XX : of);
        const reals falling = kept(UNBOUNDED, (own & SPECIAL_NEGATIVE_INFINITY) != 0);
        v->specials[of] = nan_where((own & SPECIAL_NAN) != 0) + (squares ? falling : -falling) +
                          kept(UNBOUNDED, (own & SPECIAL_POSITIVE_INFINITY) != 0);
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
            read_cells(&s.view, &t->form, cells, t->cell_step, LANES);
        else
            read_cells(&s.view, &t->form, cells, t->cell_step, (int)lanes);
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

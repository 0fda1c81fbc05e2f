/* The short cut of runs.h for extremes: each lane finds its winner, and only those reach the cell.
 */
#ifndef CLR_KERNELS_GROUPED_CPU_RUN_KEYS_H
#define CLR_KERNELS_GROUPED_CPU_RUN_KEYS_H

#include "kernels/grouped/cpu/run_loads.h"

typedef struct {
    longs keys, places; /* a place is -1 until some element counts */
    longs counts;
} winners;

/* Signed keys in the order of key_of(). Where positions are wanted, the two zeros are equal. */
INLINE longs keys_of(reals x, int type, bool is_float, bool reversed, bool finds_position) {
    const i64 flips = reversed ? -1 : 0;
    if (!is_float) {
        const ulongs bits = AS(u64, x) - key_shift(type, reversed);
        return AS(i64, bits) ^ (flips ^ (type == TYPE_U64 ? INT64_MIN : 0));
    }
    const longs bits = AS(i64, x + (finds_position ? 0.0 : -0.0));
    return PICK(i64, x == x, ORDER_KEYS(i64, bits, TYPE_F64) ^ flips, SPLAT(i64, INT64_MAX));
}

/* The last vector overlaps the one before it, which changes no winner but must not count twice. */
INLINE winners find_winners(const run *r, const tile_job *j, int element, bool reversed) {
    const int type = type_of(&j->table.form, element, OPERAND_X);
    const bool finds_position = j->table.form.position;
    const i64 step = r->steps[OPERAND_X], mask_step = r->steps[TILE_MASK];
    winners w = {SPLAT(i64, INT64_MIN), SPLAT(i64, -1), SPLAT(i64, 0)};
    for (i64 next = 0; next < r->items; next += LANES) {
        const i64 k = lesser(next, r->items - LANES);
        const longs places = LANE_NUMBERS(i64) + k;
        const reals x = load_reals(r->at[OPERAND_X] + k * step, step, LANES, element);
        PREFETCH((size_t)r->at[OPERAND_X] + (size_t)((k + r->items) * step), 2);
        longs keeps = places >= next;
        if (j->masked) keeps &= load_keeps(j, r->at[TILE_MASK] + k * mask_step, mask_step, LANES);
        if (j->skip_nan) keeps &= is_present(x, type);
        const longs keys = keys_of(x, type, element != ANY_LONG, reversed, finds_position);
        const longs wins = keeps & ((keys > w.keys) | (w.places < 0));
        w.keys = PICK(i64, wins, keys, w.keys);
        w.places = PICK(i64, wins, places, w.places);
        w.counts -= keeps;
    }
    return w;
}

/* For a cell that has nothing but extremes, their position and a count. */
OUTLINE void add_keys_of_run(const tile_job *j, tile_memory m, u64 *c, u32 column, u32 row,
                             int items) {
    const cell_form *form = &j->table.form;
    run r;
    winners w = {0};
    (void)locate_run(&r, j, m, column, row, items);
    for (int field = FIELD_GREATEST; field <= FIELD_LEAST; field *= 2) {
        if (!(form->fields & field)) continue;
        const bool reversed = field == FIELD_LEAST;
        w = form->element == TYPE_F32   ? find_winners(&r, j, TYPE_F32, reversed)
            : form->element == TYPE_F64 ? find_winners(&r, j, TYPE_F64, reversed)
                                        : find_winners(&r, j, ANY_LONG, reversed);
        for (int lane = 0; lane < LANES; lane++) {
            const i64 place = w.places[lane];
            if (place < 0) continue;
            const item it = {
                {load_bits(r.at[OPERAND_X] + place * r.steps[OPERAND_X], form->element)}};
            add_to_cell(c, j, form->element, form->fields & FIELDS_OF_KEYS, it,
                        (u64)(j->rows_left - row - place));
        }
    }
    cell_add(c, form->count, total_of(AS(u64, w.counts)));
}

#endif

/* The sums of one cell, anchored in a work-item's registers. The tops rise as the elements demand,
 * and elements that stay out of reach go to the cell singly. */
#ifndef CLR_KERNELS_GROUPED_GPU_ANCHORED_CELL_H
#define CLR_KERNELS_GROUPED_GPU_ANCHORED_CELL_H

#include "kernels/grouped/anchors.h"
#include "kernels/grouped/device_loads.h"

typedef struct {
    anchored_sum sums[CELL_SUMS];
    u32 terms, count; /* the terms include zeros that stand for no element */
    int x_top, y_top;
} anchored_cell;

INLINE void reset_anchors(anchored_cell *a, int x_top, int y_top) {
    const anchored_sum zero = {0, 0, 0, 0};
    UNROLL
    for (int of = 0; of < CELL_SUMS; of++) a->sums[of] = zero;
    a->terms = a->count = 0;
    a->x_top = x_top;
    a->y_top = y_top;
}

OUTLINE void deposit(cell c, const cell_form *form, int of, anchored_sum s, u32 terms, int top) {
    NO_UNROLL
    for (int k = 0; k < anchors_of(ELEMENT, of); k++)
        deposit_part(c, form, of,
                     part_of_anchor(word_of_anchor(s, k), terms, top_of_anchor(top, k)));
}

INLINE void deposit_all(const anchored_cell *a, cell c, const cell_form *form, int fields) {
    if (a->terms == 0) return;
    if (fields & FIELD_COUNT) cell_add(c, form->count, a->count);
    UNROLL
    for (int of = 0; of < CELL_SUMS; of++)
        if (fields & FIELD_SUM(of))
            deposit(c, form, of, a->sums[of], a->terms, top_of_sum(of, a->x_top, a->y_top));
}

/* The least top that reaches an element, or one above ANCHOR_LIMIT if it cannot be anchored. */
INLINE int top_of(u64 bits) {
    const int field = (int)((bits & (SIGN_BIT(ELEMENT) - 1)) >> FRACTION_BITS(ELEMENT));
    const int top = field + LEAST_EXPONENT(ELEMENT) + FRACTION_BITS(ELEMENT);
    const bool usable = field != 0 && top >= -ANCHOR_LIMIT && !is_special_bits(bits, ELEMENT);
    return usable ? top : ANCHOR_LIMIT + 1;
}

INLINE bool is_in_reach(u64 bits, int top) {
    return is_zero_bits(bits, ELEMENT) || (u32)(top - top_of(bits)) <= ANCHOR_REACH;
}

/* is_in_reach() for a whole bundle, from the leading 32 bits of its least and greatest sizes. */
INLINE bool are_in_reach(const u64 *bundle_bits, int top) {
    u32 greatest = 0, below_least = ~0U;
    UNROLL
    for (int k = 0; k < LOAD_WIDTH; k++) {
        const u64 bits = bundle_bits[k];
        const u32 size =
            ELEMENT == TYPE_F32 ? (u32)bits << 1 : (u32)(bits >> 32) << 1 | min((u32)bits, 1U);
        greatest = max(greatest, size);
        below_least = min(below_least, size - 1);
    }
    const int shift = FRACTION_BITS(ELEMENT) % 32 + 1,
              bias = -LEAST_EXPONENT(ELEMENT) - FRACTION_BITS(ELEMENT);
    const int last_field = (int)(INFINITY_BITS(ELEMENT) >> FRACTION_BITS(ELEMENT)) - 1;
    const int highest = min(top + bias, last_field);
    const int lowest = max(top + bias - ANCHOR_REACH, max(bias - ANCHOR_LIMIT, 1));
    return (greatest == 0) |
           (((int)(greatest >> shift) <= highest) & ((int)((below_least + 1) >> shift) >= lowest));
}

INLINE int raised_top(u64 bits, int top) {
    const int own = top_of(bits);
    const bool raises = own > top && own + TOP_ROOM <= ANCHOR_LIMIT;
    return raises ? own + TOP_ROOM : top;
}

INLINE double widened(u64 bits) {
    return ELEMENT == TYPE_F32 ? (double)as_float((u32)bits) : as_double(bits);
}

/* Raises the tops for a bundle. Each element that is still out of reach goes to the cell, and
 * leaves a zero. Rotating the bundle keeps it in registers with one copy of the long code. */
INLINE void bring_in_reach(anchored_cell *a, cell c, const tile_job *j, int fields, bundle *b,
                           u32 *counted) {
    int x_top = a->x_top, y_top = a->y_top;
    UNROLL
    for (int k = 0; k < LOAD_WIDTH; k++)
        x_top = raised_top(b->x[k], x_top), y_top = raised_top(b->y[k], y_top);
    if (x_top != a->x_top || y_top != a->y_top) {
        deposit_all(a, c, &j->table.form, fields);
        reset_anchors(a, x_top, y_top);
    }
    NO_UNROLL
    for (int turn = 0; turn < LOAD_WIDTH; turn++) {
        u64 x = b->x[0], y = b->y[0];
        if (!is_in_reach(x, x_top) || !is_in_reach(y, y_top)) {
            add_to_cell(c, j, ELEMENT, fields, x, y, 0);
            *counted &= ~(1U << turn);
            x = y = 0;
        }
        UNROLL
        for (int k = 1; k < LOAD_WIDTH; k++) b->x[k - 1] = b->x[k], b->y[k - 1] = b->y[k];
        b->x[LOAD_WIDTH - 1] = x, b->y[LOAD_WIDTH - 1] = y;
    }
}

/* `counted` has a bit for each element that counts. The others are zeros. */
INLINE void add_bundle(anchored_cell *a, cell c, const tile_job *j, int fields, bundle b,
                       u32 counted) {
    if (j->skip_nan) {
        UNROLL
        for (int k = 0; k < LOAD_WIDTH; k++)
            if (is_nan_bits(b.x[k], ELEMENT) || is_nan_bits(b.y[k], ELEMENT))
                b.x[k] = b.y[k] = 0, counted &= ~(1U << k);
    }
    if (!(are_in_reach(b.x, a->x_top) & are_in_reach(b.y, a->y_top)))
        bring_in_reach(a, c, j, fields, &b, &counted);
    a->count += popcount(counted);
    a->terms += LOAD_WIDTH;
    UNROLL_ON_GPU
    for (int k = 0; k < LOAD_WIDTH; k++)
        anchor_pair(a->sums, ELEMENT, fields, widened(b.x[k]), widened(b.y[k]), a->x_top, a->y_top);
}

#endif

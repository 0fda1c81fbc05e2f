/* The sums of one cell, held as digits in a work-item's registers. The tops rise as the elements
 * demand, and elements that stay out of reach go to the cell singly. */
#ifndef CLR_KERNELS_GROUPED_GPU_HELD_CELL_H
#define CLR_KERNELS_GROUPED_GPU_HELD_CELL_H

#include "kernels/grouped/device_loads.h"
#include "kernels/grouped/digits.h"

#define REAL FLOAT_OF(ELEMENT)

typedef struct {
    digits sums[CELL_SUMS];
    u32 count;
    int tops[OPERANDS];
} held_cell;

INLINE int type_in(const tile_job *j, int operand) {
    return type_of(&j->table.form, ELEMENT, operand);
}

INLINE void clear_sums(held_cell *h, int fields) {
    EACH_SUM(of, fields) clear_digits(&h->sums[of], MOST_COLUMNS);
    h->count = 0;
}

INLINE void begin_cell(held_cell *h, const tile_job *j, int fields) {
    clear_sums(h, fields);
    EACH_OPERAND(k, fields)
    h->tops[k] = TYPE_IS_FLOAT(type_in(j, k)) ? -TOP_LIMIT : TOP_OF_INTEGERS;
}

/* Moving the columns down keeps them in registers, with one copy of the long code. */
OUTLINE void deposit(cell c, const cell_form *form, int of, digits sum, int columns, int unit) {
    NO_UNROLL
    for (int turn = 0; turn < columns; turn++) {
        const sum_part part = {(i64)sum.at[0], unit + turn * DIGIT_BITS};
        deposit_part(c, form, of, part);
        UNROLL
        for (int k = 1; k < MOST_COLUMNS; k++)
            if (k < columns) sum.at[k - 1] = sum.at[k];
    }
}

INLINE void deposit_all(const held_cell *h, cell c, const cell_form *form, int fields) {
    if (h->count == 0) return;
    if (fields & FIELD_COUNT) cell_add(c, form->count, h->count);
    EACH_SUM(of, fields)
    deposit(c, form, of, h->sums[of], columns_of(ELEMENT, degree_of(of, is_weighted(fields))),
            unit_of_sum(ELEMENT, fields, of, h->tops));
}

/* The least top that reaches a float, or one above TOP_LIMIT if none does. */
INLINE int top_of(u64 bits) {
    const int field = (int)((bits & (SIGN_BIT(REAL) - 1)) >> FRACTION_BITS(REAL));
    const int top = field + LEAST_EXPONENT(REAL) + FRACTION_BITS(REAL);
    const bool usable = field != 0 && top >= -TOP_LIMIT && !is_special(bits, REAL, REAL);
    return usable ? top : TOP_LIMIT + 1;
}

INLINE bool is_in_reach(u64 bits, int type, int top) {
    if (!TYPE_IS_FLOAT(type)) return !is_nat(bits, type);
    return is_zero_bits(bits, REAL) || (u32)(top - top_of(bits)) <= DIGIT_REACH;
}

/* is_in_reach() for one operand of a whole bundle. For floats, it goes by the leading 32 bits of
 * the least and the greatest size. */
INLINE bool are_in_reach(const bundle *b, int operand, int type, int top) {
    u32 greatest = 0, below_least = ~0U;
    bool has_nat = false;
    UNROLL
    for (int k = 0; k < LOAD_WIDTH; k++) {
        const u64 bits = b->items[k].bits[operand];
        const u32 size =
            ELEMENT == TYPE_F32 ? (u32)bits << 1 : (u32)(bits >> 32) << 1 | min((u32)bits, 1U);
        greatest = max(greatest, size);
        below_least = min(below_least, size - 1);
        has_nat |= is_nat(bits, type);
    }
    if (!TYPE_IS_FLOAT(type)) return !has_nat;
    const int shift = FRACTION_BITS(REAL) % 32 + 1,
              bias = -LEAST_EXPONENT(REAL) - FRACTION_BITS(REAL);
    const int last_field = (int)(INFINITY_BITS(REAL) >> FRACTION_BITS(REAL)) - 1;
    const int highest = min(top + bias, last_field);
    const int lowest = max(top + bias - DIGIT_REACH, max(bias - TOP_LIMIT, 1));
    return (greatest == 0) |
           (((int)(greatest >> shift) <= highest) & ((int)((below_least + 1) >> shift) >= lowest));
}

INLINE int raised_top(const bundle *b, int operand, int type, int top) {
    UNROLL
    for (int k = 0; k < LOAD_WIDTH; k++) {
        const int own = top_of(b->items[k].bits[operand]);
        if (TYPE_IS_FLOAT(type) && own > top && own + TOP_ROOM <= TOP_LIMIT) top = own + TOP_ROOM;
    }
    return top;
}

/* Raises the tops for a bundle. Each item that is still out of reach goes to the cell, and leaves
 * zeros. Rotating the bundle keeps it in registers with one copy of the long code. */
INLINE void bring_in_reach(held_cell *h, cell c, const tile_job *j, int fields, bundle *b,
                           u32 *counted) {
    int tops[OPERANDS];
    bool rises = false;
    EACH_OPERAND(k, fields) {
        tops[k] = raised_top(b, k, type_in(j, k), h->tops[k]);
        rises |= tops[k] != h->tops[k];
    }
    if (rises) {
        deposit_all(h, c, &j->table.form, fields);
        clear_sums(h, fields);
        EACH_OPERAND(k, fields) h->tops[k] = tops[k];
    }
    NO_UNROLL
    for (int turn = 0; turn < LOAD_WIDTH; turn++) {
        item first = b->items[0];
        bool fits = true;
        EACH_OPERAND(k, fields) fits &= is_in_reach(first.bits[k], type_in(j, k), tops[k]);
        if (!fits) {
            add_to_cell(c, j, ELEMENT, fields, first, 0);
            *counted &= ~(1U << turn);
            EACH_OPERAND(k, fields) first.bits[k] = 0;
        }
        UNROLL
        for (int k = 1; k < LOAD_WIDTH; k++) b->items[k - 1] = b->items[k];
        b->items[LOAD_WIDTH - 1] = first;
    }
}

INLINE void drop_missing(const tile_job *j, int fields, bundle *b, u32 *counted) {
    UNROLL
    for (int row = 0; row < LOAD_WIDTH; row++) {
        bool drops = false;
        EACH_OPERAND(k, fields) drops |= is_missing(b->items[row].bits[k], ELEMENT, type_in(j, k));
        if (!drops) continue;
        EACH_OPERAND(k, fields) b->items[row].bits[k] = 0;
        *counted &= ~(1U << row);
    }
}

/* `counted` has a bit for each item that counts. The others are zeros. */
INLINE void add_bundle(held_cell *h, cell c, const tile_job *j, int fields, bundle b, u32 counted) {
    if (j->skip_nan) drop_missing(j, fields, &b, &counted);
    bool fits = true;
    EACH_OPERAND(k, fields) fits &= are_in_reach(&b, k, type_in(j, k), h->tops[k]);
    if (!fits) bring_in_reach(h, c, j, fields, &b, &counted);
    h->count += popcount(counted);
    UNROLL_ON_GPU
    for (int row = 0; row < LOAD_WIDTH; row++) {
        digits operands[OPERANDS];
        EACH_OPERAND(k, fields) {
            const u64 bits = b.items[row].bits[k];
            const double x = ELEMENT == TYPE_F32 ? (double)as_float((u32)bits) : as_double(bits);
            cut_operand(&operands[k], x, ELEMENT, type_in(j, k), h->tops[k]);
        }
        add_digits(h->sums, operands, ELEMENT, fields);
    }
}

#endif

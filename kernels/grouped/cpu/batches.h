/* Sums, means and variances in two steps: vector code works out what each element adds to which
 * word, as terms.h does, and a short loop then adds it. */
#ifndef CLR_KERNELS_GROUPED_CPU_BATCHES_H
#define CLR_KERNELS_GROUPED_CPU_BATCHES_H

#include "kernels/grouped/cpu/loads.h"
#include "kernels/grouped/terms.h"
#include "kernels/grouped/tuning.h"

/* An element that does not count adds zeros to the first cell. */
typedef struct {
    u64 cells[BATCH_ITEMS + CELLS_AHEAD], counts[BATCH_ITEMS];
    u64 limbs[BATCH_ITEMS + CELLS_AHEAD], pieces[2][BATCH_ITEMS];
    u64 elements[BATCH_ITEMS]; /* a copy, if they are not neighbours */
    u64 square_limbs[BATCH_ITEMS + CELLS_AHEAD], square_pieces[4][BATCH_ITEMS];
} __attribute__((aligned(64))) additions;

#define LOW_HALF 0xffffffff

/* Each label is read once, as label_at() explains. */
OUTLINE void find_cells(additions *a, const tile_job *j, const u8 *labels, u64 column, int items) {
    const u64 groups = j->groups, first_group = (u64)j->first_group;
    const u64 column_words = j->column_step * (u64)j->table.cell_step;
    const u32 group_words = j->group_step * (u32)j->table.cell_step;
    const int bytes = j->rows_inner ? (int)j->label_bytes : 0;
    const u64 step = bytes ? 0 : column_words;
    longs label = SPLAT(i64, label_at(labels, 0, (int)j->label_bytes));
    ulongs start = column * column_words + LANE_NUMBERS(u64) * step;
    for (int k = 0; k < items; k += LANES, start += LANES * step, labels += (i64)LANES * bytes) {
        if (bytes == 8) label = *(const volatile unaligned_i64 *)labels;
        if (bytes == 4)
            label = CONVERT(i64, (VECTOR(i32)) * (const volatile unaligned_i32 *)labels);
        const ulongs group = AS(u64, label) - first_group, counts = AS(u64, group < groups);
        STORE(u64, counts, a->counts + k);
        STORE(u64, (start + product_of_halves(group, SPLAT(u64, group_words))) & counts,
              a->cells + k);
    }
}

/* Cuts magnitude^2 * 2^shift into pieces that are 32 bits apart. */
INLINE void cut_square(additions *a, int k, ulongs magnitude, ulongs shift, int element) {
    const ulongs lowest = product_of_halves(magnitude, magnitude);
    ulongs pieces[4] = {lowest << shift & LOW_HALF, lowest >> (32 - shift)};
    if (element == TYPE_F64) {
        const ulongs upper = magnitude >> 32;
        const ulongs middle = (lowest >> 32) + (product_of_halves(magnitude, upper) << 1);
        const ulongs second =
            ((middle & LOW_HALF) << shift) + ((lowest & LOW_HALF) >> (32 - shift));
        const ulongs third =
            (((middle >> 32) + product_of_halves(upper, upper)) << shift) + (second >> 32);
        pieces[1] = second & LOW_HALF;
        pieces[2] = third & LOW_HALF;
        pieces[3] = third >> 32;
    }
    const int count = TERM_PIECES(element, 2);
    UNROLL
    for (int piece = 0; piece < count; piece++)
        STORE(u64, pieces[piece], a->square_pieces[piece] + k);
}

/* Returns whether some element that counts is not finite. Such an element adds zeros to the sums.
 */
INLINE bool find_terms(additions *a, const tile_job *j, const u8 *x, int items, int element,
                       bool squares) {
    const cell_form *form = &j->table.form;
    const i64 skips_nan = j->skip_nan ? -1 : 0, span = form->exponent_span[0];
    const i64 least = form->least_exponent[0], least_steps = least - LEAST_EXPONENT(element);
    const sum_form sum = form->sums[OF_X], square = form->sums[OF_XX];
    const u64 first = (u64)(least + (i64)LIMB_BITS * (sum.word - sum.first));
    const u64 square_first = (u64)(2 * least + (i64)LIMB_BITS * (square.word - square.first));
    longs specials = SPLAT(i64, 0);
    for (int k = 0; k < items; k += LANES, x += (i64)LANES * TYPE_BYTES(element)) {
        PREFETCH(x + BATCH_ITEMS * 8, 2);
        const longs bits = element == TYPE_F64 ? AS(i64, LOAD(i64, x)) : CONVERT(i64, LOAD(i32, x));
        const longs whole = bits & (i64)(SIGN_BIT(element) - 1);
        const longs counts =
            LOAD(i64, a->counts + k) & ~((whole > (i64)INFINITY_BITS(element)) & skips_nan);
        const longs is_finite = whole < (i64)INFINITY_BITS(element);
        const ulongs size = AS(u64, whole & counts & is_finite), sign = AS(u64, bits < 0);
        specials |= counts & ~is_finite;
        const longs field = AS(i64, size >> FRACTION_BITS(element)), steps = field + (field > 0);
        const longs beyond = (steps - least_steps) & 0xffff;
        const ulongs above = AS(u64, beyond & ~(beyond > span)), cells = LOAD(u64, a->cells + k);
        const ulongs magnitude = size - (AS(u64, steps) << FRACTION_BITS(element));
        const ulongs place = first + above, shift = place & 15, low = magnitude << shift;
        STORE(i64, counts, a->counts + k);
        STORE(u64, cells + (place >> 4), a->limbs + k);
        STORE(u64, ((element == TYPE_F64 ? low & LOW_HALF : low) ^ sign) - sign, a->pieces[0] + k);
        if (element == TYPE_F64)
            STORE(u64, (magnitude >> (32 - shift) ^ sign) - sign, a->pieces[1] + k);
        if (!squares) continue;
        const ulongs square_place = square_first + above + above;
        STORE(u64, cells + (square_place >> 4), a->square_limbs + k);
        cut_square(a, k, magnitude, square_place & 15, element);
    }
    return ANY(specials);
}

/* Another thread may have changed `x` since find_terms(). That spoils only the element's own cell.
 */
INLINE void flag_specials(const additions *a, const u8 *x, u64 *table, int items, int element) {
    for (i64 k = 0; k < items; k++) {
        const u64 bits = load_bits(x + k * TYPE_BYTES(element), element);
        if (is_special(bits, element, element) && a->counts[k])
            cell_flag(table + a->cells[k], (u32)decode(bits, element).special);
    }
}

/* `count` is the cell's word for the count, or 0 if it has none. */
INLINE void add_terms(const additions *a, u64 *table, int items, int element, bool squares,
                      int count, bool fetches) {
    const int pieces = TERM_PIECES(element, 1);
    for (int k = fetches ? -CELLS_AHEAD : 0; k < items; k++) {
        if (fetches) {
            const int ahead = k + CELLS_AHEAD;
            PREFETCH(table + a->limbs[ahead], 1);
            if (element == TYPE_F64) PREFETCH(table + a->limbs[ahead] + 2, 1);
            if (count) PREFETCH(table + a->cells[ahead] + count, 1);
            if (squares) PREFETCH(table + a->square_limbs[ahead], 1);
            if (squares) PREFETCH(table + a->square_limbs[ahead] + 6, 1);
            if (k < 0) continue;
        }
        if (count) table[a->cells[k] + count] -= a->counts[k];
        u64 *limb = table + a->limbs[k];
        UNROLL
        for (int piece = 0; piece < pieces; piece++) limb[2 * piece] += a->pieces[piece][k];
        if (!squares) continue;
        limb = table + a->square_limbs[k];
        UNROLL
        for (int piece = 0; piece < 2 * pieces; piece++)
            limb[2 * piece] += a->square_pieces[piece][k];
    }
}

INLINE void add_elements(additions *a, const tile_job *j, const u8 *x, u64 *table, int items,
                         int element, bool squares) {
    if (find_terms(a, j, x, items, element, squares)) flag_specials(a, x, table, items, element);
    const int count = j->table.form.count;
    if (j->rows_inner && j->groups * j->table.cell_step > CACHED_TABLE_BYTES / 8) {
        for (int k = items; k < items + CELLS_AHEAD; k++)
            a->cells[k] = a->limbs[k] = a->square_limbs[k] = a->cells[0];
        add_terms(a, table, items, element, squares, count, true);
    } else if (count) {
        add_terms(a, table, items, element, squares, count, false);
    } else {
        add_terms(a, table, items, element, false, 0, false);
    }
}

static void add_batch(const tile_job *j, tile_memory m, u32 outer, u32 inner, int items) {
    const cell_form *form = &j->table.form;
    const u8 *x = address_in(j, m, OPERAND_X, outer, inner);
    /* Rows that lie apart are too short for the processor to see what comes next. */
    for (i64 at = 0; !j->rows_inner && at < items * TYPE_BYTES(form->element); at += 64)
        PREFETCH((size_t)x + (size_t)(2 * j->at[OPERAND_X].outer + at), 2);
    additions a;
    find_cells(&a, j, address_in(j, m, TILE_LABELS, outer, inner), j->rows_inner ? outer : inner,
               items);
    for (int k = 0; j->masked && k < items; k += LANES) {
        const u8 *mask = address_in(j, m, TILE_MASK, outer, inner + k);
        const longs keeps = load_keeps(j, mask, j->at[TILE_MASK].inner, LANES);
        STORE(i64, LOAD(i64, a.counts + k) & keeps, a.counts + k);
    }
    const i64 step = j->at[OPERAND_X].inner;
    if (step != TYPE_BYTES(form->element)) {
        for (int k = 0; form->element == TYPE_F64 && k < items; k++)
            a.elements[k] = *(const u64 *)(x + k * step);
        for (int k = 0; form->element == TYPE_F32 && k < items; k++)
            ((u32 *)a.elements)[k] = *(const u32 *)(x + k * step);
        x = (const u8 *)a.elements;
    }
    const bool squares = form->fields == FIELDS_OF_VAR;
    if (form->element == TYPE_F64)
        squares ? add_elements(&a, j, x, m.table, items, TYPE_F64, true)
                : add_elements(&a, j, x, m.table, items, TYPE_F64, false);
    else
        squares ? add_elements(&a, j, x, m.table, items, TYPE_F32, true)
                : add_elements(&a, j, x, m.table, items, TYPE_F32, false);
}

#endif

/* Reads a run of rows of one column, and finds the tops of anchors.h for it. The elements are read
 * where they lie if they can be. If they are not neighbours, are masked, or have no top, they are
 * copied, with zeros for those that do not count. */
#ifndef CLR_KERNELS_GROUPED_CPU_RUN_LOADS_H
#define CLR_KERNELS_GROUPED_CPU_RUN_LOADS_H

#include <stdlib.h>

#include "kernels/grouped/anchors.h"
#include "kernels/grouped/cpu/loads.h"

STATIC_ASSERT(LONGEST_RUN + LANES <= ANCHORED_TERMS, "a run is anchored at once");
STATIC_ASSERT(LONGEST_RUN % 64 == 0, "a copy has room for whole vectors, and its marks fill words");

typedef struct {
    _Alignas(64) u8 copies[2][LONGEST_RUN * 8];
    const u8 *at[TILE_LABELS]; /* in the tile */
    i64 steps[TILE_LABELS];
    const u8 *values[2]; /* x and y as neighbours: in the tile, or in the copies */
    int tops[2];
    int items, operands;
    int count; /* of the items that are neither masked nor skipped */
} run;

#define EACH_OPERAND(operands)                                                                     \
    UNROLL                                                                                         \
    for (int n = 0; n < (operands); n++)

typedef u32 halves __attribute__((vector_size(sizeof(ulongs))));

/* Tracks the 32-bit halves of twice the magnitudes. `least` has them less one, so a zero wraps
 * around and is never the least. */
INLINE void widen_range(halves *most, halves *least, ulongs bits, int element) {
    const halves size = element == TYPE_F32 ? (halves)bits << 1 : (halves)(bits << 1);
    const halves below = element == TYPE_F32 ? size - 1 : (halves)((bits << 1) - 1);
    for (int half = 0; half < 2 * LANES; half++) {
        (*most)[half] = size[half] > (*most)[half] ? size[half] : (*most)[half];
        (*least)[half] = below[half] < (*least)[half] ? below[half] : (*least)[half];
    }
}

/* Returns whether all values are finite and in reach of one top. The last vector overlaps the one
 * before it. */
INLINE bool find_top(const u8 *values, int items, int element, int *top) {
    const int last = items * TYPE_BYTES(element) - (int)sizeof(ulongs);
    halves most = {0}, least = ~most;
#pragma GCC unroll 4
    for (int at = 0; at < last; at += (int)sizeof(ulongs))
        widen_range(&most, &least, LOAD(u64, values + at), element);
    widen_range(&most, &least, LOAD(u64, values + last), element);
    u32 greatest = 0, below = ~0U;
    for (int half = 0; half < 2 * LANES; half++) {
        const u32 counts = element == TYPE_F32 || half % 2 ? ~0U : 0;
        greatest = (most[half] & counts) > greatest ? most[half] & counts : greatest;
        below = (least[half] | ~counts) < below ? least[half] | ~counts : below;
    }
    const int shift = FRACTION_BITS(element) % 32 + 1, field = (int)(greatest >> shift);
    *top = below == ~0U && !greatest ? 0 : field + LEAST_EXPONENT(element) + FRACTION_BITS(element);
    return field < (int)(~0U >> shift) && abs(*top) <= ANCHOR_LIMIT &&
           (int)(below >> shift) + ANCHOR_REACH >= field;
}
STATIC_ASSERT(SHORTEST_RUN * sizeof(f32) >= sizeof(ulongs), "a run fills a vector");

/* Returns a bit for each operand that has no top. */
OUTLINE unsigned find_tops(run *r, int element) {
    unsigned without = 0;
    for (int n = 0; n < r->operands; n++) {
        const bool found = element == TYPE_F32
                               ? find_top(r->values[n], r->items, TYPE_F32, &r->tops[n])
                               : find_top(r->values[n], r->items, TYPE_F64, &r->tops[n]);
        without |= (unsigned)!found << n;
    }
    return without;
}

INLINE void store_reals(u8 *to, reals x, int element) {
    if (element == TYPE_F32)
        STORE(f32, CONVERT(f32, x), to);
    else
        STORE(f64, x, to);
}

/* Returns all ones for the elements that count. */
INLINE longs copy_vector(run *r, const tile_job *j, i64 k, int lanes, const i64 *steps, int element,
                         int operands) {
    const longs keeps_nan = SPLAT(i64, j->skip_nan ? 0 : -1);
    longs keeps = LANE_NUMBERS(i64) < lanes;
    if (j->masked)
        keeps &= load_keeps(j, r->at[TILE_MASK] + k * steps[TILE_MASK], steps[TILE_MASK], lanes);
    reals x[2];
    EACH_OPERAND(operands) {
        x[n] = load_reals(r->at[n] + k * steps[n], steps[n], lanes, element);
        keeps &= (x[n] == x[n]) | keeps_nan;
    }
    EACH_OPERAND(operands)
    store_reals(r->copies[n] + k * TYPE_BYTES(element), kept(x[n], keeps), element);
    return keeps;
}

INLINE int copy_items(run *r, const tile_job *shared, int element, int operands) {
    const tile_job j = {.masked = shared->masked, .skip_nan = shared->skip_nan};
    const i64 steps[] = {r->steps[0], r->steps[1], r->steps[2]}, items = r->items;
    longs left = SPLAT(i64, 0);
    i64 k = 0;
    for (; k + LANES <= items; k += LANES)
        left -= copy_vector(r, &j, k, LANES, steps, element, operands);
    if (k < items) left -= copy_vector(r, &j, k, (int)(items - k), steps, element, operands);
    EACH_OPERAND(operands) r->values[n] = r->copies[n];
    return (int)total_of(AS(u64, left));
}

/* Drops what is masked or skipped, and returns how many are left. */
OUTLINE int copy_run(run *r, const tile_job *j) {
    if (j->table.form.element == TYPE_F32)
        return r->operands == 1 ? copy_items(r, j, TYPE_F32, 1) : copy_items(r, j, TYPE_F32, 2);
    return r->operands == 1 ? copy_items(r, j, TYPE_F64, 1) : copy_items(r, j, TYPE_F64, 2);
}

/* Returns whether the values can be read where they lie. */
INLINE bool locate_run(run *r, const tile_job *j, tile_memory m, u32 column, u32 row, int items) {
    const cell_form *form = &j->table.form;
    const i64 outer = j->rows_inner ? column : row, inner = j->rows_inner ? row : column;
    const u8 *const starts[] = {m.x, m.y, m.mask};
    r->items = r->count = items;
    r->operands = form->fields & FIELD_PAIRS ? 2 : 1;
    r->tops[1] = 0;
    bool in_place = !j->masked;
    for (int k = 0; k < TILE_LABELS; k++) {
        r->at[k] = starts[k] + place_in(j, k, outer, inner);
        r->steps[k] = j->rows_inner ? j->at[k].inner : j->at[k].outer;
        if (k >= r->operands) continue;
        r->values[k] = r->at[k];
        in_place &= r->steps[k] == TYPE_BYTES(form->element);
    }
    return in_place;
}

/* Returns a bit for each operand that has no top. If there is one, the values are the copies. */
INLINE unsigned read_run(run *r, const tile_job *j, tile_memory m, u32 column, u32 row, int items) {
    const int element = j->table.form.element;
    if (locate_run(r, j, m, column, row, items) && !find_tops(r, element)) return 0;
    r->count = copy_run(r, j);
    return find_tops(r, element);
}

#endif

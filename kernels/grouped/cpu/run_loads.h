/* Reads a run of rows of one column, and finds the tops of digits.h for it. The elements are read
 * where they lie if they can be. If they are not neighbours, are masked, or have no top, they are
 * copied, with zeros for those that do not count. */
#ifndef CLR_KERNELS_GROUPED_CPU_RUN_LOADS_H
#define CLR_KERNELS_GROUPED_CPU_RUN_LOADS_H

#include <stdlib.h>

#include "kernels/grouped/cpu/loads.h"
#include "kernels/grouped/digits.h"

STATIC_ASSERT(LONGEST_RUN <= DIGIT_TERMS, "a run is added at once");
STATIC_ASSERT(LONGEST_RUN % 64 == 0, "a copy has room for whole vectors, and its marks fill words");

typedef struct {
    _Alignas(64) u8 copies[OPERANDS][LONGEST_RUN * 8];
    const u8 *at[TILE_LABELS]; /* in the tile */
    i64 steps[TILE_LABELS];
    const u8 *values[OPERANDS]; /* as neighbours: in the tile, or in the copies */
    int tops[OPERANDS];
    int items;
    int count; /* of the items that are neither masked nor skipped */
} run;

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
    return field < (int)(~0U >> shift) && abs(*top) <= TOP_LIMIT &&
           (int)(below >> shift) + DIGIT_REACH >= field;
}
STATIC_ASSERT(SHORTEST_RUN * sizeof(f32) >= sizeof(ulongs), "a run fills a vector");

INLINE bool has_nat(const u8 *values, int items) {
    longs found = LOAD(u64, values + (i64)(items - LANES) * 8) == NAT_BITS;
    for (i64 k = 0; k + LANES <= items; k += LANES) found |= LOAD(u64, values + k * 8) == NAT_BITS;
    return ANY(found);
}

/* Returns a bit for each operand that has no top. */
OUTLINE unsigned find_tops(run *r, const cell_form *form) {
    unsigned without = 0;
    for (int n = 0; n < OPERANDS; n++) {
        if (!has_operand(form->fields, n)) continue;
        const int type = form->types[n];
        r->tops[n] = TOP_OF_INTEGERS;
        const bool found =
            type == TYPE_F32   ? find_top(r->values[n], r->items, TYPE_F32, &r->tops[n])
            : type == TYPE_F64 ? find_top(r->values[n], r->items, TYPE_F64, &r->tops[n])
                               : type != TYPE_TIME || !has_nat(r->values[n], r->items);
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

/* What a copy needs of the job and the run, apart from them so that it can stay in registers. */
typedef struct {
    tile_job job;
    i64 steps[TILE_LABELS];
    int element, fields;
} copying;

INLINE longs is_present(reals x, int type) {
    return TYPE_IS_FLOAT(type) ? x == x : (AS(u64, x) != NAT_BITS) | (type == TYPE_TIME ? 0 : -1);
}

/* Returns all ones for the elements that count. */
INLINE longs copy_vector(run *r, const copying *how, i64 k, int lanes) {
    const tile_job *j = &how->job;
    const i64 *steps = how->steps;
    const longs keeps_nan = SPLAT(i64, j->skip_nan ? 0 : -1);
    longs keeps = LANE_NUMBERS(i64) < lanes;
    if (j->masked)
        keeps &= load_keeps(j, r->at[TILE_MASK] + k * steps[TILE_MASK], steps[TILE_MASK], lanes);
    reals x[OPERANDS] = {0};
    EACH_OPERAND(n, how->fields) {
        x[n] = load_reals(r->at[n] + k * steps[n], steps[n], lanes, how->element);
        keeps &= is_present(x[n], type_of(&j->table.form, how->element, n)) | keeps_nan;
    }
    EACH_OPERAND(n, how->fields)
    store_reals(r->copies[n] + k * TYPE_BYTES(how->element), kept(x[n], keeps), how->element);
    return keeps;
}

INLINE int copy_items(run *r, const tile_job *j, int element, int fields) {
    copying how = {.job = {.masked = j->masked, .skip_nan = j->skip_nan},
                   .element = element,
                   .fields = fields};
    memcpy(how.job.table.form.types, j->table.form.types, sizeof j->table.form.types);
    memcpy(how.steps, r->steps, sizeof how.steps);
    const i64 items = r->items;
    longs left = SPLAT(i64, 0);
    i64 k = 0;
    for (; k + LANES <= items; k += LANES) left -= copy_vector(r, &how, k, LANES);
    if (k < items) left -= copy_vector(r, &how, k, (int)(items - k));
    EACH_OPERAND(n, fields) r->values[n] = r->copies[n];
    return (int)total_of(AS(u64, left));
}

/* Drops what is masked or skipped, and returns how many are left. */
OUTLINE int copy_run(run *r, const tile_job *j) {
    const int others = j->table.form.fields & (FIELD_PAIRS | FIELD_WEIGHTS);
    if (j->table.form.element == TYPE_F32)
        return others ? copy_items(r, j, TYPE_F32, others) : copy_items(r, j, TYPE_F32, 0);
    return others ? copy_items(r, j, ANY_LONG, others) : copy_items(r, j, ANY_LONG, 0);
}

/* Returns whether the values can be read where they lie. */
INLINE bool locate_run(run *r, const tile_job *j, tile_memory m, u32 column, u32 row, int items) {
    const cell_form *form = &j->table.form;
    const i64 outer = j->rows_inner ? column : row, inner = j->rows_inner ? row : column;
    r->items = r->count = items;
    for (int k = 0; k < TILE_LABELS; k++) {
        r->at[k] = address_in(j, m, k, outer, inner);
        r->steps[k] = j->rows_inner ? j->at[k].inner : j->at[k].outer;
    }
    bool in_place = !j->masked;
    EACH_OPERAND(n, form->fields) {
        r->values[n] = r->at[n];
        in_place &= r->steps[n] == TYPE_BYTES(form->element);
    }
    return in_place;
}

/* Returns a bit for each operand that has no top. If there is one, the values are the copies. */
INLINE unsigned read_run(run *r, const tile_job *j, tile_memory m, u32 column, u32 row, int items) {
    if (locate_run(r, j, m, column, row, items) && !find_tops(r, &j->table.form)) return 0;
    r->count = copy_run(r, j);
    return find_tops(r, &j->table.form);
}

#endif

/* Elements that go to different cells, a batch at a time. For each sum, vector code works out what
 * each term adds to which word, as terms.h does, and a short loop then adds it. */
#ifndef CLR_KERNELS_GROUPED_CPU_BATCHES_H
#define CLR_KERNELS_GROUPED_CPU_BATCHES_H

#include "kernels/grouped/cpu/loads.h"
#include "kernels/grouped/terms.h"
#include "kernels/grouped/tuning.h"

#define MOST_PIECES TERM_PIECES(ANY_LONG, MOST_DEGREE)

/* An element that does not count adds zeros to some cell. A `scale` is how far a factor's exponent
 * is above the least, with its sign as the top bit. So that of a product is the sum of its
 * factors'.
 */
typedef struct {
    u64 cells[BATCH_ITEMS], counts[BATCH_ITEMS];
    u64 magnitudes[OPERANDS][BATCH_ITEMS], scales[OPERANDS][BATCH_ITEMS];
    u64 limbs[BATCH_ITEMS + CELLS_AHEAD], pieces[MOST_PIECES][BATCH_ITEMS]; /* of the sum in hand */
} __attribute__((aligned(64))) additions;

#define LOW_HALF 0xffffffff

/* Neighbours along a tile's inner dimension, and where they lie in the batch. */
typedef struct {
    u32 outer, inner;
    int first, end;
} batch_part;

/* Each label is read once, as label_at() explains. */
INLINE void find_cells(additions *a, const tile_job *j, tile_memory m, batch_part p) {
    const u8 *labels = address_in(j, m, TILE_LABELS, p.outer, p.inner);
    const u64 groups = j->groups, first_group = (u64)j->first_group;
    const u64 column_words = j->column_step * (u64)j->table.cell_step;
    const u32 group_words = j->group_step * (u32)j->table.cell_step;
    const int bytes = j->rows_inner ? (int)j->label_bytes : 0;
    const u64 column = j->rows_inner ? p.outer : p.inner, step = j->rows_inner ? 0 : column_words;
    longs label = SPLAT(i64, label_at(labels, 0, (int)j->label_bytes));
    ulongs start = column * column_words + LANE_NUMBERS(u64) * step;
    for (int k = p.first; k < p.end;
         k += LANES, start += LANES * step, labels += (i64)LANES * bytes) {
        if (bytes == 8) label = *(const volatile unaligned_i64 *)labels;
        if (bytes == 4)
            label = CONVERT(i64, (VECTOR(i32)) * (const volatile unaligned_i32 *)labels);
        const ulongs group = AS(u64, label) - first_group, counts = AS(u64, group < groups);
        STORE(u64, counts, a->counts + k);
        STORE(u64, (start + product_of_halves(group, SPLAT(u64, group_words))) & counts,
              a->cells + k);
    }
    for (int k = p.first; j->masked && k < p.end; k += LANES) {
        const u8 *mask = address_in(j, m, TILE_MASK, p.outer, (i64)p.inner + k - p.first);
        const longs keeps = load_keeps(j, mask, j->at[TILE_MASK].inner, LANES);
        STORE(i64, LOAD(i64, a->counts + k) & keeps, a->counts + k);
    }
}

/* As factor_of(), for one operand. It drops the items that are skipped. Returns
 * whether some other is not finite: such a factor becomes zero. */
INLINE bool find_factors(additions *a, const tile_job *j, tile_memory m, batch_part p, int operand,
                         int type, bool is_float) {
    const u8 *at = address_in(j, m, operand, p.outer, p.inner);
    const i64 step = j->at[operand].inner, skips_nan = j->skip_nan ? -1 : 0;
    const i64 span = j->table.form.exponent_span[operand];
    const i64 least_steps = j->table.form.least_exponent[operand] - LEAST_EXPONENT(FLOAT_OF(type));
    /* Rows that lie apart are too short for the processor to see what comes next. */
    const i64 ahead = j->rows_inner ? 2 * BATCH_ITEMS * step : 2 * j->at[operand].outer;
    longs specials = SPLAT(i64, 0);
    for (int k = p.first; k < p.end; k += LANES, at += LANES * step) {
        PREFETCH((size_t)at + (size_t)ahead, 2);
        const longs bits = is_float && type == TYPE_F32
                               ? CONVERT(i64, LOAD_ANY(i32, at, step, LANES))
                               : LOAD_ANY(i64, at, step, LANES);
        longs is_missing, is_special, magnitude, scale = bits & INT64_MIN;
        if (is_float) {
            const longs size = bits & (i64)(SIGN_BIT(type) - 1);
            const longs field = AS(i64, AS(u64, size) >> FRACTION_BITS(type));
            const longs steps = field + (field > 0), above = (steps - least_steps) & 0xffff;
            is_missing = size > (i64)INFINITY_BITS(type);
            is_special = size > (i64)INFINITY_BITS(type) - 1;
            magnitude = size - (steps << FRACTION_BITS(type));
            scale |= above & ~(above > span);
        } else {
            is_missing = is_special = (bits == INT64_MIN) & (type == TYPE_TIME ? -1 : 0);
            scale &= type == TYPE_U64 ? 0 : -1;
            magnitude = AS(i64, AS(u64, bits ^ (scale < 0)) - AS(u64, scale < 0));
        }
        const longs counts = LOAD(i64, a->counts + k) & ~(is_missing & skips_nan);
        specials |= counts & is_special;
        STORE(i64, counts, a->counts + k);
        STORE(i64, magnitude & ~is_special, a->magnitudes[operand] + k);
        STORE(i64, scale, a->scales[operand] + k);
    }
    return ANY(specials);
}

/* Another thread may have changed an item since find_factors(). That spoils only its own cell. */
OUTLINE void flag_specials(const additions *a, const tile_job *j, tile_memory m, batch_part p) {
    const int element = j->table.form.element, fields = j->table.form.fields;
    for (int k = p.first; k < p.end; k++) {
        item it = load_item(j, m, element, fields, p.outer, (i64)p.inner + k - p.first);
        if (a->counts[k] && has_special(&j->table.form, element, fields, it))
            (void)set_aside_specials(m.table + a->cells[k], j, element, fields, &it);
    }
}

INLINE void read_part(additions *a, const tile_job *j, tile_memory m, batch_part p) {
    find_cells(a, j, m, p);
    bool has_specials = false;
    for (int k = 0; k < OPERANDS; k++) {
        if (!has_operand(j->table.form.fields, k)) continue;
        const int type = j->table.form.types[k];
        has_specials |= type == TYPE_F32   ? find_factors(a, j, m, p, k, TYPE_F32, true)
                        : type == TYPE_F64 ? find_factors(a, j, m, p, k, TYPE_F64, true)
                                           : find_factors(a, j, m, p, k, type, false);
    }
    if (has_specials) flag_specials(a, j, m, p);
}

/* A magnitude in 32-bit halves, lowest first, and then zeros. */
typedef struct {
    ulongs at[MOST_PIECES];
} long_magnitude;

INLINE int halves_of(int element, int degree) {
    return (degree * MAGNITUDE_BITS(element) + 31) / 32;
}

/* Multiplies a product of `degree` factors by one more. */
INLINE void multiply_halves(long_magnitude *p, int element, int degree, ulongs factor) {
    const int count = halves_of(element, degree);
    long_magnitude result = {0};
    UNROLL
    for (int row = 0; row < halves_of(element, 1); row++, factor >>= 32) {
        ulongs carry = SPLAT(u64, 0);
        UNROLL
        for (int k = 0; k < count; k++) {
            carry += product_of_halves(p->at[k], factor) + result.at[row + k];
            result.at[row + k] = carry & LOW_HALF;
            carry >>= 32;
        }
        result.at[row + count] = carry;
    }
    UNROLL
    for (int k = 0; k < halves_of(element, degree + 1); k++) p->at[k] = result.at[k];
}

/* Lists the first limb of each term of a sum, and the pieces that go there and every 32 bits on. */
INLINE void find_pieces(additions *a, const cell_form *form, int of, int items, int element,
                        int degree) {
    const int pieces = TERM_PIECES(element, degree);
    const u64 *magnitudes[MOST_DEGREE], *scales[MOST_DEGREE];
    i64 first = (i64)LIMB_BITS * (form->sums[of].word - form->sums[of].first);
    UNROLL
    for (int n = 0; n < degree; n++) {
        const int operand = factor_in(of, is_weighted(form->fields), n);
        magnitudes[n] = a->magnitudes[operand], scales[n] = a->scales[operand];
        first += form->least_exponent[operand];
    }
    for (int k = 0; k < items; k += LANES) {
        const ulongs magnitude = LOAD(u64, magnitudes[0] + k) & LOAD(u64, a->counts + k);
        long_magnitude p = {{element == TYPE_F32 ? magnitude : magnitude & LOW_HALF}};
        if (element != TYPE_F32) p.at[1] = magnitude >> 32;
        ulongs scale = LOAD(u64, scales[0] + k) + (u64)first;
        UNROLL
        for (int n = 1; n < degree; n++) {
            multiply_halves(&p, element, n, LOAD(u64, magnitudes[n] + k));
            scale += LOAD(u64, scales[n] + k);
        }
        const ulongs sign = AS(u64, AS(i64, scale) < 0);
        const ulongs shift = element == TYPE_I64 ? SPLAT(u64, 0) : scale & (LIMB_BITS - 1);
        STORE(u64, LOAD(u64, a->cells + k) + (scale << 1 >> 5), a->limbs + k);
        ulongs rest = SPLAT(u64, 0);
        UNROLL
        for (int piece = 0; piece < pieces; piece++, rest >>= 32) {
            rest |= p.at[piece] << shift;
            const ulongs size = piece < pieces - 1 ? rest & LOW_HALF : rest;
            STORE(u64, (size ^ sign) - sign, a->pieces[piece] + k);
        }
    }
}

/* `count` is the cell's word for the count, or 0 if that is not to be added to. */
INLINE void add_pieces(const additions *a, u64 *table, int items, int pieces, int count,
                       bool fetches) {
    for (int k = fetches ? -CELLS_AHEAD : 0; k < items; k++) {
        if (fetches) {
            PREFETCH(table + a->limbs[k + CELLS_AHEAD], 1);
            PREFETCH(table + a->limbs[k + CELLS_AHEAD] + 2 * (pieces - 1), 1);
            if (k < 0) continue;
        }
        if (count) table[a->cells[k] + count] -= a->counts[k];
        u64 *limb = table + a->limbs[k];
        UNROLL
        for (int piece = 0; piece < pieces; piece++) limb[2 * piece] += a->pieces[piece][k];
    }
}

INLINE void add_sum(additions *a, const tile_job *j, u64 *table, int of, int items, int count,
                    int element, int degree) {
    const int pieces = TERM_PIECES(element, degree);
    find_pieces(a, &j->table.form, of, items, element, degree);
    if (j->rows_inner && j->groups * j->table.cell_step > CACHED_TABLE_BYTES / 8)
        add_pieces(a, table, items, pieces, count, true);
    else if (degree == 1 && !count)
        add_pieces(a, table, items, pieces, 0, false);
    else
        add_pieces(a, table, items, pieces, count, false);
}

INLINE void add_sums_of(additions *a, const tile_job *j, u64 *table, int items, int element) {
    const cell_form *form = &j->table.form;
    int count = form->count; /* goes with the first sum */
    for (int of = 0; of < CELL_SUMS; of++) {
        if (!(form->fields & FIELD_SUM(of))) continue;
        switch (degree_of(of, is_weighted(form->fields))) {
        case 1: add_sum(a, j, table, of, items, count, element, 1); break;
        case 2: add_sum(a, j, table, of, items, count, element, 2); break;
        case 3: add_sum(a, j, table, of, items, count, element, 3); break;
        default: add_sum(a, j, table, of, items, count, element, MOST_DEGREE); break;
        }
        count = 0;
    }
}

OUTLINE void add_batch(additions *a, const tile_job *j, u64 *table, int items) {
    memset(a->limbs + items, 0, CELLS_AHEAD * sizeof *a->limbs);
    switch (j->table.form.element) {
    case TYPE_F32: add_sums_of(a, j, table, items, TYPE_F32); break;
    case TYPE_F64: add_sums_of(a, j, table, items, TYPE_F64); break;
    case TYPE_I64: add_sums_of(a, j, table, items, TYPE_I64); break;
    default: add_sums_of(a, j, table, items, ANY_LONG); break;
    }
}

static void add_batches(const tile_job *j, tile_memory m, index_range outer, index_range inner) {
    additions a;
    int items = 0;
    for (batch_part p = {.outer = outer.first}; p.outer < outer.end; p.outer++) {
        for (p.inner = inner.first; p.inner < inner.end; p.inner += (u32)(p.end - p.first)) {
            p.first = items;
            p.end = items = (int)lesser((i64)items + (inner.end - p.inner), BATCH_ITEMS);
            read_part(&a, j, m, p);
            if (items < BATCH_ITEMS) continue;
            add_batch(&a, j, m.table, items);
            items = 0;
        }
    }
    if (items) add_batch(&a, j, m.table, items);
}

#endif

/* Elements that go to different cells, a batch at a time. For each sum, vector code works out what
 * each term adds to which word, as terms.h does, and a short loop then adds it. */
#ifndef CLR_KERNELS_GROUPED_CPU_BATCHES_H
#define CLR_KERNELS_GROUPED_CPU_BATCHES_H

#include "kernels/grouped/cpu/batch_terms.h"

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
        if (bytes) label = load_labels(labels, bytes);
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
    const sum_form sum = j->table.form.sums[of];
    find_pieces(a, &j->table.form, of, items, element, degree, LIMB_BITS, sum.word - sum.first);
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
            find_cells(&a, j, m, p);
            if (read_factors(&a, j, m, p, LANES)) flag_specials(&a, j, m, p);
            if (items < BATCH_ITEMS) continue;
            add_batch(&a, j, m.table, items);
            items = 0;
        }
    }
    if (items) add_batch(&a, j, m.table, items);
}

#endif

/* The short cut of anchors.h through a run of rows that have one label. One pass finds the tops,
 * and a second pass, in the first cache, makes all the sums. */
#ifndef CLR_KERNELS_GROUPED_CPU_RUNS_H
#define CLR_KERNELS_GROUPED_CPU_RUNS_H

#include "kernels/grouped/cpu/run_outliers.h"

/* The processor would stop fetching while this works in the cache, so this fetches the next run. */
INLINE void anchor_run(anchored_sum *totals, const run *r, int element, int fields) {
    const int operands = fields & ~FIELDS_OF_VAR ? 2 : 1, bytes = TYPE_BYTES(element);
    const int tops[] = {r->tops[0], r->tops[1]};
    const i64 items = r->items, whole = items & -LANES;
    anchored_sum sums[CELL_SUMS] = {0};
    reals x[2] = {0};
    size_t next[2];
    EACH_OPERAND(operands) next[n] = (size_t)r->at[n] + (size_t)(items * r->steps[n]);
    for (i64 k = 0; k < whole; k += LANES) {
        EACH_OPERAND(operands) {
            PREFETCH(next[n] + (size_t)(k * bytes), 2);
            x[n] = load_reals(r->values[n] + k * bytes, bytes, LANES, element);
        }
        anchor_pair(sums, element, fields, x[0], x[1], tops[0], tops[1]);
    }
    /* The last load overlaps the one before it, and drops the lanes that were read: perhaps all. */
    EACH_OPERAND(operands) {
        x[n] = kept(load_reals(r->values[n] + (items - LANES) * bytes, bytes, LANES, element),
                    LANE_NUMBERS(i64) >= LANES - (items - whole));
    }
    anchor_pair(sums, element, fields, x[0], x[1], tops[0], tops[1]);
    UNROLL
    for (int of = 0; of < CELL_SUMS; of++)
        if (fields & FIELD_SUM(of)) totals[of] = sums[of];
}

/* Takes the cheapest loop that has all the sums of `fields`. */
INLINE void anchor_fields(anchored_sum *totals, const run *r, int element, int fields) {
    enum { COVARIANCE = FIELD_SUM(OF_X) | FIELD_SUM(OF_Y) | FIELD_SUM(OF_XY) };
    fields &= FIELDS_OF_SUMS;
    if (!(fields & ~FIELDS_OF_VAR))
        anchor_run(totals, r, element, FIELDS_OF_VAR);
    else if (!(fields & ~COVARIANCE))
        anchor_run(totals, r, element, COVARIANCE);
    else
        anchor_run(totals, r, element, FIELDS_OF_SUMS);
}

OUTLINE void sum_run(anchored_sum *totals, const run *r, int element, int fields) {
    if (element == TYPE_F32)
        anchor_fields(totals, r, TYPE_F32, fields);
    else
        anchor_fields(totals, r, TYPE_F64, fields);
}

/* Part k of the sum `of`, from the totals of sum_run(). */
INLINE anchored_part part_of_run(const anchored_sum *totals, const run *r, int of, int k) {
    const u32 terms = (u32)(r->items & -LANES) + LANES;
    const int top = top_of_anchor(top_of_sum(of, r->tops[0], r->tops[1]), k);
    return part_of_anchor(total_of(word_of_anchor(totals[of], k)), terms, top);
}

/* Moves what no top reaches from the run's copies to the cell. Returns how many outliers that has
 * added, or -1 if they are too many. The flags that it has set by then are right anyway. */
OUTLINE int add_outliers(run *r, const tile_job *j, u64 *c, unsigned without) {
    const int element = j->table.form.element;
    if (has_special_top(r, element)) {
        u64 unused = 0, *flags = j->table.form.fields & FIELDS_OF_SUMS ? c : &unused;
        element == TYPE_F32 ? flag_copies(r, flags, TYPE_F32) : flag_copies(r, flags, TYPE_F64);
        without = find_tops(r, element);
    }
    int places[LONGEST_RUN];
    const int count = without ? list_outliers(r, element, without, places) : 0;
    for (int k = 0; k < count; k++) {
        u64 pair[2] = {0, 0};
        for (int n = 0; n < r->operands; n++) pair[n] = take_out(r, n, places[k], element);
        clr_add_one(j, c, pair[0], pair[1]);
    }
    return count;
}

/* Whether every result of a cell is NaN, whatever else is added. A covariance or a correlation is
 * NaN after any special value. The other pairs have a sum of y, which is a result of its own. */
INLINE bool is_spoilt(const u64 *c, int fields) {
    if (!(fields & FIELD_PAIRS)) return c[0] & SPECIAL_NAN << SPECIALS_SHIFT(OF_X);
    if (fields & FIELD_SUM(OF_X)) return c[0] && fields & FIELD_SUM(OF_XY);
    return (c[0] & SPECIAL_NAN << SPECIALS_SHIFT(OF_Y) || !(fields & FIELD_SUM(OF_Y))) &&
           fields & FIELD_SUM(OF_XY) && c[0] & SPECIAL_NAN << SPECIALS_SHIFT(OF_XY);
}

static bool add_run(const tile_job *j, tile_memory m, u64 *c, u32 column, u32 row, int items) {
    const cell_form *form = &j->table.form;
    if (!j->masked && !j->skip_nan && is_spoilt(c, form->fields)) {
        if (form->count) cell_add(c, form->count, (u64)items);
        return true;
    }
    run r;
    const unsigned without = read_run(&r, j, m, column, row, items);
    const int outliers = without ? add_outliers(&r, j, c, without) : 0;
    if (outliers < 0) return false;
    if (form->count) cell_add(c, form->count, (u64)(r.count - outliers));
    if (!(form->fields & FIELDS_OF_SUMS)) return true;

    anchored_sum totals[CELL_SUMS];
    sum_run(totals, &r, form->element, form->fields);
    for (int of = 0; of < CELL_SUMS; of++)
        for (int k = 0; form->fields & FIELD_SUM(of) && k < anchors_of(form->element, of); k++)
            deposit_part(c, form, of, part_of_run(totals, &r, of, k));
    return true;
}

#endif

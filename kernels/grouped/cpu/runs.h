/* The short cut of digits.h through a run of rows that have one label. One pass finds the tops,
 * and a second pass, in the first cache, makes all the sums. */
#ifndef CLR_KERNELS_GROUPED_CPU_RUNS_H
#define CLR_KERNELS_GROUPED_CPU_RUNS_H

#include "kernels/grouped/cpu/run_keys.h"
#include "kernels/grouped/cpu/run_outliers.h"

/* The columns of each sum, over all lanes. */
typedef struct {
    u64 at[CELL_SUMS][MOST_COLUMNS];
} run_totals;

/* The last items of a run, which fill only part of a vector, with zeros in the other lanes. */
INLINE void copy_rest(u8 *to, const run *r, int operand, int element) {
    const int bytes = TYPE_BYTES(element);
    const reals last =
        load_reals(r->values[operand] + (i64)(r->items - LANES) * bytes, bytes, LANES, element);
    store_reals(to, kept(last, LANE_NUMBERS(i64) >= LANES - r->items % LANES), element);
}

/* One loop takes the whole vectors, and then the rest. The processor would stop fetching while it
 * works in the cache, so it fetches the next run. */
INLINE void sum_fields(run_totals *totals, const run *r, const cell_form *form, int element,
                       int fields) {
    const int bytes = TYPE_BYTES(element);
    digits sums[CELL_SUMS];
    EACH_SUM(of, fields)
    clear_digits(&sums[of], columns_of(element, degree_of(of, is_weighted(fields))));
    const u8 *values[OPERANDS];
    size_t next[OPERANDS];
    int tops[OPERANDS], types[OPERANDS];
    u8 rests[OPERANDS][sizeof(reals)];
    EACH_OPERAND(n, fields) {
        values[n] = r->values[n];
        next[n] = (size_t)r->at[n] + (size_t)(r->items * r->steps[n]);
        tops[n] = r->tops[n], types[n] = type_of(form, element, n);
        copy_rest(rests[n], r, n, element);
    }
    i64 end = (i64)(r->items & -LANES) * bytes;
    NO_UNROLL
    for (int passes = 1 + (r->items % LANES != 0); passes > 0; passes--) {
        for (i64 at = 0; at < end; at += (i64)LANES * bytes) {
            digits operands[OPERANDS];
            EACH_OPERAND(n, fields) {
                PREFETCH(next[n] + (size_t)at, 2);
                cut_operand(&operands[n], load_reals(values[n] + at, bytes, LANES, element),
                            element, types[n], tops[n]);
            }
            add_digits(sums, operands, element, fields);
        }
        EACH_OPERAND(n, fields) values[n] = rests[n];
        end = 1;
    }
    EACH_SUM(of, fields) {
        UNROLL
        for (int k = 0; k < columns_of(element, degree_of(of, is_weighted(fields))); k++)
            totals->at[of][k] = total_of(sums[of].at[k]);
    }
}

/* The sums that have a loop, cheapest first. A cell takes the first loop that has its operands and
 * all its sums. Without one, its terms are added singly. */
#define WEIGHED (FIELD_WEIGHTS | FIELD_W)
#define RUN_LOOPS(LOOP)                                                                            \
    LOOP(FIELDS_OF_VAR)                                                                            \
    LOOP(FIELDS_OF_SKEW)                                                                           \
    LOOP(FIELDS_OF_KURTOSIS)                                                                       \
    LOOP(FIELDS_OF_COVARIANCE | FIELD_PAIRS)                                                       \
    LOOP(FIELDS_OF_CORRELATION | FIELD_PAIRS)                                                      \
    LOOP(WEIGHED | FIELDS_OF_MEAN)                                                                 \
    LOOP(WEIGHED | FIELDS_OF_VAR)                                                                  \
    LOOP(WEIGHED | FIELDS_OF_COVARIANCE | FIELD_PAIRS)                                             \
    LOOP(WEIGHED | FIELDS_OF_CORRELATION | FIELD_PAIRS)

/* A loop without y may do for a pair whose y only decides which items are skipped. */
INLINE bool has_sums_of(int loop, int fields) {
    return !(fields & FIELDS_OF_SUMS & ~loop) && is_weighted(loop) == is_weighted(fields) &&
           !(loop & ~fields & FIELD_PAIRS);
}

INLINE bool has_loop(int fields) {
#define HAS_LOOP(loop) || has_sums_of(loop, fields)
    return false RUN_LOOPS(HAS_LOOP);
}

OUTLINE void sum_run(run_totals *totals, const run *r, const cell_form *form) {
#define TAKE_LOOP(loop)                                                                            \
    if (has_sums_of(loop, form->fields)) {                                                         \
        form->element == TYPE_F32 ? sum_fields(totals, r, form, TYPE_F32, loop)                    \
                                  : sum_fields(totals, r, form, ANY_LONG, loop);                   \
        return;                                                                                    \
    }
    RUN_LOOPS(TAKE_LOOP)
}

/* The parts of the sum `of`. Returns their number. */
INLINE int list_parts(sum_part *parts, const run_totals *totals, const run *r,
                      const cell_form *form, int of) {
    const int columns = columns_of(form->element, degree_of(of, is_weighted(form->fields)));
    const int unit = unit_of_sum(form->element, form->fields, of, r->tops);
    for (int k = 0; k < columns; k++)
        parts[k] = (sum_part){(i64)totals->at[of][k], unit + k * DIGIT_BITS};
    return columns;
}

/* Whether every result of a cell is NaN, whatever else is added. A covariance or a correlation is
 * NaN after any special value. The sum of the weights can be a result of its own. */
INLINE bool is_spoilt(const u64 *c, int fields) {
    if (fields & FIELD_XY && fields & FIELD_X) return c[0];
    const int of = fields & FIELD_XY                          ? OF_XY
                   : fields & FIELD_W && !(fields & FIELD_XX) ? OF_W
                                                              : OF_X;
    return c[0] >> SPECIALS_SHIFT(of) & SPECIAL_NAN;
}

static bool add_run(const tile_job *j, tile_memory m, u64 *c, u32 column, u32 row, int items) {
    const cell_form *form = &j->table.form;
    if (PICKS_ONLY(form->fields)) {
        add_keys_of_run(j, m, c, column, row, items);
        return true;
    }
    if (!has_loop(form->fields)) return false;
    if (!j->masked && !j->skip_nan && !j->keeps_all_sums && is_spoilt(c, form->fields)) {
        if (form->count) cell_add(c, form->count, (u64)items);
        return true;
    }
    run r;
    u16 places[LONGEST_RUN];
    const unsigned without = read_run(&r, j, m, column, row, items);
    const int outliers = without ? list_outliers(&r, form, without, places) : 0;
    if (outliers < 0) return false;
    for (int k = 0; k < outliers; k++) clr_add_one(j, c, take_out(&r, form, places[k]));
    if (form->count) cell_add(c, form->count, (u64)(r.count - outliers));
    if (!(form->fields & FIELDS_OF_SUMS)) return true;

    run_totals totals;
    sum_run(&totals, &r, form);
    NO_UNROLL
    for (int of = 0; of < CELL_SUMS; of++) {
        sum_part parts[MOST_COLUMNS];
        const int count =
            form->fields & FIELD_SUM(of) ? list_parts(parts, &totals, &r, form, of) : 0;
        for (int k = 0; k < count; k++) deposit_part(c, form, of, parts[k]);
    }
    return true;
}

#endif

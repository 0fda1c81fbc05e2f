/* How the host adds a tile to its cells: by the loops of kernels/grouped, or by vector code. */
#include "kernels/grouped/cpu/slice.h"
#include "kernels/grouped/cpu/vectors.h"
#include "run/grouped/grouped.h"

/* A private copy of the job tells the compiler that adding to a cell does not change the job. */
INLINE void add_elements(const tile_job *shared, tile_memory m, tile_part p, int element) {
    const tile_job j = *shared;
    const int fields = j.table.form.fields, label_bytes = (int)j.label_bytes;
    if (PICKS_ONLY(fields)) /* which so get a loop without the code of sums */
        add_slice(&j, m, (slice_kind){element, fields & FIELDS_OF_PICKS, label_bytes}, p);
    else
        add_slice(&j, m, (slice_kind){element, fields, label_bytes}, p);
}

static void add_singly(const tile_job *j, tile_memory m, tile_part p) {
    switch (j->table.form.element) {
    case TYPE_F32: add_elements(j, m, p, TYPE_F32); break;
    case TYPE_F64: add_elements(j, m, p, TYPE_F64); break;
    case TYPE_I64: add_elements(j, m, p, TYPE_I64); break;
    default: add_elements(j, m, p, ANY_LONG); break;
    }
}

void clr_add_one(const tile_job *j, u64 *c, item it) {
    const int fields = j->table.form.fields;
    switch (j->table.form.element) {
    case TYPE_F32: add_to_cell(c, j, TYPE_F32, fields, it, 0); break;
    case TYPE_F64: add_to_cell(c, j, TYPE_F64, fields, it, 0); break;
    case TYPE_I64: add_to_cell(c, j, TYPE_I64, fields, it, 0); break;
    default: add_to_cell(c, j, ANY_LONG, fields, it, 0); break;
    }
}

/* Whether the elements need not be read. */
static bool only_counts(const tile_job *j) {
    return j->table.form.fields == FIELD_COUNT && !j->skip_nan && j->rows_inner && j->label_bytes;
}

/* The labels of a few rows are loaded together, ahead of the stores that they lead to. */
INLINE void count_rows(const tile_job *j, tile_memory m, u32 column, i64 row, int rows,
                       int label_bytes, bool is_dense) {
    const u64 group_words = is_dense ? 2 : j->group_step * (u64)j->table.cell_step;
    const i64 step = is_dense ? label_bytes : j->at[TILE_LABELS].inner;
    const u8 *labels = address_in(j, m, TILE_LABELS, 0, 0) + row * step;
    u64 *counts = m.table + (i64)column * j->column_step * j->table.cell_step + j->table.form.count;
    u64 groups[COUNTED_ROWS];
    UNROLL
    for (int k = 0; k < rows; k++) groups[k] = group_of(j, label_at(labels, k * step, label_bytes));
    UNROLL
    for (int k = 0; k < rows; k++)
        if (groups[k] < j->groups)
            counts[groups[k] * group_words] += is_dense || !is_masked_out(j, m, column, row + k);
}

static void count_labels(const tile_job *shared, tile_memory m, tile_part p) {
    const tile_job j = *shared;
    const bool is_dense = !j.masked && j.at[TILE_LABELS].inner == j.label_bytes &&
                          j.group_step * j.table.cell_step == 2;
    for (u32 column = p.first_column; column < p.end_column; column++) {
        i64 row = p.first_row;
        const i64 end = is_dense ? (i64)p.end_row - COUNTED_ROWS : -1;
        for (; j.label_bytes == 4 && row <= end; row += COUNTED_ROWS)
            count_rows(&j, m, column, row, COUNTED_ROWS, 4, true);
        for (; row < p.end_row; row++) count_rows(&j, m, column, row, 1, (int)j.label_bytes, false);
    }
}

/* Whether the cells have sums and perhaps a count, and any labels are neighbours. */
static bool takes_batches(const tile_job *j) {
    const int fields = j->table.form.fields;
    return ADDS_IN_DIGITS(fields) && fields & FIELDS_OF_SUMS &&
           j->at[TILE_LABELS].inner == (j->rows_inner ? j->label_bytes : 0);
}

static unsigned add_part(const tile_job *j, tile_memory m, tile_part p) {
    if (only_counts(j)) {
        count_labels(j, m, p);
        return 0;
    }
    const clr_grouped_vectors *vectors = clr_best_vectors();
    const index_range rows = {p.first_row, p.end_row}, columns = {p.first_column, p.end_column};
    index_range inner = j->rows_inner ? rows : columns;
    if (inner.end - inner.first < SHORTEST_BATCH || !vectors || !takes_batches(j)) {
        add_singly(j, m, p);
        return 0;
    }
    const u32 rest = (inner.end - inner.first) & (u32)(vectors->lanes - 1);
    inner.end -= rest;
    vectors->add_batches(j, m, j->rows_inner ? columns : rows, inner);
    *(j->rows_inner ? &p.first_row : &p.first_column) = inner.end;
    if (rest) add_singly(j, m, p);
    return CLR_TOOK_BATCHES;
}

INLINE bool all_are(const u8 *labels, i64 step, int count, i64 label, int type) {
    u64 differences = 0;
    for (int k = 0; k < count; k++)
        differences |= load_bits(labels + k * step, type) ^ truncate_bits((u64)label, type);
    return !differences;
}

/* How many of `most` rows have the first one's label, if that is at least SHORTEST_RUN. */
static int run_length(const tile_job *j, const u8 *labels, int most, i64 *label) {
    enum { STRIDE = 16 };
    const int bytes = (int)j->label_bytes;
    const i64 step = j->at[TILE_LABELS].inner;
    *label = label_at(labels, 0, bytes);
    if (most < SHORTEST_RUN || step == 0) return most;
    if (label_at(labels, (SHORTEST_RUN - 1) * step, bytes) != *label) return 0;
    int length = 0;
    while (length + STRIDE <= most && step == bytes &&
           (bytes == 4 ? all_are(labels + length * step, 4, STRIDE, *label, TYPE_U32)
                       : all_are(labels + length * step, 8, STRIDE, *label, TYPE_U64)))
        length += STRIDE;
    while (length < most && label_at(labels, length * step, bytes) == *label) length++;
    return length;
}

/* Adds each run of one label by the short cut of runs.h, and all other rows by add_part(). Where
 * labels change often, the search for runs backs off. */
static unsigned add_column(const tile_job *j, tile_memory m, u32 column, u32 first, u32 end,
                           bool takes_runs, split_sums *split) {
    unsigned taken = 0;
    u32 detour = SHORTEST_RUN;
    bool splits = split->words && takes_batches(j); /* until they turn down a batch */
    for (u32 row = first, items = 0; row < end; row += items) {
        i64 label = 0;
        const u8 *labels = j->label_bytes ? address_in(j, m, TILE_LABELS, 0, row) : NULL;
        items = (u32)run_length(j, labels, (int)lesser(end - row, LONGEST_RUN), &label);
        const u64 group = group_of(j, label);
        if (items < SHORTEST_RUN) {
            items = (u32)lesser(end - row, detour);
            detour = (u32)lesser(2 * detour, 16 * LONGEST_RUN);
        } else {
            detour = SHORTEST_RUN;
            if (group >= j->groups) continue;
            const i64 index = (i64)group * j->group_step + (i64)column * j->column_step;
            u64 *c = m.table + index * j->table.cell_step;
            if (only_counts(j) && !j->masked) {
                c[j->table.form.count] += items;
                continue;
            }
            if (takes_runs && clr_best_vectors()->add_run(j, m, c, column, row, (int)items)) {
                taken |= CLR_TOOK_SHORT_CUT;
                continue;
            }
        }
        tile_part part = {row, row + items, column, column + 1};
        if (splits && items >= 2 * BATCH_ITEMS) {
            part.first_row =
                clr_best_vectors()->add_to_split_sums(j, m, split, (index_range){row, row + items});
            if (part.first_row > row + BATCH_ITEMS) taken |= CLR_TOOK_SHORT_CUT; /* beyond a try */
            splits = part.end_row - part.first_row < BATCH_ITEMS || !split->has_top;
        }
        taken |= add_part(j, m, part);
    }
    return taken;
}

/* Rows that lie apart are taken a band at a time, which stays in the cache from one column to the
 * next. */
static u32 band_of(const tile_job *j) {
    return j->rows_inner ? j->inner : (u32)divide_up(j->outer, divide_up(j->outer, RUN_STRIP_ROWS));
}

/* Without labels, a column is one run, and pairs have so many sums that runs pay even across rows
 * that lie apart. */
unsigned clr_add_tile(const tile_job *j, tile_memory m, split_sums *split) {
    const cell_form *form = &j->table.form;
    const u32 rows = j->rows_inner ? j->inner : j->outer;
    const u32 columns = j->rows_inner ? j->outer : j->inner;
    const bool takes_runs =
        clr_best_vectors() && (ADDS_IN_DIGITS(form->fields) || PICKS_ONLY(form->fields));
    if (rows < SHORTEST_RUN || !(j->rows_inner || (takes_runs && !j->label_bytes)))
        return add_part(j, m, (tile_part){0, rows, 0, columns});
    const u32 band = band_of(j);
    unsigned taken = 0;
    for (u32 row = 0; row < rows; row += band)
        for (u32 column = 0; column < columns; column++)
            taken |=
                add_column(j, m, column, row, (u32)lesser(row + band, rows), takes_runs, split);
    return taken;
}

bool clr_add_tile_to_balls(const tile_job *j, tile_memory m) {
    const u32 rows = j->rows_inner ? j->inner : j->outer, band = band_of(j);
    for (u32 first = 0; first < rows; first += band) {
        const u32 end = (u32)lesser(first + band, rows);
        for (u32 column = 0; column < (j->rows_inner ? j->outer : j->inner); column++) {
            u64 *c = m.table + (i64)column * j->column_step * j->table.cell_step;
            for (u32 row = first; row < end; row += LONGEST_RUN)
                if (!clr_best_vectors()->add_run_to_balls(j, m, c, column, row,
                                                          (int)lesser(end - row, LONGEST_RUN)))
                    return false;
        }
    }
    return true;
}

void clr_survey_tile(const tile_job *j, tile_memory m, extent found[OPERANDS]) {
    const clr_grouped_vectors *vectors = clr_best_vectors();
    for (int k = 0; k < OPERANDS; k++) {
        if (!is_surveyed(&j->table.form, k)) continue;
        const u8 *items = m.arrays[k];
        found[k] = vectors ? vectors->survey(j, items, k, found[k])
                           : survey_operand(j, items, k, found[k]);
    }
}

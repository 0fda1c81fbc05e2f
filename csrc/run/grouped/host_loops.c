/* How the host adds a tile to its cells: by the loops of kernels/grouped, or by vector code. */
#include "kernels/grouped/cpu/slice.h"
#include "kernels/grouped/cpu/vectors.h"
#include "run/grouped/grouped.h"

/* A private job tells the compiler that adding to a cell does not change it. */
INLINE void add_elements(const tile_job *shared, tile_memory m, tile_part p, int element) {
    const tile_job j = *shared;
    add_slice(&j, m, (slice_kind){element, j.table.form.fields, (int)j.label_bytes}, p);
}

static void add_singly(const tile_job *j, tile_memory m, tile_part p) {
    switch (j->table.form.element) {
    case TYPE_F32: add_elements(j, m, p, TYPE_F32); break;
    case TYPE_F64: add_elements(j, m, p, TYPE_F64); break;
    case TYPE_I64: add_elements(j, m, p, TYPE_I64); break;
    default: add_elements(j, m, p, TYPE_U64); break;
    }
}

void clr_add_one(const tile_job *j, u64 *c, u64 x, u64 y) {
    const int fields = j->table.form.fields & ~(FIELDS_OF_KEYS | FIELD_NONZERO);
    if (j->table.form.element == TYPE_F32)
        add_to_cell(c, j, TYPE_F32, fields, x, y, 0);
    else
        add_to_cell(c, j, TYPE_F64, fields, x, y, 0);
}

/* Whether the tile has the sums, means or variances of floats, and labels that are neighbours. */
static bool takes_batches(const tile_job *j) {
    const cell_form *form = &j->table.form;
    return TYPE_IS_FLOAT(form->element) &&
           ((form->fields & ~FIELD_COUNT) == FIELDS_OF_SUM || form->fields == FIELDS_OF_VAR) &&
           j->label_bytes && j->at[TILE_LABELS].inner == (j->rows_inner ? j->label_bytes : 0);
}

static void add_part(const tile_job *j, tile_memory m, tile_part p) {
    const clr_grouped_vectors *vectors = clr_best_vectors();
    const bool rows_inner = j->rows_inner;
    const u32 first = rows_inner ? p.first_row : p.first_column,
              end = rows_inner ? p.end_row : p.end_column;
    if (end - first < SHORTEST_BATCH || !vectors || !takes_batches(j)) {
        add_singly(j, m, p);
        return;
    }
    const u32 whole = first + ((end - first) & (u32)-vectors->lanes);
    for (u32 outer = rows_inner ? p.first_column : p.first_row;
         outer < (rows_inner ? p.end_column : p.end_row); outer++)
        for (u32 inner = first; inner < whole; inner += BATCH_ITEMS)
            vectors->add_batch(j, m, outer, inner, (int)lesser(whole - inner, BATCH_ITEMS));
    *(rows_inner ? &p.first_row : &p.first_column) = whole;
    if (whole < end) add_singly(j, m, p);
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

/* Rows that the short cut turns down go through the loop. Where labels change often, it looks for
 * runs ever more seldom. */
static bool add_column(const tile_job *j, tile_memory m, u32 column, u32 rows, bool takes_runs) {
    bool taken = false;
    u32 patience = SHORTEST_RUN;
    for (u32 row = 0, items = 0; row < rows; row += items) {
        i64 label = 0;
        const u8 *labels = j->label_bytes ? m.labels + place_in(j, TILE_LABELS, 0, row) : NULL;
        items = (u32)run_length(j, labels, (int)lesser(rows - row, LONGEST_RUN), &label);
        const u64 group = group_of(j, label);
        if (items < SHORTEST_RUN) {
            items = (u32)lesser(rows - row, patience);
            patience = (u32)lesser(2 * patience, 16 * LONGEST_RUN);
        } else {
            patience = SHORTEST_RUN;
            if (group >= j->groups) continue;
            const i64 index = (i64)group * j->group_step + (i64)column * j->column_step;
            u64 *c = m.table + index * j->table.cell_step;
            if (takes_runs && clr_best_vectors()->add_run(j, m, c, column, row, (int)items)) {
                taken = true;
                continue;
            }
        }
        add_part(j, m, (tile_part){row, row + items, column, column + 1});
    }
    return taken;
}

/* Moves an operand's part of a strip to `to`, if it fills a cache line's length of each row. */
static void copy_strip(tile_job *j, const u8 **items, int operand, u8 *to) {
    byte_strides *at = &j->at[operand];
    if (at->inner != TYPE_BYTES(j->table.form.element) || at->inner * j->inner != RUN_STRIP_BYTES)
        return;
    for (i64 row = 0; row < j->outer; row++) {
        const u8 *from = *items + place_in(j, operand, row, 0);
        PREFETCH((size_t)from + 2 * RUN_STRIP_BYTES, 2);
        __builtin_memcpy(to + row * RUN_STRIP_BYTES, from, RUN_STRIP_BYTES);
    }
    *at = (byte_strides){0, RUN_STRIP_BYTES, at->inner};
    *items = to;
}

/* Pairs have so many sums that the short cut pays even down columns that are neighbours. It takes
 * them from a copy of a narrow strip, since rows far apart would crowd each other out of a cache.
 */
static bool add_down_columns(const tile_job *j, tile_memory m) {
    const u32 width = RUN_STRIP_BYTES / TYPE_BYTES(j->table.form.element);
    const u32 height = (u32)divide_up(j->outer, divide_up(j->outer, RUN_STRIP_ROWS));
    bool taken = false;
    for (u32 row = 0; row < j->outer; row += height) {
        for (u32 column = 0; column < j->inner; column += width) {
            _Alignas(64) u8 copies[2][RUN_STRIP_ROWS * RUN_STRIP_BYTES];
            tile_job strip = *j;
            tile_memory own = m;
            strip.outer = (u32)lesser(height, j->outer - row);
            strip.inner = (u32)lesser(width, j->inner - column);
            for (int k = 0; k < TILE_LABELS; k++) strip.at[k].offset = place_in(j, k, row, column);
            own.table += (i64)column * j->column_step * j->table.cell_step;
            copy_strip(&strip, &own.x, TILE_X, copies[0]);
            copy_strip(&strip, &own.y, TILE_Y, copies[1]);
            for (u32 k = 0; k < strip.inner; k++)
                taken |= add_column(&strip, own, k, strip.outer, true);
        }
    }
    return taken;
}

bool clr_add_tile(const tile_job *j, tile_memory m) {
    const cell_form *form = &j->table.form;
    const u32 rows = j->rows_inner ? j->inner : j->outer;
    const u32 columns = j->rows_inner ? j->outer : j->inner;
    const bool takes_runs = clr_best_vectors() && CAN_ANCHOR(form->element, form->fields);
    if (rows >= SHORTEST_RUN && !j->rows_inner && takes_runs && !j->label_bytes)
        return add_down_columns(j, m);
    bool taken = false;
    if (rows >= SHORTEST_RUN && j->rows_inner)
        for (u32 column = 0; column < columns; column++)
            taken |= add_column(j, m, column, rows, takes_runs);
    else
        add_part(j, m, (tile_part){0, rows, 0, columns});
    return taken;
}

void clr_survey_tile(const tile_job *j, tile_memory m, extent found[2]) {
    const clr_grouped_vectors *vectors = clr_best_vectors();
    for (int k = TILE_X; k <= (j->table.form.fields & FIELD_PAIRS ? TILE_Y : TILE_X); k++) {
        const u8 *items = k == TILE_X ? m.x : m.y;
        found[k] = vectors ? vectors->survey(j, items, k, found[k])
                           : survey_operand(j, items, k, found[k]);
    }
}

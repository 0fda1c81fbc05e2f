/* From the cells of a table to a sink, some cells of one page at a time. */
#include "kernels/grouped/upkeep.h"
#include "run/grouped/grouped.h"
#include "state/sink.h"

typedef struct {
    const table_form *table;
    int count;
    u64 *cells[PAGE_CELLS];
    int slots[PAGE_CELLS];
    u64 positions[PAGE_CELLS]; /* as a state has them */
} cell_list;

static u64 word_at(const cell_list *list, int k, int word) {
    return list->cells[k][word * list->table->word_step];
}

static void add_words(clr_sheet *sheet, const cell_list *list) {
    const cell_form *form = &list->table->form;
    const int words[WORD_PARTS] = {0, form->greatest, form->least, 0, form->count, form->nonzero};
    u64 *positions = form->position ? clr_sheet_words(sheet, PART_POSITION) : NULL;
    for (int part = 0; part < WORD_PARTS; part++) {
        if (part != PART_FLAGS && !words[part]) continue;
        u64 *own = clr_sheet_words(sheet, part);
        for (int k = 0; k < list->count; k++) {
            const u64 word = word_at(list, k, words[part]);
            if (part == PART_FLAGS)
                own[list->slots[k]] |= word;
            else if (part >= PART_COUNT)
                own[list->slots[k]] += word;
            else
                clr_raise_key(own, positions, list->slots[k], word, list->positions[k]);
        }
    }
}

/* Most limbs of a wide table are zeros, and are not to widen the sheet. */
static void add_limb(clr_sheet *sheet, const cell_list *list, int of, int word, int limb) {
    u64 any = 0;
    for (int k = 0; k < list->count; k++) any |= word_at(list, k, word);
    if (!any) return;
    const int shift = LIMB_BITS * (limb & 1);
    i64 *low = clr_sheet_row(sheet, of, limb >> 1),
        *high = clr_sheet_row(sheet, of, (limb >> 1) + 1);
    for (int k = 0; k < list->count; k++) {
        low[list->slots[k]] += (u32)(word_at(list, k, word) << shift);
        high[list->slots[k]] += (i64)word_at(list, k, word) >> (32 - shift);
    }
}

static void add_listed(clr_sheet *sheet, cell_list *list) {
    if (!list->count) return;
    add_words(sheet, list);
    for (int of = 0; of < CELL_SUMS; of++) {
        const sum_form sum = list->table->form.sums[of];
        for (int k = 0; k < sum.limbs; k++) add_limb(sheet, list, of, sum.word + k, sum.first + k);
    }
    list->count = 0;
}

/* A table counts positions back from the end of its rows. */
static u64 position_in_whole(const clr_grouped_problem *problem, u64 rank, i64 column) {
    const clr_sink *sink = problem->request->sink;
    const i64 row = problem->rows.items - (i64)rank;
    return ~(u64)sink->positions
                .values[row * sink->positions.row_step + column * sink->positions.column_step];
}

clr_status clr_sink_cells(const clr_grouped_problem *problem, const clr_table *table, u64 *words,
                          i64 share, i64 span, clr_error *error) {
    clr_sink *sink = problem->request->sink;
    clr_sheet *sheet = clr_take_sheet(sink);
    if (!sheet) return clr_no_memory(error);
    const table_form *t = &table->form;
    const u32 columns = (u32)table->columns.items, end = (u32)lesser((share + 1) * span, t->cells);
    cell_list list;
    list.table = t;
    list.count = 0;
    bool has_empty = false;
    for (u32 index = (u32)(share * span); index < end; index++) {
        u64 *cell = words + index * t->cell_step;
        merge_copies(t, cell, false);
        if (!cell[t->form.count * t->word_step]) {
            has_empty = true;
            continue;
        }
        const i64 column = table->first_column + index % columns;
        const i64 key = clr_key_of(sink, table->first_group + index / columns, column);
        if (key / PAGE_CELLS != sheet->head.number || list.count == PAGE_CELLS)
            add_listed(sheet, &list);
        list.slots[list.count] = clr_slot_of(sheet, key);
        list.positions[list.count] =
            t->form.position
                ? position_in_whole(problem, cell[t->form.position * t->word_step], column)
                : 0;
        list.cells[list.count++] = cell;
    }
    add_listed(sheet, &list);
    if (has_empty) sink->has_empty = true;
    return clr_return_sheet(sheet, error);
}

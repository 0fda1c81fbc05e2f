#include "run/finish_partial.h"

#include <stdlib.h>

#include "run/float_mode.h"
#include "run/grouped/grouped.h"
#include "run/grouped_call.h"
#include "state/sink.h"

enum { SHARE_PAGES = 16 };

typedef struct {
    const clr_partial *partial;
    clr_finished *finished;
    i64 pages;
    int parts;          /* 2 if the first result is complex */
    finish_job jobs[2]; /* for its real part with all other results, and for its imaginary part */
    bool swaps;         /* the imaginary part is that of complex elements, and so comes from y */
    bool may_overflow;
} finishing;

/* ---- A page as a table ---- */

static void lay_out(cell_form *form, const clr_page_head *head, bool needs_y) {
    form->greatest = PART_GREATEST;
    form->least = PART_LEAST;
    form->position = PART_POSITION;
    form->count = PART_COUNT;
    form->nonzero = PART_NONZERO;
    form->words = WORD_PARTS;
    for (int of = 0; of < CELL_SUMS; of++) {
        const clr_span span = head->spans[PART_OF_SUM(of)];
        const bool is_needed = form->fields & FIELD_SUM(of) || (of == OF_Y && needs_y);
        form->sums[of] = (sum_form){form->words, 0, 0};
        if (!is_needed || !span.planes) continue;
        form->sums[of] = (sum_form){form->words, 2 * span.place, 2 * span.planes - 1};
        form->words += form->sums[of].limbs;
    }
}

static void swap_x_and_y(cell_form *form, u64 *flags) {
    const sum_form x = form->sums[OF_X];
    form->sums[OF_X] = form->sums[OF_Y];
    form->sums[OF_Y] = x;
    for (int k = 0; k < PAGE_CELLS; k++) {
        const u64 difference = clr_specials_in(flags[k], OF_X) ^ clr_specials_in(flags[k], OF_Y);
        flags[k] ^= difference << SPECIALS_SHIFT(OF_X) | difference << SPECIALS_SHIFT(OF_Y);
    }
}

/* The fast tier of a norm goes by the specials of the squares, which cells do not keep. */
static void flag_squares(u64 *flags) {
    for (int k = 0; k < PAGE_CELLS; k++) {
        const unsigned own = clr_specials_in(flags[k], OF_X) | clr_specials_in(flags[k], OF_Y);
        const u64 special = own & SPECIAL_NAN ? SPECIAL_NAN : SPECIAL_POSITIVE_INFINITY;
        if (own) flags[k] |= special << SPECIALS_SHIFT(OF_XX);
    }
}

/* Tells the hidden cells, and takes off their marks. Returns a bound on the counts. */
static i64 survey_counts(clr_finished *finished, u64 *table, i64 first, int cells) {
    const i64 *counts = (const i64 *)table + (i64)PART_COUNT * TABLE_ROW_WORDS;
    i64 least = INT64_MAX, any = 0;
    for (int k = 0; k < cells; k++) any |= counts[k], least = lesser(least, counts[k]);
    if (finished->hidden) {
        least = INT64_MAX;
        for (int k = 0; k < cells; k++) {
            finished->hidden[first + k] = !counts[k] && !(table[k] & FLAG_SEEN);
            if (!finished->hidden[first + k]) least = lesser(least, counts[k]);
        }
    }
    for (int k = 0; k < cells; k++) table[k] &= ~(u64)FLAG_SEEN;
    for (i64 known = finished->least_count; least < known;)
        atomic_compare_exchange_weak(&finished->least_count, &known, least);
    return any;
}

/* ---- Finishing ---- */

static void interleave(u8 *to, const u8 *from, int cells, int type) {
    const i64 bytes = TYPE_BYTES(type);
    for (int k = 0; k < cells; k++)
        store_bits(to + 2 * bytes * k, type, load_bits(from + bytes * k, type));
}

/* `j` has the table, whose first cell is the output `first`. */
static clr_status finish_part(const finishing *f, int part, finish_job j, u64 *table, i64 first,
                              clr_error *error) {
    u64 plane[PAGE_CELLS];
    u8 out_of_range[PAGE_CELLS];
    j.output_count = f->jobs[part].output_count;
    for (u32 k = 0; k < j.output_count; k++) {
        j.outputs[k] = f->jobs[part].outputs[k];
        j.outputs[k].offset_bytes =
            (i64)(uintptr_t)f->finished->results[k] + first * TYPE_BYTES(j.outputs[k].type);
    }
    if (f->parts == 2) j.outputs[0].offset_bytes = (i64)(uintptr_t)plane;
    if (f->may_overflow) j.outputs[j.output_count++] = clr_range_output(out_of_range);
    if (part == 1 && f->swaps) swap_x_and_y(&j.table.form, table);
    if (j.outputs[0].formula == FORMULA_ROOT) flag_squares(table);

    const i64 redone = clr_finish_cells(&j, table, 0);
    if (redone) f->finished->redone += redone;
    const int type = j.outputs[0].type, cells = (int)j.table.cells;
    if (f->parts == 2)
        interleave((u8 *)f->finished->results[0] + (2 * first + part) * TYPE_BYTES(type),
                   (const u8 *)plane, cells, type);
    return clr_check_range(f->may_overflow ? out_of_range : NULL, cells, error);
}

static clr_status finish_page(const finishing *f, const clr_page *page, const clr_page *next,
                              i64 number, clr_pages *memory, clr_error *error) {
    const i64 columns = f->partial->columns, stride = clr_key_stride(columns);
    const i64 key = number * PAGE_CELLS, first = key / stride * columns + key % stride;
    const i64 left =
        columns < PAGE_CELLS ? f->finished->groups * columns - key : columns - key % stride;
    finish_job j = f->jobs[0];
    j.table.cells = j.span = (u32)lesser(left, PAGE_CELLS);
    lay_out(&j.table.form, &page->head, f->swaps);
    CLR_TRY(clr_grow(memory, (i64)j.table.form.words * TABLE_ROW_WORDS * 8, error));
    u64 *table = memory->start;
    clr_best_sheet_loops()->unpack(page, next, &j.table.form, table);
    j.rows = survey_counts(f->finished, table, first, (int)j.table.cells);
    if (j.table.form.fields & FIELD_POSITION)
        j.rows = -1; /* A result is `rows` less the word, which is the inverted position. */
    for (int part = 0; part < f->parts; part++)
        CLR_TRY(finish_part(f, part, j, table, first, error));
    return CLR_OK;
}

static clr_status finish_share(void *context, i64 share, int worker, clr_error *error) {
    (void)worker;
    static const clr_page blank = {.cells = PAGE_CELLS};
    const finishing *f = context;
    const clr_partial *partial = f->partial;
    const i64 first = share * SHARE_PAGES, end = lesser(first + SHARE_PAGES, f->pages);
    clr_pages memory = {0};
    clr_status status = CLR_OK;
    for (i64 number = first, at = clr_find_page(partial, first); number < end && !status;
         number++) {
        const bool exists = at < partial->page_count && partial->pages[at]->head.number == number;
        const clr_page *page = exists ? partial->pages[at++] : &blank;
        status = finish_page(f, page, clr_page_at(partial, at), number, &memory, error);
    }
    clr_release(&memory);
    return status;
}

static void make_job(clr_request request, const clr_result_form *form, int part, finish_job *j) {
    if (form->dtypes[0].is_complex) request.part = part ? CLR_IMAGINARY_PART : CLR_REAL_PART;
    if (part) request.statistic_count = 1;
    clr_grouped_problem problem;
    clr_make_grouped_problem(&request, form, &problem);
    if (problem.outputs[0].formula == FORMULA_PEAK) problem.form.fields |= FIELD_LEAST;
    const clr_table table = {.form = {problem.form, 0, 1, TABLE_ROW_WORDS, .copies = 1}};
    clr_make_finish_job(&problem, &table, j);
    j->gap = 0;
}

clr_status clr_finish_partial(const clr_partial *partial, const clr_request *request,
                              const clr_result_form *form, clr_finished *finished,
                              clr_error *error) {
    const clr_array *arrays = request->arrays;
    finishing f = {partial, finished,
                   divide_up(finished->groups * clr_key_stride(partial->columns), PAGE_CELLS),
                   .parts = 1 + form->dtypes[0].is_complex,
                   .may_overflow = clr_may_overflow(request)};
    f.swaps = f.parts == 2 && (arrays[CLR_X].dtype.is_complex || arrays[CLR_Y].dtype.is_complex);
    for (int part = 0; part < f.parts; part++) make_job(*request, form, part, &f.jobs[part]);
    finished->least_count = INT64_MAX;

    const i64 shares = divide_up(f.pages, SHARE_PAGES);
    const int limit = shares > 1 ? clr_thread_count(&request->settings) : 1;
    clr_progress progress = {.watcher = request->watcher};
    const clr_work work = {finish_share, &f,       shares, (int)lesser(limit, divide_up(shares, 2)),
                           limit,        &progress};
    clr_float_mode mode;
    clr_enter_standard_mode(&mode);
    const clr_status status = shares ? clr_share_work(&work, &(int){0}, error) : CLR_OK;
    clr_restore_mode(&mode);
    return status;
}

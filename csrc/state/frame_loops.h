/* Part of host_kernels.c: adds elements straight to a sheet. A frame is one row of a strip, and so
 * has an element for each of some neighbouring cells. No table is made, and none is surveyed.
 *
 * A last vector may reach beyond its cells, and beyond the sheet's row. It adds zeros there. */
#ifndef CLR_STATE_FRAME_LOOPS_H
#define CLR_STATE_FRAME_LOOPS_H

#include "kernels/grouped/cpu/batch_terms.h"
#include "state/sheet_loops.h"

/* A piece of a term has at most 55 bits. */
enum { FRAMES_BETWEEN_CARRIES = 128 };

/* Up to BATCH_ITEMS elements of one frame, and where they go. */
typedef struct {
    const tile_job *j;
    tile_memory m;
    batch_part part;
    clr_sheet *sheet;
    int slot;
} frame;

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `k` */
#define EACH_VECTOR(k, f) for (int k = 0, end_ = (f)->part.end; (k) < end_; (k) += LANES)

INLINE void add_vector(void *to, longs terms) { STORE(i64, LOAD(i64, to) + terms, to); }

/* Asked for all at once, most of the lines would hold up the loops. */
INLINE void fetch_some(clr_sheet *sheet) {
    for (int line = 0; line < 8 && sheet->unfetched_bytes > 0; line++) {
        sheet->unfetched_bytes -= 64;
        PREFETCH((uintptr_t)sheet->earlier_page + (uintptr_t)sheet->unfetched_bytes, 2);
        PREFETCH((uintptr_t)sheet->memory + (uintptr_t)sheet->unfetched_bytes, 2);
    }
}

/* ---- Reading ---- */

/* Each vector of the part has so many `lanes`. */
INLINE bool read_vectors(additions *a, const frame *f, batch_part p, int lanes) {
    const tile_job *j = f->j;
    for (int k = p.first; k < p.end; k += LANES) {
        longs keeps = LANE_NUMBERS(i64) < lanes;
        if (j->masked)
            keeps &= load_keeps(j, address_in(j, f->m, TILE_MASK, p.outer, (i64)f->part.inner + k),
                                j->at[TILE_MASK].inner, lanes);
        STORE(i64, keeps, a->counts + k);
    }
    if (j->skip_nan) {
        u64 *flags = clr_sheet_words(f->sheet, PART_FLAGS) + f->slot;
        for (int k = p.first; k < p.end; k += LANES)
            STORE(u64, LOAD(u64, flags + k) | (LOAD(u64, a->counts + k) & FLAG_SEEN), flags + k);
    }
    return read_factors(a, j, f->m, p, lanes);
}

INLINE void read_frame(additions *a, const frame *f) {
    const int rest = f->part.end % LANES, whole = f->part.end - rest;
    const batch_part most = {f->part.outer, f->part.inner, 0, whole};
    const batch_part last = {f->part.outer, f->part.inner + (u32)whole, whole, f->part.end};
    bool has_specials = read_vectors(a, f, most, LANES);
    if (rest) has_specials |= read_vectors(a, f, last, rest);
    if (!has_specials) return;
    tile_memory m = f->m;
    m.table = clr_sheet_words(f->sheet, PART_FLAGS) + f->slot;
    flag_specials(a, f->j, m, f->part);
}

/* ---- Extremes ---- */

/* With a constant type and step, the compiler makes vector code of it. */
INLINE void raise_keys(u64 *restrict keys, const u64 *counts, const u8 *at, i64 step, int items,
                       int type, int stored_type, bool reversed) {
    for (int k = 0; k < items; k++) {
        const u64 key = key_of(load_bits(at + k * step, stored_type), type, reversed) & counts[k];
        keys[k] = key > keys[k] ? key : keys[k];
    }
}

OUTLINE void add_extreme(const additions *a, const frame *f, int part) {
    u64 *keys = clr_sheet_words(f->sheet, part) + f->slot;
    const u8 *at = address_in(f->j, f->m, OPERAND_X, f->part.outer, f->part.inner);
    const i64 step = f->j->at[OPERAND_X].inner;
    const int type = f->j->table.form.types[OPERAND_X], items = f->part.end;
    const bool reversed = part == PART_LEAST;
    if (type == TYPE_F32 && step == 4)
        raise_keys(keys, a->counts, at, 4, items, TYPE_F32, TYPE_F32, reversed);
    else if (type == TYPE_F64 && step == 8)
        raise_keys(keys, a->counts, at, 8, items, TYPE_F64, TYPE_F64, reversed);
    else
        raise_keys(keys, a->counts, at, step, items, type, type == TYPE_F32 ? type : TYPE_U64,
                   reversed);
}

/* ---- Sums ---- */

INLINE void list_terms_of(additions *a, const cell_form *form, int of, int items, int element) {
    switch (degree_of(of, is_weighted(form->fields))) {
    case 1: find_pieces(a, form, of, items, element, 1, 32, -LOWEST_PLACE); break;
    case 2: find_pieces(a, form, of, items, element, 2, 32, -LOWEST_PLACE); break;
    case 3: find_pieces(a, form, of, items, element, 3, 32, -LOWEST_PLACE); break;
    default: find_pieces(a, form, of, items, element, MOST_DEGREE, 32, -LOWEST_PLACE); break;
    }
}

INLINE void list_terms(additions *a, const cell_form *form, int of, int items) {
    switch (form->element) {
    case TYPE_F32: list_terms_of(a, form, of, items, TYPE_F32); break;
    case TYPE_F64: list_terms_of(a, form, of, items, TYPE_F64); break;
    case TYPE_I64: list_terms_of(a, form, of, items, TYPE_I64); break;
    default: list_terms_of(a, form, of, items, ANY_LONG); break;
    }
}

/* The terms of neighbours start in few rows. Each of those takes the terms that start there. */
OUTLINE void add_terms(additions *a, const frame *f, int of) {
    const cell_form *form = &f->j->table.form;
    const int pieces = TERM_PIECES(form->element, degree_of(of, is_weighted(form->fields)));
    fetch_some(f->sheet);
    list_terms(a, form, of, f->part.end);
    u32 least = UINT32_MAX; /* where the -1 of a zero comes last */
    i32 greatest = -1;
    for (int k = 0; k < f->part.end; k++) {
        least = (u32)a->limbs[k] < least ? (u32)a->limbs[k] : least;
        greatest = (i32)a->limbs[k] > greatest ? (i32)a->limbs[k] : greatest;
    }
    for (i64 limb = least; limb <= greatest; limb++) {
        for (int piece = 0; piece < pieces; piece++) {
            i64 *row = clr_sheet_row(f->sheet, of, (int)limb + LOWEST_PLACE + piece) + f->slot;
            fetch_some(f->sheet);
            EACH_VECTOR(k, f) {
                const longs starts_here = LOAD(i64, a->limbs + k) == limb;
                add_vector(row + k, LOAD(i64, a->pieces[piece] + k) & starts_here);
            }
        }
    }
}

/* ---- Frames ---- */

INLINE void add_batch_of(additions *a, const frame *f) {
    const int fields = f->j->table.form.fields;
    fetch_some(f->sheet);
    read_frame(a, f);
    u64 *counts = clr_sheet_words(f->sheet, PART_COUNT) + f->slot;
    EACH_VECTOR(k, f) add_vector(counts + k, -LOAD(i64, a->counts + k));
    if (fields & FIELD_GREATEST) add_extreme(a, f, PART_GREATEST);
    if (fields & FIELD_LEAST) add_extreme(a, f, PART_LEAST);
    for (int of = 0; of < CELL_SUMS; of++)
        if (fields & FIELD_SUM(of)) add_terms(a, f, of);
}

/* All frames of a group, for the strip's columns that are in one page. */
static void add_to_page(additions *a, clr_sheet *sheet, const clr_strip_job *job, i64 group,
                        index_range columns, int slot) {
    frame f = {job->tile, job->memory, .sheet = sheet};
    for (u32 at = job->starts[group], frames = 1; at < job->starts[group + 1]; at++, frames++) {
        for (u32 column = columns.first; column < columns.end; column += BATCH_ITEMS) {
            f.part = (batch_part){job->order ? job->order[at] : at, column, 0,
                                  (int)lesser(columns.end - column, BATCH_ITEMS)};
            f.slot = slot + (int)(column - columns.first);
            add_batch_of(a, &f);
        }
        if (frames % FRAMES_BETWEEN_CARRIES == 0)
            for (int of = 0; of < CELL_SUMS; of++) carry_sum(sheet, of);
    }
}

static void add_frames(clr_sheet *sheet, const clr_strip_job *job, i64 first_column) {
    additions a;
    for (int k = 0; k < BATCH_ITEMS; k++) a.cells[k] = (u64)k;
    for (i64 group = job->first_group; group < job->end_group; group++) {
        if (job->starts[group] == job->starts[group + 1]) continue;
        for (index_range columns = {0, 0}; (columns.first = columns.end) < job->tile->inner;) {
            const i64 key = clr_key_of(sheet->sink, group, first_column + columns.first);
            columns.end = (u32)lesser(job->tile->inner, columns.first + clr_keys_in_page(key));
            const int slot = clr_turn_to(sheet, key, (int)(columns.end - columns.first));
            add_to_page(&a, sheet, job, group, columns, slot);
        }
    }
}

#endif

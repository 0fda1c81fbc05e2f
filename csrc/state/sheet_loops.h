/* Part of host_kernels.c: between pages and sheets. The loops go over all slots of a page and have
 * no branches, so that they become vectors. */
#ifndef CLR_STATE_SHEET_LOOPS_H
#define CLR_STATE_SHEET_LOOPS_H

#include "state/sheet.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `k` */
#define EACH_SLOT(k) for (int k = 0; (k) < PAGE_CELLS; (k)++)

/* ---- Reading a page ---- */

/* The slot of each cell, unless all slots have one. */
INLINE void list_slots(const clr_page *page, u8 *slots) {
    for (int k = 0; page->cells < PAGE_CELLS && k < PAGE_CELLS / 64; k++)
        for (u64 bits = page->head.slots[k]; bits; bits &= bits - 1)
            *slots++ = (u8)(64 * k + __builtin_ctzll(bits));
}

typedef struct {
    const u32 *next;
    uintptr_t ahead; /* from there to the same place in the next page */
    int cells;
    u8 slots[PAGE_CELLS];
    u32 spread[PAGE_CELLS];
} plane_reader;

INLINE void begin_reading(plane_reader *r, const clr_page *page, const clr_page *next) {
    r->next = page->digits;
    r->ahead = next ? (uintptr_t)next - (uintptr_t)page : 0;
    PREFETCH(next, 2);
    r->cells = page->cells;
    list_slots(page, r->slots);
    if (r->cells < PAGE_CELLS) memset(r->spread, 0, sizeof r->spread);
}

/* With a digit for each slot. It lasts until the next plane is read. */
INLINE const u32 *next_plane(plane_reader *r) {
    const u32 *digits = r->next;
    for (int k = 0; r->ahead && k < r->cells; k += 16)
        PREFETCH((uintptr_t)(digits + k) + r->ahead, 2);
    r->next += r->cells;
    if (r->cells == PAGE_CELLS) return digits;
    for (int k = 0; k < r->cells; k++) r->spread[r->slots[k]] = digits[k];
    return r->spread;
}

INLINE void read_words(plane_reader *r, clr_span span, u64 *restrict words) {
    if (!span.planes) memset(words, 0, PAGE_CELLS * sizeof *words);
    for (int plane = 0; plane < span.planes; plane++) {
        const u32 *restrict digits = next_plane(r);
        const int shift = 32 * (span.place + plane);
        if (plane == 0)
            EACH_SLOT(k) words[k] = (u64)digits[k] << shift;
        else
            EACH_SLOT(k) words[k] |= (u64)digits[k] << shift;
    }
}

INLINE void add_counts(clr_sheet *sheet, int part, const u64 *restrict counts) {
    u64 *restrict own = clr_sheet_words(sheet, part), any = 0;
    EACH_SLOT(k) any |= own[k] += counts[k];
    if (any >> 63)
        clr_fail_sheet(sheet, CLR_BAD_VALUE, "an output would have 2**63 elements or more");
}

/* A page that has positions has one of the keys, whose planes may all be zeros. */
INLINE void add_keys(clr_sheet *sheet, plane_reader *r, const clr_span *spans) {
    u64 keys[PART_POSITION + 1][PAGE_CELLS];
    const bool has_positions = spans[PART_POSITION].planes;
    for (int part = PART_GREATEST; part <= PART_POSITION; part++)
        if (spans[part].planes || has_positions) read_words(r, spans[part], keys[part]);

    if (has_positions) {
        const bool is_least = spans[PART_LEAST].planes || sheet->head.spans[PART_LEAST].planes;
        const int part = is_least ? PART_LEAST : PART_GREATEST;
        u64 *own = clr_sheet_words(sheet, part), *positions = clr_sheet_words(sheet, PART_POSITION);
        EACH_SLOT(k) clr_raise_key(own, positions, k, keys[part][k], keys[PART_POSITION][k]);
        return;
    }
    for (int part = PART_GREATEST; part <= PART_LEAST; part++) {
        if (!spans[part].planes) continue;
        u64 *restrict own = clr_sheet_words(sheet, part);
        EACH_SLOT(k) own[k] = keys[part][k] > own[k] ? keys[part][k] : own[k];
    }
}

static void add_page(clr_sheet *sheet, const clr_page *page, const clr_page *next) {
    const clr_span *spans = page->head.spans;
    plane_reader r;
    u64 words[PAGE_CELLS];
    begin_reading(&r, page, next);
    for (int k = 0; k < PAGE_CELLS / 64; k++) sheet->head.slots[k] |= page->head.slots[k];
    if (spans[PART_FLAGS].planes) {
        u64 *restrict flags = clr_sheet_words(sheet, PART_FLAGS);
        read_words(&r, spans[PART_FLAGS], words);
        EACH_SLOT(k) flags[k] |= words[k];
    }
    add_keys(sheet, &r, spans);
    for (int part = PART_COUNT; part <= PART_NONZERO; part++) {
        if (!spans[part].planes) continue;
        read_words(&r, spans[part], words);
        add_counts(sheet, part, words);
    }
    for (int of = 0; of < CELL_SUMS; of++) {
        const clr_span span = spans[PART_OF_SUM(of)];
        for (int plane = 0; plane < span.planes; plane++) {
            const u32 *restrict digits = next_plane(&r);
            i64 *restrict row = clr_sheet_row(sheet, of, span.place + plane);
            if (plane < span.planes - 1)
                EACH_SLOT(k) row[k] += digits[k];
            else
                EACH_SLOT(k) row[k] += (i32)digits[k];
        }
    }
}

/* The words are the parts in their order. A digit is the first of two limbs. */
static void unpack(const clr_page *page, const clr_page *next, const cell_form *form, u64 *table) {
    plane_reader r;
    begin_reading(&r, page, next);
    for (int part = 0; part < WORD_PARTS; part++)
        if (part == PART_FLAGS || form->fields & FIELD_OF_PART(part))
            read_words(&r, page->head.spans[part], table + (i64)part * TABLE_ROW_WORDS);
        else
            r.next += (i64)page->head.spans[part].planes * r.cells;
    for (int of = 0; of < CELL_SUMS; of++) {
        const int planes = page->head.spans[PART_OF_SUM(of)].planes;
        const sum_form sum = form->sums[of];
        if (!sum.limbs) r.next += (i64)planes * r.cells;
        for (int limb = 0; limb < sum.limbs; limb += 2) {
            const u32 *restrict digits = next_plane(&r);
            u64 *restrict row = table + (i64)(sum.word + limb) * TABLE_ROW_WORDS;
            if (limb < sum.limbs - 1)
                EACH_SLOT(k) row[k] = digits[k], row[TABLE_ROW_WORDS + k] = 0;
            else
                EACH_SLOT(k) row[k] = (u64)(i32)digits[k];
        }
    }
}

/* ---- Packing a sheet ---- */

INLINE u64 any_bits(const u64 *words) {
    u64 any = 0;
    EACH_SLOT(k) any |= words[k];
    return any;
}

INLINE bool fits_a_digit(const i64 *row) {
    u64 any = 0;
    EACH_SLOT(k) any |= (u64)row[k] + ((u64)1 << 31);
    return !(any >> 32);
}

/* Leaves unsigned digits, and a signed one at the top. */
static void carry_sum(clr_sheet *sheet, int of) {
    const clr_span *span = &sheet->head.spans[PART_OF_SUM(of)];
    for (int place = span->place; span->planes; place++) {
        i64 *restrict row = clr_sheet_row(sheet, of, place);
        const bool is_top = place == span->place + span->planes - 1;
        if (is_top && (fits_a_digit(row) || place == END_PLACE - 1)) return;
        i64 *restrict above = clr_sheet_row(sheet, of, place + 1);
        EACH_SLOT(k) above[k] += row[k] >> 32, row[k] &= 0xffffffff;
    }
}

INLINE bool only_extends_sign(const i64 *row, const i64 *below) {
    u32 any = 0;
    EACH_SLOT(k) any |= (u32)(row[k] ^ (i32)below[k] >> 31);
    return !any;
}

/* Of a sum that has been carried. */
INLINE void trim_sum(clr_span *span, i64 rows[PLACES][PAGE_CELLS]) {
    int first = span->place - LOWEST_PLACE, end = first + span->planes;
    while (first < end && !any_bits((const u64 *)rows[first])) first++;
    while (end - first > 1 && only_extends_sign(rows[end - 1], rows[end - 2])) end--;
    *span = (clr_span){(i16)(first < end ? first + LOWEST_PLACE : 0), (i16)(end - first)};
}

INLINE void trim_word(clr_span *span, const u64 *words) {
    const u64 any = any_bits(words);
    const bool low = (u32)any, high = any >> 32;
    *span = (clr_span){(i16)(high && !low), (i16)(low + high)};
}

/* Returns whether anything is left. */
INLINE bool trim_sheet(clr_sheet *sheet) {
    clr_span *spans = sheet->head.spans;
    if (spans[PART_FLAGS].planes && spans[PART_COUNT].planes)
        EACH_SLOT(k) sheet->words[PART_FLAGS][k] &= sheet->words[PART_COUNT][k] ? ~FLAG_SEEN : ~0U;
    bool has_planes = false;
    for (int part = 0; part < PARTS; part++) {
        if (!spans[part].planes) continue;
        if (part < WORD_PARTS) {
            trim_word(&spans[part], sheet->words[part]);
        } else {
            carry_sum(sheet, part - WORD_PARTS);
            trim_sum(&spans[part], sheet->rows[part - WORD_PARTS]);
        }
        has_planes |= spans[part].planes > 0;
    }
    return has_planes;
}

INLINE void write_planes(clr_page *page, const clr_sheet *sheet) {
    u8 slots[PAGE_CELLS];
    list_slots(page, slots);
    const int cells = page->cells;
    u32 *restrict digits = page->digits;
    for (int part = 0; part < PARTS; part++) {
        const clr_span span = page->head.spans[part];
        for (int place = span.place; place < span.place + span.planes; place++, digits += cells) {
            const bool is_word = part < WORD_PARTS;
            const u64 *restrict row =
                is_word ? sheet->words[part]
                        : (const u64 *)sheet->rows[part - WORD_PARTS][place - LOWEST_PLACE];
            const int shift = is_word ? 32 * place : 0;
            if (cells == PAGE_CELLS)
                EACH_SLOT(k) digits[k] = (u32)(row[k] >> shift);
            else
                for (int k = 0; k < cells; k++) digits[k] = (u32)(row[slots[k]] >> shift);
        }
    }
}

static clr_page *pack(clr_sheet *sheet) {
    const bool is_due = !sheet->failure && trim_sheet(sheet);
    clr_page *page = is_due ? clr_new_page(&sheet->head, sheet->memory) : NULL;
    if (is_due) sheet->memory = NULL;
    if (page) write_planes(page, sheet);
    if (is_due && !page) clr_fail_sheet(sheet, CLR_NO_MEMORY, NO_MEMORY_FOR_STATE);
    sheet->head = (clr_page_head){.number = BLANK};
    return page;
}

#endif

/* The life of a sheet: from its sink, through some pages, and back. */
#include <stdlib.h>

#include "state/sheet.h"

void clr_fail_sheet(clr_sheet *sheet, clr_status status, const char *failure) {
    if (sheet->failure) return;
    sheet->status = status;
    sheet->failure = failure;
}

bool clr_list_page(clr_page_list *list, clr_page *page) {
    if (list->count == list->capacity) {
        const i64 capacity = 2 * list->capacity + 16;
        void *pages = realloc((void *)list->pages, (size_t)capacity * sizeof(clr_page *));
        if (!pages) {
            clr_release_page(page);
            return false;
        }
        *list = (clr_page_list){(clr_page **)pages, list->count, capacity};
    }
    list->pages[list->count++] = page;
    return true;
}

void clr_clear_list(clr_page_list *list) {
    for (i64 k = 0; k < list->count; k++) clr_release_page(list->pages[k]);
    free((void *)list->pages);
    *list = (clr_page_list){0};
}

clr_sheet *clr_take_sheet(clr_sink *sink) {
    pthread_mutex_lock(&sink->lock);
    clr_sheet *sheet = sink->idle_sheets;
    if (sheet) sink->idle_sheets = sheet->next;
    pthread_mutex_unlock(&sink->lock);
    if (sheet || !(sheet = aligned_alloc(_Alignof(clr_sheet), sizeof *sheet))) return sheet;
    sheet->head = (clr_page_head){.number = BLANK};
    sheet->memory = NULL;
    sheet->sink = sink;
    sheet->loose = (clr_page_list){0};
    sheet->failure = NULL;
    return sheet;
}

clr_page *clr_pack_sheet(clr_sheet *sheet) {
    clr_sink *sink = sheet->sink;
    clr_page *page = clr_best_sheet_loops()->pack(sheet);
    const i64 bytes = page && sink->most_bytes ? clr_page_bytes(page) : 0;
    if (bytes && atomic_fetch_add(&sink->new_bytes, bytes) + bytes > sink->most_bytes)
        clr_fail_sheet(sheet, CLR_NO_MEMORY, "the partial state exceeds its limit");
    return page;
}

static void mark_counted(clr_sheet *sheet) {
    const u64 *counts = clr_sheet_words(sheet, PART_COUNT);
    u64 *flags = clr_sheet_words(sheet, PART_FLAGS);
    for (int slot = 0; slot < PAGE_CELLS; slot++) flags[slot] |= counts[slot] ? FLAG_SEEN : 0;
    sheet->head.spans[PART_COUNT].planes = 0;
}

static void end_page(clr_sheet *sheet) {
    clr_sink *sink = sheet->sink;
    const clr_partial *earlier = sink->earlier;
    const i64 number = sheet->head.number;
    if (number == BLANK) return;
    if (sink->only_marks) mark_counted(sheet);

    const i64 at = clr_find_page(earlier, number);
    const bool is_held = at < earlier->page_count && earlier->pages[at]->head.number == number;
    clr_page *old = is_held ? atomic_exchange(&sink->held[at], NULL) : NULL;
    if (old) clr_best_sheet_loops()->add_page(sheet, old, NULL);
    clr_page *page = clr_pack_sheet(sheet);
    if (old)
        atomic_store_explicit(&sink->held[at], page, memory_order_release);
    else if (page && !clr_list_page(&sheet->loose, page))
        clr_fail_sheet(sheet, CLR_NO_MEMORY, NO_MEMORY_FOR_STATE);
    if (old != clr_page_at(earlier, at)) clr_release_page(old);
}

clr_status clr_return_sheet(clr_sheet *sheet, clr_error *error) {
    clr_sink *sink = sheet->sink;
    end_page(sheet);
    const clr_status status =
        sheet->failure ? clr_fail(error, sheet->status, "%s", sheet->failure) : CLR_OK;
    pthread_mutex_lock(&sink->lock);
    sheet->next = sink->idle_sheets;
    sink->idle_sheets = sheet;
    pthread_mutex_unlock(&sink->lock);
    return status;
}

static void begin_page(clr_sheet *sheet, i64 number) {
    const clr_partial *earlier = sheet->sink->earlier;
    const i64 at = clr_find_page(earlier, number);
    const clr_page *page = sheet->earlier_page = clr_page_at(earlier, at);
    PREFETCH(clr_page_at(earlier, at + 1), 2);
    sheet->head.number = number;
    sheet->unfetched_bytes = page && page->head.number == number ? clr_page_bytes(page) : 0;
    if (sheet->unfetched_bytes && !sheet->memory)
        sheet->memory = malloc((size_t)sheet->unfetched_bytes);
}

int clr_turn_to(clr_sheet *sheet, i64 key, int count) {
    if (sheet->head.number != key / PAGE_CELLS) {
        end_page(sheet);
        begin_page(sheet, key / PAGE_CELLS);
    }
    const int first = (int)(key % PAGE_CELLS);
    for (int slot = first, bits = 0; slot < first + count; slot += bits) {
        bits = (int)lesser(first + count - slot, 64 - slot % 64);
        sheet->head.slots[slot / 64] |= ~(u64)0 >> (64 - bits) << slot % 64;
    }
    return first;
}

void clr_widen_sheet(clr_sheet *sheet, int of, int place) {
    clr_span *span = &sheet->head.spans[PART_OF_SUM(of)];
    if (!span->planes) span->place = (i16)place;
    const int end = span->place + span->planes;
    const int first_new = place < span->place ? place : end;
    const int count = place < span->place ? span->place - place : place + 1 - end;
    memset(sheet->rows[of][first_new - LOWEST_PLACE], 0, (size_t)count * sizeof **sheet->rows);
    *span = (clr_span){(i16)lesser(place, span->place), (i16)(span->planes + count)};
}

void clr_add_big(clr_sheet *sheet, int slot, int of, const clr_big *term) {
    for (int k = 0; k < term->count; k++)
        clr_sheet_row(sheet, of, term->place + k)[slot] +=
            term->negative ? -(i64)term->digits[k] : term->digits[k];
}

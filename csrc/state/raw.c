#include <stdlib.h>

#include "state/format.h"

static size_t digit_bytes(const clr_page *page) {
    return (size_t)clr_page_bytes(page) - sizeof *page;
}

i64 clr_raw_bytes(const clr_partial *partial) {
    size_t bytes = 0;
    for (i64 k = 0; k < partial->page_count; k++)
        bytes += sizeof(clr_page_head) + digit_bytes(partial->pages[k]);
    return (i64)bytes;
}

void clr_write_raw(const clr_partial *partial, u8 *to) {
    for (i64 k = 0; k < partial->page_count; k++) {
        const clr_page *page = partial->pages[k];
        memcpy(to, &page->head, sizeof page->head);
        memcpy(to + sizeof page->head, page->digits, digit_bytes(page));
        to += sizeof page->head + digit_bytes(page);
    }
}

static bool fits_a_sheet(const clr_page_head *head) {
    for (int part = 0; part < PARTS; part++) {
        const clr_span span = head->spans[part];
        const int low = part < WORD_PARTS ? 0 : LOWEST_PLACE,
                  end = part < WORD_PARTS ? 2 : END_PLACE;
        if (span.planes < 0 || span.place < low || span.place + span.planes > end) return false;
    }
    return true;
}

clr_status clr_read_raw(clr_partial *partial, clr_reader reader, clr_error *error) {
    clr_page_head head;
    const size_t most_pages = (size_t)(reader.end - reader.next) / sizeof head;
    partial->pages = (clr_page **)malloc((most_pages + 1) * sizeof(clr_page *));
    if (!partial->pages) return clr_no_memory(error);
    for (i64 last = -1; reader.end - reader.next >= (i64)sizeof head; last = head.number) {
        memcpy(&head, reader.next, sizeof head);
        if (head.number <= last || !fits_a_sheet(&head)) break;
        clr_page *page = clr_new_page(&head, NULL);
        if (!page) return clr_no_memory(error);
        partial->pages[partial->page_count++] = page;
        partial->bytes += clr_page_bytes(page);
        if ((size_t)(reader.end - reader.next) < sizeof head + digit_bytes(page)) break;
        memcpy(page->digits, reader.next + sizeof head, digit_bytes(page));
        reader.next += sizeof head + digit_bytes(page);
    }
    return reader.next == reader.end ? CLR_OK
                                     : clr_fail(error, CLR_BAD_VALUE, "a partial state is damaged");
}

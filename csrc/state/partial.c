#include "state/partial.h"

#include <stdlib.h>

clr_page *clr_new_page(const clr_page_head *head, void *memory) {
    clr_page start = {.users = 1, .head = *head};
    for (int k = 0; k < PAGE_CELLS / 64; k++) start.cells += __builtin_popcountll(head->slots[k]);
    for (int part = 0; part < PARTS; part++) start.planes += head->spans[part].planes;
    clr_page *page = realloc(memory, (size_t)clr_page_bytes(&start));
    if (page)
        *page = start;
    else
        free(memory);
    return page;
}

void clr_release_page(clr_page *page) {
    if (page && atomic_fetch_sub(&page->users, 1) == 1) free(page);
}

void clr_clear_partial(clr_partial *partial) {
    for (i64 k = 0; k < partial->page_count; k++) clr_release_page(partial->pages[k]);
    free((void *)partial->pages);
    *partial = (clr_partial){.columns = partial->columns};
}

i64 clr_find_page(const clr_partial *partial, i64 number) {
    i64 low = 0, high = partial->page_count;
    if (high == 0 || partial->pages[high - 1]->head.number == high - 1) /* none is missing */
        return lesser(number, high);
    while (low < high) {
        const i64 middle = (low + high) / 2;
        if (partial->pages[middle]->head.number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

clr_cell clr_cell_at(const clr_partial *partial, i64 key) {
    const i64 at = clr_find_page(partial, key / PAGE_CELLS);
    const int slot = (int)(key % PAGE_CELLS);
    const clr_page *page = clr_page_at(partial, at);
    if (!page || page->head.number != key / PAGE_CELLS || !clr_has_slot(&page->head, slot))
        return (clr_cell){0};
    int index = __builtin_popcountll(page->head.slots[slot / 64] & (((u64)1 << slot % 64) - 1));
    for (int k = 0; k < slot / 64; k++) index += __builtin_popcountll(page->head.slots[k]);
    return (clr_cell){page, index};
}

/* Returns the span of the digits. */
static clr_span read_digits(clr_cell c, int part, i64 *digits) {
    if (!c.page) return (clr_span){0, 0};
    i64 first = 0;
    for (int before = 0; before < part; before++) first += c.page->head.spans[before].planes;
    const clr_span span = c.page->head.spans[part];
    for (int k = 0; k < span.planes; k++)
        digits[k] = c.page->digits[(first + k) * c.page->cells + c.index];
    return span;
}

u64 clr_cell_word(clr_cell c, int part) {
    i64 digits[2] = {0, 0};
    const clr_span span = read_digits(c, part, digits);
    return ((u64)digits[1] << 32 | (u64)digits[0]) << 32 * span.place;
}

void clr_cell_sum(clr_cell c, int of, clr_big *sum) {
    i64 digits[PLACES];
    const clr_span span = read_digits(c, PART_OF_SUM(of), digits);
    if (span.planes) digits[span.planes - 1] = (i32)digits[span.planes - 1];
    clr_big_set_limbs(sum, digits, span.planes, 32 * span.place);
}

/* A partial state: the fields of any statistic (kernels/stats/table.h) after some of the elements,
 * for each output. States merge exactly, in any order, and are then finished or saved.
 *
 * An output is a cell, by group and then by column, where columns are the kept axes in C order. The
 * cells lie in pages. Only the pages and cells that some element has reached exist, and each page
 * has only the digits that its own cells need. Nothing is modified once it is made, so states share
 * pages, and any number of threads may read them. sink.h makes new ones. */
#ifndef CLR_STATE_PARTIAL_H
#define CLR_STATE_PARTIAL_H

#include <stdatomic.h>

#include "base/error.h"
#include "kernels/arith/bignum.h"
#include "kernels/grouped/job.h"

/* So many cells' working values stay in the first level of the cache. */
enum { PAGE_CELLS = 256 };

/* The parts of a cell are a word of flags, and then the fields in the order of their bits. Extremes
 * are as in kernels/grouped/keys.h. A position is stored inverted, so that the first is the
 * greatest.
 */
enum {
    PART_FLAGS,
    PART_GREATEST,
    PART_LEAST,
    PART_POSITION,
    PART_COUNT,
    PART_NONZERO,
    WORD_PARTS,
    PARTS = WORD_PARTS + CELL_SUMS
};
#define FIELD_OF_PART(part) (1 << ((part)-1))
#define PART_OF_SUM(of) (WORD_PARTS + (of))
STATIC_ASSERT(FIELD_OF_PART(PART_COUNT) == FIELD_COUNT &&
                  FIELD_OF_PART(PART_OF_SUM(OF_X)) == FIELD_X,
              "parts follow the fields");

/* The flags are the SPECIAL_ bits of a table's cell, and this one. It tells a cell whose elements
 * were all skipped from one that masks have left empty, and so only a cell without a count has it.
 */
#define FLAG_SEEN (1U << 30)

/* Digits have 32 bits. The sums of 2^63 fourth powers of doubles stay within these places. */
enum { LOWEST_PLACE = -136, END_PLACE = 136, PLACES = END_PLACE - LOWEST_PLACE };

/* A plane has the digit at one place of each cell. A word has the places 0 and 1. A sum is in two's
 * complement, so its last plane is signed. */
typedef struct {
    i16 place, planes;
} clr_span;

typedef struct {
    i64 number;                 /* the page has the keys from number * PAGE_CELLS on */
    u64 slots[PAGE_CELLS / 64]; /* a bit for each of those that has a cell */
    clr_span spans[PARTS];
} clr_page_head;

typedef struct {
    atomic_int users;
    int cells, planes;
    clr_page_head head;
    _Alignas(16) u32 digits[]; /* by part, by plane, and by cell */
} clr_page;

typedef struct clr_partial {
    i64 columns;
    i64 page_count;
    clr_page **pages; /* by rising number */
    i64 bytes;
} clr_partial;

/* A cell's key is its group times this, plus its column. Groups of many columns start a page each,
 * so the cells of a page are always neighbours in a result. */
INLINE i64 clr_key_stride(i64 columns) {
    return columns < PAGE_CELLS ? columns : divide_up(columns, PAGE_CELLS) * PAGE_CELLS;
}

/* Gives up the pages, and leaves a state without elements. */
void clr_clear_partial(clr_partial *partial);

/* The index of the first page whose number is not less. */
i64 clr_find_page(const clr_partial *partial, i64 number);

/* Null beyond the last. */
INLINE clr_page *clr_page_at(const clr_partial *partial, i64 index) {
    return index < partial->page_count ? partial->pages[index] : NULL;
}

/* Has one user, and digits that are yet to be written. Null if out of memory. It takes over any
 * `memory` from malloc(). */
clr_page *clr_new_page(const clr_page_head *head, void *memory);

/* Gives it one more user. */
INLINE clr_page *clr_share_page(clr_page *page) {
    atomic_fetch_add_explicit(&page->users, 1, memory_order_relaxed);
    return page;
}

/* Null is allowed. */
void clr_release_page(clr_page *page);

INLINE i64 clr_page_bytes(const clr_page *page) {
    return (i64)sizeof *page + (i64)page->planes * page->cells * (i64)sizeof(u32);
}

INLINE bool clr_has_slot(const clr_page_head *head, int slot) {
    return head->slots[slot / 64] >> slot % 64 & 1;
}

/* ---- Single cells, for what need not be quick ---- */

/* Without a page, it reads as zeros. */
typedef struct {
    const clr_page *page;
    int index; /* among the page's cells */
} clr_cell;

clr_cell clr_cell_at(const clr_partial *partial, i64 key);
u64 clr_cell_word(clr_cell c, int part);
void clr_cell_sum(clr_cell c, int of, clr_big *sum);

INLINE unsigned clr_specials_in(u64 flags, int of) {
    return (unsigned)(flags >> SPECIALS_SHIFT(of)) & 7;
}

#endif

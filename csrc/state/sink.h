/* A sink makes a partial state out of an earlier one and what some loops write to it.
 *
 * Each thread writes on a sheet, which is one page with room to add in. When the sheet turns to
 * another page, it takes in the earlier state's page too, and is packed. So an earlier page is read
 * once, or not at all. Several sheets may write the same cell: they are merged at the end, by
 * run/drain_sink.h. */
#ifndef CLR_STATE_SINK_H
#define CLR_STATE_SINK_H

#include <pthread.h>
#include <string.h>

#include "kernels/base/builds_host.h"
#include "state/partial.h"

typedef struct {
    clr_page **pages;
    i64 count, capacity;
} clr_page_list;

typedef struct clr_sheet clr_sheet;

typedef struct clr_sink {
    const clr_partial *earlier;

    /* Its maker may set these too. Zeros are their defaults. */
    bool only_marks;   /* an element is not counted, but its cell gets FLAG_SEEN */
    i64 first_column;  /* of the state, that the call's first is */
    const i64 *groups; /* of the state, for each of the call's; or null if they are the same */
    struct {
        const i64 *values; /* the position in the whole, for each of the call's rows and columns */
        i64 row_step, column_step;
    } positions;
    i64 most_bytes; /* of new pages, beyond which it fails as if out of memory */

    atomic_bool has_empty; /* the loops have left some cell without a count and without a mark */

    /* The rest is the sink's own. `held` borrows the earlier pages, and owns those that replace
     * them. An entry is null while a sheet has taken it. */
    _Atomic(clr_page *) *held;
    clr_page_list loose; /* to be merged with those */
    clr_sheet *idle_sheets;
    pthread_mutex_t lock; /* of those two */
    _Atomic i64 new_bytes;
    bool *taken; /* for the plain loops, which may compute an output twice; the sink frees it */
} clr_sink;

/* Whatever the outcome, clr_close_sink() is due. */
clr_status clr_open_sink(clr_sink *sink, clr_error *error);
void clr_close_sink(clr_sink *sink);

/* Takes in a whole state that has the same columns. */
clr_status clr_pour(clr_sink *sink, const clr_partial *partial, clr_error *error);

INLINE i64 clr_key_of(const clr_sink *sink, i64 group, i64 column) {
    return (sink->groups ? sink->groups[group] : group) * clr_key_stride(sink->earlier->columns) +
           sink->first_column + column;
}

/* ---- Sheets ---- */

/* Only the words and rows that are in use are ever touched. */
struct clr_sheet {
    u64 words[WORD_PARTS][PAGE_CELLS];
    i64 rows[CELL_SUMS][PLACES][PAGE_CELLS]; /* digits that are not yet carried */
    clr_page_head head;                      /* its spans are those in use */

    /* The earlier page, and memory for the packed one, for slow loops to prefetch as they go. */
    const clr_page *earlier_page;
    void *memory;
    i64 unfetched_bytes;

    clr_sink *sink;
    clr_page_list loose;
    const char *failure; /* the first one, which clr_return_sheet() reports; or null */
    clr_status status;
    clr_sheet *next;
} __attribute__((aligned(64)));

/* For one thread until it is returned. Null if out of memory. */
clr_sheet *clr_take_sheet(clr_sink *sink);
clr_status clr_return_sheet(clr_sheet *sheet, clr_error *error);

void clr_fail_sheet(clr_sheet *sheet, clr_status status, const char *failure);

/* Makes cells for so many keys, which are of one page. Returns the slot of the first. */
int clr_turn_to(clr_sheet *sheet, i64 key, int count);

/* The same for one key. */
INLINE int clr_slot_of(clr_sheet *sheet, i64 key) {
    if (sheet->head.number != key / PAGE_CELLS) return clr_turn_to(sheet, key, 1);
    const int slot = (int)(key % PAGE_CELLS);
    sheet->head.slots[slot / 64] |= (u64)1 << slot % 64;
    return slot;
}

INLINE int clr_keys_in_page(i64 key) { return (int)(PAGE_CELLS - key % PAGE_CELLS); }

/* One of the WORD_PARTS of all slots. */
INLINE u64 *clr_sheet_words(clr_sheet *sheet, int part) {
    if (!sheet->head.spans[part].planes) memset(sheet->words[part], 0, sizeof *sheet->words);
    sheet->head.spans[part].planes = 2;
    return sheet->words[part];
}

void clr_widen_sheet(clr_sheet *sheet, int of, int place);

/* A sum's digits at one place, of all slots. */
INLINE i64 *clr_sheet_row(clr_sheet *sheet, int of, int place) {
    const clr_span span = sheet->head.spans[PART_OF_SUM(of)];
    if (place < span.place || place >= span.place + span.planes) clr_widen_sheet(sheet, of, place);
    return sheet->rows[of][place - LOWEST_PLACE];
}

void clr_add_big(clr_sheet *sheet, int slot, int of, const clr_big *term);

/* Merges a key into a slot. Where there are positions, `position` is that of the key. */
INLINE void clr_raise_key(u64 *keys, u64 *positions, int slot, u64 key, u64 position) {
    if (positions && (key > keys[slot] || (key == keys[slot] && position > positions[slot])))
        positions[slot] = position;
    keys[slot] = key > keys[slot] ? key : keys[slot];
}

/* ---- The loops: a build of host_kernels.c ---- */

/* From one row of an unpacked page to the next. A power of two would crowd them in the cache. */
enum { TABLE_ROW_WORDS = PAGE_CELLS + 8 };

struct clr_strip_job;

typedef struct clr_sheet_loops {
    int lanes;

    /* This and unpack() prefetch the page that is likely to be `next`, which may be null. */
    void (*add_page)(clr_sheet *sheet, const clr_page *page, const clr_page *next);

    /* Clears the sheet. Null if all on it was zeros, or if the sheet has failed. */
    clr_page *(*pack)(clr_sheet *sheet);

    /* Writes a page as a table that has a row for each word, and a cell for each slot. */
    void (*unpack)(const clr_page *page, const clr_page *next, const cell_form *form, u64 *table);

    /* Adds some groups of a strip, which starts at that column. */
    void (*add_frames)(clr_sheet *sheet, const struct clr_strip_job *job, i64 first_column);
} clr_sheet_loops;

INLINE const clr_sheet_loops *clr_best_sheet_loops(void) {
    return clr_find_build(clr_sheet_builds, CLR_ANY, CLR_ANY)->kernel_set;
}

#endif

/* The lineup of a scan: the labels and the coordinates along its axis, and the bounds of windows
 * that follow from them. They lie in host memory, and the host works on them wherever the scan
 * runs. So the kernels know only bounds: see kernels/scan/bounds.h.
 *
 * A position counts the rows in the order of their groups. Rows in no group come first. */
#ifndef CLR_RUN_SCAN_LINEUP_LINEUP_H
#define CLR_RUN_SCAN_LINEUP_LINEUP_H

#include <string.h>

#include "kernels/base/copy.h"
#include "run/convert.h"
#include "run/runner.h"

/* Labels, coordinates or elements, each of which is read as a number of 64 bits. */
typedef struct {
    const u8 *start; /* null if there are none */
    i64 step_bytes;
    int type, wide_type; /* the second is TYPE_I64, TYPE_U64 or TYPE_F64 */
    bool swapped;
    bool is_wide; /* as it lies */
} clr_column;

/* How far windows reach from their own entries, at most. */
typedef struct {
    i64 behind, ahead;
} clr_margins;

typedef struct {
    const clr_request *request;
    const clr_runner *runner;
    i64 length;
    clr_column labels, coordinates;

    int key_bits;  /* of the greatest clr_key_of_row() */
    bool is_mixed; /* the labels are not sorted as they lie */

    /* Null if positions are rows. Else each has its row below `row_bits`, and above those its key
     * if all fit. The coordinates are then copied to `spare`, to lie by position. */
    u64 *rows, *spare;
    int row_bits;
    bool keeps_keys;

    const struct clr_lineup_loops *loops;

    /* In positions, as a sample of the entries has it. No window reaches further by more than
     * SCAN_SAMPLED_ENTRIES. */
    clr_margins margins;
} clr_lineup;

INLINE u64 clr_row_mask(const clr_lineup *lineup) { return ((u64)1 << lineup->row_bits) - 1; }

INLINE i64 clr_row_at(const clr_lineup *lineup, i64 position) {
    return lineup->rows ? (i64)(lineup->rows[position] & clr_row_mask(lineup)) : position;
}

/* ---- lineup.c ---- */

/* Within a step of the runner. The first only surveys the labels. The second orders the rows,
 * checks the coordinates, and finds the margins. Whatever the outcome, clr_close_lineup() is due.
 */
clr_status clr_open_lineup(clr_lineup *lineup, const clr_request *request,
                           const clr_runner *runner);
clr_status clr_line_up(clr_lineup *lineup);
void clr_close_lineup(clr_lineup *lineup);

/* Fills `bounds` with the first positions of so many entries, and then with their ends. */
clr_status clr_list_bounds(const clr_lineup *lineup, i64 first_entry, i64 count, i64 *bounds);

/* Makes sure that listed bounds never move back, and stay within the reach. Only a thread that
 * changes labels or coordinates during the call can break that. */
void clr_confine_bounds(const clr_lineup *lineup, i64 first_entry, i64 count, i64 *bounds);

/* For a request that clr_lists_bounds(): checks its coordinates, and tells its reach in rows. Any
 * rows, with so many of those around them, have the windows that they have in the whole. */
clr_status clr_window_reach(const clr_request *request, clr_margins *reach, clr_error *error);

/* The rows or positions that one of the host's threads takes at a time. */
i64 clr_lineup_share_items(const clr_lineup *lineup);

/* Calls `task` for each share of so many items. */
clr_status clr_share_lineup(const clr_lineup *lineup, clr_task *task, void *context, i64 items);

clr_column clr_column_of(const clr_array *array, int axis);

/* Reads up to CLR_BATCH neighbours, as clr_column_at() would one by one. */
void clr_read_column(const clr_column *column, i64 first, i64 count, u64 *wide);

u64 clr_widen(const clr_column *column, const u8 *at);

INLINE u64 clr_column_at(const clr_column *column, i64 index) {
    const u8 *at = column->start + index * column->step_bytes;
    if (column->is_wide) {
        u64 bits = 0;
        memcpy(&bits, at, sizeof bits);
        return bits;
    }
    if (column->type != TYPE_I32 || column->swapped) return clr_widen(column, at);
    i32 narrow = 0; /* as most `Groups` have their labels */
    memcpy(&narrow, at, sizeof narrow);
    return (u64)(i64)narrow;
}

/* ---- order.c ---- */

/* Labels are sorted by this. Of a signed one it is one more, or 0 for a row in no group. */
INLINE u64 clr_key_of_label(u64 label, int wide_type) {
    return wide_type == TYPE_U64 ? label : (u64)greater((i64)label, -1) + 1;
}

INLINE u64 clr_key_of_row(const clr_column *labels, i64 row) {
    return clr_key_of_label(clr_column_at(labels, row), labels->wide_type);
}

clr_status clr_survey_labels(clr_lineup *lineup);
clr_status clr_order_rows(clr_lineup *lineup);

/* The positions of a group, or those of some rows that are in none. */
typedef struct {
    i64 first, end;
    bool is_left_out;
} clr_group;

clr_group clr_group_around(const clr_lineup *lineup, i64 position);

/* The same for the position at which another group ends, which is quicker. */
clr_group clr_group_starting(const clr_lineup *lineup, i64 first);

/* ---- coordinates.c ---- */

clr_status clr_check_coordinates(clr_lineup *lineup);

/* ---- host_kernels.c ---- */

/* The balls of a batch of running sums. */
typedef struct {
    double high[CLR_BATCH], low[CLR_BATCH], error[CLR_BATCH];
} clr_totals;

typedef struct clr_lineup_loops {
    /* All but the last take up to CLR_BATCH neighbours. This gives the keys of their labels. */
    void (*read_keys)(const clr_column *labels, i64 first, i64 count, u64 *keys);
    /* Returns the bits that are set in any of those keys, and sets `falls` if they ever do. */
    u64 (*survey)(const clr_column *labels, i64 first, i64 count, bool *falls);
    /* Whether no coordinate is less than the one before it. */
    bool (*rises)(const clr_column *coordinates, i64 first, i64 count);
    /* Makes entries of a float type, with NaN for a key of 0. False if one is unproven. */
    bool (*round_totals)(const clr_totals *totals, const u64 *keys, i64 count, int type,
                         u64 *entries);
    /* The bounds of `count` entries of a group, from the position `entry` on. */
    void (*find_bounds)(const clr_lineup *lineup, clr_group group, i64 entry, i64 count, i64 *first,
                        i64 *end);
} clr_lineup_loops;

#endif

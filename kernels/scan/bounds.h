/* Which elements each entry's window holds: those from a first position up to an end. Neither ever
 * moves back from one entry to the next, and that is all that the general loops rely on.
 *
 * Step k of a segment that starts at position p makes the entry of position p + k. A fixed window
 * ends with that position, and a running sum also starts at 0. For groups and for coordinates, the
 * host lists the bounds of a tile of entries (csrc/run/scan/lineup/lineup.h). Positions then count
 * the rows in the order of their groups, so that every window is a range. */
#ifndef CLR_KERNELS_SCAN_BOUNDS_H
#define CLR_KERNELS_SCAN_BOUNDS_H

#include "kernels/scan/item.h"

/* Positions inside a line. */
typedef struct {
    i64 first, end;
} window_bounds;

INLINE window_bounds fixed_window_at(const scan_job *j, i64 position) {
    const i64 first = j->window ? greater(position + 1 - j->window, 0) : 0;
    const window_bounds fixed = {lesser(first, j->length), lesser(position + 1, j->length)};
    return fixed;
}

/* The `position` may lie beyond the line, or beyond the entries that are listed. */
INLINE window_bounds window_at(const scan_item *item, i64 position) {
    const scan_job *j = item->job;
    if (!j->listed) return fixed_window_at(j, position);
    const i64 entry = lesser(position - j->first_listed, j->listed - 1);
    const window_bounds listed = {item->memories->bounds[entry],
                                  item->memories->bounds[j->listed + entry]};
    return listed;
}

/* The entry of a window without positions, such as that of a row in no group. */
INLINE u64 entry_of_nothing(const scan_job *j) {
    return TYPE_IS_FLOAT(j->result_type) ? NAN_BITS(j->result_type) : 0;
}

/* ---- For the regular loops, whose bounds both move by one element a step ----
 *
 * With a window of 3, element p + k enters in step k, and element p + k - 3 leaves. Positions
 * outside the line count as missing elements, so these bounds need no clipping. */

/* Whether elements leave. It is a constant wherever the build tells. */
INLINE bool has_window(const scan_job *j) {
#if IS_COMMON
    return HAS_WINDOW;
#else
    return STATE_HAS(STATE, SPREADS) || (!STATE_HAS(STATE, WRAPS) && j->window);
#endif
}

/* How far the element on one side lies behind the one that enters in the same step. */
INLINE i64 lag_of(const scan_job *j, int side) { return side == LEAVING ? j->window : 0; }

/* The elements that a state holds after `steps` steps. In a launch that builds the pyramid, the
 * state is a node, which holds only elements of its own segment. */
INLINE scan_range held_range(const scan_item *item, i64 steps) {
    const scan_job *j = item->job;
    scan_range held;
    EACH_LANE {
        const i64 start = item->ahead.first[lane];
        held.first[lane] = j->builds ? start : j->window ? start + steps - j->window : 0;
        held.end[lane] = start + steps;
    }
    return held;
}

#endif

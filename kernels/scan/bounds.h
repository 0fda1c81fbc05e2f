/* Which elements each entry's window holds.
 *
 * Step k of a segment that starts at position p makes the entry whose window ends with element
 * p + k. With a window of 3, that element enters, and element p + k - 3 leaves. Nothing leaves a
 * running sum. Positions outside the line count as missing elements, so bounds need no clipping.
 *
 * gather() takes any range, so held_range() may give any bounds. The loops that go from entry to
 * entry rely on more: both bounds move by one element a step, which lag_of() expresses. */
#ifndef CLR_KERNELS_SCAN_BOUNDS_H
#define CLR_KERNELS_SCAN_BOUNDS_H

#include "kernels/scan/item.h"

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

/* Positions inside a line. */
typedef struct {
    i64 first, end;
} window_bounds;

/* The elements of the window that ends with the position `last`, which may lie beyond the line. The
 * loops that call this rely only on neither bound ever moving back. */
INLINE window_bounds window_at(const scan_job *j, i64 last) {
    const window_bounds held = {lesser(greater(last + 1 - j->window, 0), j->length),
                                lesser(last + 1, j->length)};
    return held;
}

#endif

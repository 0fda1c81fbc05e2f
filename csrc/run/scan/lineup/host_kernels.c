/* The bounds of windows whose lengths are in terms of coordinates. setup.py compiles this file once
 * for each instruction set, with KERNEL_SET defined. */
#include <math.h>

#include "run/scan/lineup/keys.h"

#define WANTED_LANES (REGISTER_BYTES / 8)
#include "kernels/base/choose_lanes_host.h"
#include "kernels/base/lanes.h"

enum { BLOCK_VECTORS = 4, BLOCK_ENTRIES = BLOCK_VECTORS * LANES, RUN_ENTRIES = 16 * BLOCK_ENTRIES };

/* A bound is the first position whose coordinate is at least, or is beyond, the entry's own plus or
 * minus a distance. */
typedef struct {
    u64 distance; /* an integer, or a double's bits */
    bool is_behind, is_beyond;
} side;

/* The least key from which on coordinates lie past the bound. The rounding error of a sum of floats
 * tells on which side of it the true sum is. False if no key is large enough. */
INLINE bool find_limit(u64 bits, int wide_type, side s, i64 *limit) {
    if (wide_type == TYPE_F64) {
        double own = 0, distance = 0;
        memcpy(&own, &bits, sizeof own);
        memcpy(&distance, &s.distance, sizeof distance);
        if (s.is_behind) distance = -distance;
        const bool is_larger = fabs(own) > fabs(distance);
        const double sum = own + distance;
        const double rest = is_larger ? distance - (sum - own) : own - (sum - distance);
        memcpy(&bits, &sum, sizeof bits);
        *limit = key_of(bits, TYPE_F64) + (rest > 0 || (rest == 0 && s.is_beyond));
        return true;
    }
    const i64 key = key_of(bits, wide_type);
    if (s.is_behind) {
        if (__builtin_sub_overflow(key, s.distance - s.is_beyond, limit)) *limit = INT64_MIN;
        return true;
    }
    if (!__builtin_add_overflow(key, s.distance, limit) &&
        !__builtin_add_overflow(*limit, s.is_beyond, limit))
        return true;
    *limit = INT64_MAX;
    return false;
}

static i64 search(const clr_column *coordinates, i64 low, i64 high, i64 limit) {
    while (low < high) {
        const i64 middle = low + (high - low) / 2;
        if (key_at(coordinates, middle) < limit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Walks from `at`, which is not past the first bound. Each position counts for a whole block of
 * entries at once, since a branch for each entry would mostly be mispredicted. */
INLINE i64 walk(const clr_column *coordinates, i64 at, i64 end, const i64 *limits, int count,
                i64 *bounds) {
    for (int done = 0; done < count; done += BLOCK_ENTRIES, limits += BLOCK_ENTRIES) {
        longs found[BLOCK_VECTORS];
        UNROLL
        for (int v = 0; v < BLOCK_VECTORS; v++) found[v] = SPLAT(i64, at);
        for (; at < end; at++) {
            const i64 key = key_at(coordinates, at);
            if (key >= limits[BLOCK_ENTRIES - 1]) break;
            UNROLL
            for (int v = 0; v < BLOCK_VECTORS; v++)
                found[v] -= LOAD(i64, limits + (i64)v * LANES) > key;
        }
        if (done + BLOCK_ENTRIES <= count)
            memcpy(bounds + done, found, sizeof found);
        else
            memcpy(bounds + done, found, (size_t)(count - done) * sizeof *bounds);
    }
    return at;
}

INLINE void find_side_in(clr_column coordinates, clr_group group, side s, i64 entry, i64 count,
                         i64 *bounds) {
    i64 at = group.first;
    for (i64 done = 0; done < count; done += RUN_ENTRIES) {
        const int run = (int)lesser(count - done, RUN_ENTRIES);
        i64 limits[RUN_ENTRIES + BLOCK_ENTRIES];
        int limited = 0;
        for (int k = 0; k < run; k++)
            limited += find_limit(clr_column_at(&coordinates, entry + done + k),
                                  coordinates.wide_type, s, &limits[k]);
        for (int k = 0; k < BLOCK_ENTRIES; k++) limits[run + k] = limits[run - 1];
        if (done == 0 && entry > at) at = search(&coordinates, at, group.end, limits[0]);
        at = walk(&coordinates, at, group.end, limits, run, bounds + done);
        for (int k = limited; k < run; k++) bounds[done + k] = group.end;
    }
}

/* Dates and int64 have loops of their own, without a branch on the type. */
static void find_side(clr_column c, clr_group group, side s, i64 entry, i64 count, i64 *bounds) {
    if (c.is_wide && c.wide_type == TYPE_I64)
        find_side_in((clr_column){c.start, c.step_bytes, TYPE_I64, TYPE_I64, false, true}, group, s,
                     entry, count, bounds);
    else
        find_side_in(c, group, s, entry, count, bounds);
}

static void find_bounds(const clr_lineup *lineup, clr_group group, i64 entry, i64 count, i64 *first,
                        i64 *end) {
    const clr_distances *span = &lineup->request->windows.span;
    find_side(lineup->coordinates, group, (side){span->behind, true, span->opens_behind}, entry,
              count, first);
    if (span->ends_with_own)
        for (i64 k = 0; k < count; k++) end[k] = entry + k + 1;
    else
        find_side(lineup->coordinates, group, (side){span->ahead, false, !span->opens_ahead}, entry,
                  count, end);
}

extern const clr_bounds_kernel KERNEL_SET;
const clr_bounds_kernel KERNEL_SET = {find_bounds};

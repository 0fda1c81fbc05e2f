/* The loops over labels and coordinates. setup.py compiles this file once for each instruction set,
 * with KERNEL_SET defined. */
#include <math.h>

#include "run/scan/lineup/keys.h"

#define WANTED_LANES (REGISTER_BYTES / 8)
#include "kernels/base/choose_lanes_host.h"
#include "kernels/base/lanes.h"

#include "kernels/arith/ball.h"

/* ---- Labels ---- */

static void read_keys(const clr_column *labels, i64 first, i64 count, u64 *keys) {
    clr_read_column(labels, first, count, keys);
    if (labels->wide_type == TYPE_U64) return;
    for (i64 k = 0; k < count; k++) keys[k] = clr_key_of_label(keys[k], TYPE_I64);
}

static u64 survey(const clr_column *labels, i64 first, i64 count, bool *falls) {
    u64 keys[CLR_BATCH], bits = 0, falling = 0;
    read_keys(labels, first, count, keys);
    for (i64 k = 0; k < count; k++) bits |= keys[k];
    for (i64 k = 1; k < count; k++) falling += keys[k] < keys[k - 1];
    *falls |= falling != 0;
    return bits;
}

static bool round_totals(const clr_totals *totals, const u64 *keys, i64 count, int type,
                         u64 *entries) {
    longs unproven = SPLAT(i64, 0);
    for (i64 k = 0; k < count; k += LANES) {
        const ball sum = {LOAD(f64, totals->high + k), LOAD(f64, totals->low + k),
                          LOAD(f64, totals->error + k)};
        const ulongs bits = ball_round(sum, type);
        unproven |= (bits == UNPROVEN_BITS(type)) & (LANE_NUMBERS(i64) < count - k);
        STORE(u64, PICK(u64, LOAD(u64, keys + k) == 0, SPLAT(u64, NAN_BITS(type)), bits),
              entries + k);
    }
    return !ANY(unproven != 0);
}

/* ---- Coordinates ---- */

static void read_coordinates(const clr_column *coordinates, i64 first, i64 count, i64 *keys) {
    const int type = coordinates->wide_type;
    clr_read_column(coordinates, first, count, (u64 *)keys);
    if (type == TYPE_I64) return;
    for (i64 k = 0; k < count; k++) keys[k] = key_of((u64)keys[k], type);
}

static bool rises(const clr_column *coordinates, i64 first, i64 count) {
    i64 keys[CLR_BATCH], falling = 0;
    read_coordinates(coordinates, first, count, keys);
    for (i64 k = 1; k < count; k++) falling += keys[k] < keys[k - 1];
    return falling == 0;
}

/* ---- The bounds of windows ---- */

enum { BLOCK_VECTORS = LANES > 4 ? 2 : 4, BLOCK_ENTRIES = BLOCK_VECTORS * LANES };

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

/* For a run of entries. Returns how many have a limit; those come first. Between two integers whose
 * limits are equally far from them, all are. */
INLINE int find_limits(const clr_column *coordinates, side s, i64 entry, int count, i64 *limits) {
    const int type = coordinates->wide_type;
    i64 first = 0, last = 0;
    if (type == TYPE_I64 && count > LANES) {
        const clr_column copy = *coordinates; /* so that its constants stay such */
        clr_read_column(&copy, entry, count, (u64 *)limits);
        const u64 least = (u64)limits[0], most = (u64)limits[count - 1];
        if (find_limit(least, type, s, &first) && find_limit(most, type, s, &last) &&
            (u64)first - least == (u64)last - most) {
            for (int k = 0; k < count; k++) limits[k] = (i64)((u64)limits[k] + (u64)first - least);
            return count;
        }
    }
    int limited = 0;
    for (int k = 0; k < count; k++)
        limited += find_limit(clr_column_at(coordinates, entry + k), type, s, &limits[k]);
    return limited;
}

/* The bound of one entry, which mostly lies near it. */
INLINE i64 search(const clr_column *coordinates, clr_group group, i64 entry, i64 limit) {
    i64 low = entry, high = entry;
    for (i64 step = 16; low > group.first && key_at(coordinates, low - 1) >= limit; step *= 4)
        low = greater(low - step, group.first);
    for (i64 step = 16; high < group.end && key_at(coordinates, high) < limit; step *= 4)
        high = lesser(high + step, group.end);
    while (low < high) {
        const i64 middle = low + (high - low) / 2;
        if (key_at(coordinates, middle) < limit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Replaces whole blocks of limits by their bounds. It walks from `at`, which is not past the first
 * bound. Each position counts for a block at once, since a branch for each entry would mostly be
 * mispredicted. */
INLINE i64 walk(const clr_column *coordinates, i64 at, i64 end, i64 *limits, int count) {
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
        UNROLL
        for (int v = 0; v < BLOCK_VECTORS; v++) STORE(i64, found[v], limits + (i64)v * LANES);
    }
    return at;
}

INLINE void find_side_in(clr_column coordinates, clr_group group, side s, i64 entry, i64 count,
                         i64 *bounds) {
    i64 at = group.first;
    for (i64 done = 0; done < count; done += CLR_BATCH) {
        const int run = (int)lesser(count - done, CLR_BATCH);
        i64 limits[CLR_BATCH + BLOCK_ENTRIES];
        const int limited = find_limits(&coordinates, s, entry + done, run, limits);
        for (int k = 0; k < BLOCK_ENTRIES; k++) limits[run + k] = limits[run - 1];
        if (done == 0 && entry > at) at = search(&coordinates, group, entry, limits[0]);
        at = walk(&coordinates, at, group.end, limits, run);
        memcpy(bounds + done, limits, (size_t)limited * sizeof *bounds);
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

/* For windows of so many positions, and for running sums. */
static void count_bounds(const clr_lineup *lineup, clr_group group, i64 entry, i64 count,
                         i64 *restrict first, i64 *restrict end) {
    const clr_windows *windows = &lineup->request->windows;
    const i64 ahead = group.is_left_out ? 0 : windows->lead + 1;
    const i64 length = group.is_left_out ? 0 : windows->length ? windows->length : lineup->length;
    for (i64 k = 0; k < count; k++) {
        first[k] = greater(entry + k + ahead - length, group.first);
        end[k] = lesser(entry + k + ahead, group.end);
    }
}

static void find_bounds(const clr_lineup *lineup, clr_group group, i64 entry, i64 count, i64 *first,
                        i64 *end) {
    if (!lineup->coordinates.start || group.is_left_out) {
        count_bounds(lineup, group, entry, count, first, end);
        return;
    }
    const clr_distances *span = &lineup->request->windows.span;
    find_side(lineup->coordinates, group, (side){span->behind, true, span->opens_behind}, entry,
              count, first);
    if (span->ends_with_own)
        for (i64 k = 0; k < count; k++) end[k] = entry + k + 1;
    else
        find_side(lineup->coordinates, group, (side){span->ahead, false, !span->opens_ahead}, entry,
                  count, end);
}

extern const clr_lineup_loops KERNEL_SET;
const clr_lineup_loops KERNEL_SET = {read_keys, survey, rises, round_totals, find_bounds};

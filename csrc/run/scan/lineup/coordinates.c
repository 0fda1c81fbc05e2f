/* Windows whose lengths are in terms of coordinates. All comparisons are exact: coordinates and
 * limits become keys, which are integers in the order of the numbers. */
#include <math.h>
#include <stdlib.h>

#include "run/scan/lineup/lineup.h"

/* Unlike an order key, that of -0.0 is that of +0.0. */
INLINE i64 key_of(u64 bits, int wide_type) {
    if (wide_type != TYPE_F64)
        return (i64)(wide_type == TYPE_U64 ? bits ^ SIGN_BIT(TYPE_U64) : bits);
    const i64 size = (i64)(bits & ~SIGN_BIT(TYPE_F64));
    return (i64)bits < 0 ? -size : size;
}

INLINE i64 key_at(const clr_column *coordinates, i64 position) {
    return key_of(clr_column_at(coordinates, position), coordinates->wide_type);
}

/* ---- Checking ---- */

typedef struct {
    clr_lineup *lineup;
    _Atomic i64 first_fault; /* its position; the length if there is none */
} checking;

/* Null for a coordinate that has a place. */
static const char *name_of_special(const clr_lineup *lineup, i64 key) {
    if (lineup->request->windows.coordinates.dtype.time.kind)
        return key == INT64_MIN ? "NaT" : NULL;
    const i64 infinity = (i64)INFINITY_BITS(TYPE_F64);
    if (lineup->coordinates.wide_type != TYPE_F64 || llabs(key) < infinity) return NULL;
    return llabs(key) == infinity ? "infinite" : "NaN";
}

static clr_status copy_share(void *context, i64 share, int worker, clr_error *error) {
    (void)worker, (void)error;
    const clr_lineup *lineup = context;
    const clr_column coordinates = lineup->coordinates;
    const i64 items = clr_lineup_share_items(lineup),
              end = lesser((share + 1) * items, lineup->length);
    const u64 mask = clr_row_mask(lineup), *rows = lineup->rows;
    u64 *copy = lineup->spare;
    for (i64 k = share * items; k < end; k++)
        copy[k] = clr_column_at(&coordinates, (i64)(rows[k] & mask));
    return CLR_OK;
}

static clr_status copy_by_position(clr_lineup *lineup) {
    if (!lineup->spare) lineup->spare = clr_allocate(lineup->length * (i64)sizeof(u64));
    if (!lineup->spare) return clr_no_memory(lineup->runner->error);
    CLR_TRY(clr_share_lineup(lineup, copy_share, lineup, lineup->length));
    const int type = lineup->coordinates.wide_type;
    lineup->coordinates =
        (clr_column){(const u8 *)lineup->spare, sizeof(u64), type, type, false, true};
    return CLR_OK;
}

static clr_status check_share(void *context, i64 share, int worker, clr_error *error) {
    (void)worker, (void)error;
    checking *c = context;
    const clr_lineup *lineup = c->lineup;
    const clr_column coordinates = lineup->coordinates;
    const i64 items = clr_lineup_share_items(lineup),
              end = lesser((share + 1) * items, lineup->length);
    i64 at = share * items, before = key_at(&coordinates, greater(at - 1, 0));
    for (clr_group group = clr_group_around(lineup, at); at < end; at++) {
        if (at == group.end) group = clr_group_starting(lineup, at);
        const i64 key = key_at(&coordinates, at);
        if (name_of_special(lineup, key) ||
            (key < before && at > group.first && !group.is_left_out))
            break;
        before = key;
    }
    for (i64 known = c->first_fault; at < end && at < known;)
        if (atomic_compare_exchange_weak(&c->first_fault, &known, at)) break;
    return CLR_OK;
}

clr_status clr_check_coordinates(clr_lineup *lineup) {
    checking c = {lineup, lineup->length};
    if (lineup->rows) CLR_TRY(copy_by_position(lineup));
    CLR_TRY(clr_share_lineup(lineup, check_share, &c, lineup->length));
    const i64 at = c.first_fault;
    if (at == lineup->length) return CLR_OK;
    const char *special = name_of_special(lineup, key_at(&lineup->coordinates, at));
    const long long row = clr_row_at(lineup, at);
    if (special)
        return clr_fail(lineup->runner->error, CLR_BAD_VALUE, "on[%lld] is %s", row, special);
    return clr_fail(lineup->runner->error, CLR_BAD_VALUE,
                    "on must not decrease%s, but on[%lld] is less than on[%lld]",
                    clr_has_groups(lineup->request) ? " within a group" : "", row,
                    (long long)clr_row_at(lineup, greater(at - 1, 0)));
}

/* ---- Bounds ---- */

enum { BLOCK_ENTRIES = 8, RUN_ENTRIES = 32 * BLOCK_ENTRIES };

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
        i64 found[BLOCK_ENTRIES];
        UNROLL
        for (int k = 0; k < BLOCK_ENTRIES; k++) found[k] = at;
        for (; at < end; at++) {
            const i64 key = key_at(coordinates, at);
            if (key >= limits[BLOCK_ENTRIES - 1]) break;
            UNROLL
            for (int k = 0; k < BLOCK_ENTRIES; k++) found[k] += key < limits[k];
        }
        UNROLL
        for (int k = 0; k < BLOCK_ENTRIES; k++)
            if (done + k < count) bounds[done + k] = found[k];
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

void clr_bounds_by_coordinates(const clr_lineup *lineup, clr_group group, i64 entry, i64 count,
                               i64 *first, i64 *end) {
    const clr_distances *span = &lineup->request->windows.span;
    find_side(lineup->coordinates, group, (side){span->behind, true, span->opens_behind}, entry,
              count, first);
    if (span->ends_with_own)
        for (i64 k = 0; k < count; k++) end[k] = entry + k + 1;
    else
        find_side(lineup->coordinates, group, (side){span->ahead, false, !span->opens_ahead}, entry,
                  count, end);
}

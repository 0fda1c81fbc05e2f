/* Checks that coordinates are numbers, and do not decrease within a group. */
#include <stdlib.h>

#include "run/scan/lineup/keys.h"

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

/* The position of the first fault from `at` on, or `end`. */
static i64 find_fault(const clr_lineup *lineup, i64 at, i64 end) {
    const clr_column coordinates = lineup->coordinates;
    const i64 previous = greater(at - 1, 0);
    i64 before = key_at(&coordinates, previous);
    if (lineup->loops->rises(&lineup->coordinates, previous, end - previous) &&
        !name_of_special(lineup, before) && !name_of_special(lineup, key_at(&coordinates, end - 1)))
        return end;
    for (clr_group group = clr_group_around(lineup, at); at < end; at++) {
        if (at == group.end) group = clr_group_starting(lineup, at);
        const i64 key = key_at(&coordinates, at);
        if (name_of_special(lineup, key) ||
            (key < before && at > group.first && !group.is_left_out))
            break;
        before = key;
    }
    return at;
}

static clr_status check_share(void *context, i64 share, int worker, clr_error *error) {
    (void)worker, (void)error;
    checking *c = context;
    const i64 items = clr_lineup_share_items(c->lineup),
              end = lesser((share + 1) * items, c->lineup->length);
    i64 at = share * items;
    for (i64 checked = at; at == checked && at < end;) {
        checked = lesser(at + CLR_BATCH - 1, end);
        at = find_fault(c->lineup, at, checked);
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

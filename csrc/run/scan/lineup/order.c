/* Puts the rows of an axis in the order of their groups, by a stable radix sort, and finds where
 * each group lies. */
#include <stdlib.h>

#include "kernels/grouped/upkeep.h"
#include "kernels/scan/tuning.h"
#include "run/scan/lineup/lineup.h"

static int bits_in(u64 number) { return 64 - leading_zeros(number | 1); }

/* ---- Sorting ---- */

typedef struct {
    const clr_lineup *lineup;
    _Atomic u64 key_bits; /* that are set in any */
    _Atomic bool falls;

    /* One pass. For each share and digit, `places` first has a count. Then it has where those rows
     * start, and a last row of it has where each digit ends. */
    const u64 *from; /* null for the labels themselves */
    u64 *to;
    int shift, sorted_bits; /* of the digit in a word, and in a key */
    i64 digits;
    i64 *places;
} sorting;

static clr_status survey_share(void *context, i64 share, int worker, clr_error *error) {
    (void)worker, (void)error;
    sorting *s = context;
    const clr_lineup *lineup = s->lineup;
    const i64 items = clr_lineup_share_items(lineup),
              end = lesser((share + 1) * items + 1, lineup->length);
    u64 bits = 0;
    bool falls = false;
    for (i64 row = share * items; row < end; row += CLR_BATCH - 1) /* Batches overlap by a row. */
        bits |= lineup->loops->survey(&lineup->labels, row, lesser(end - row, CLR_BATCH), &falls);
    atomic_fetch_or(&s->key_bits, bits);
    if (falls) s->falls = true;
    return CLR_OK;
}

/* The first pass makes them of the labels, in `room`. */
static const u64 *words_from(const sorting *s, i64 first, i64 count, u64 *room) {
    if (s->from) return s->from + first;
    const int row_bits = s->lineup->row_bits;
    s->lineup->loops->read_keys(&s->lineup->labels, first, count, room);
    for (i64 k = 0; k < count; k++) room[k] = room[k] << row_bits | (u64)(first + k);
    return room;
}

/* Counts the rows of a share by their digits or, if it `moves`, puts them in their places. */
INLINE bool sort_share(const sorting *s, i64 share, bool moves) {
    const i64 items = clr_lineup_share_items(s->lineup),
              end = lesser((share + 1) * items, s->lineup->length);
    const int shift = s->shift;
    const u64 mask = (u64)s->digits - 1;
    i64 *places = s->places + share * s->digits, next[1 << SCAN_DIGIT_BITS];
    const i64 *ends = places + s->digits;
    u64 *to = s->to;
    if (moves) memcpy(next, places, (size_t)s->digits * sizeof *next);
    for (i64 first = share * items; first < end; first += CLR_BATCH) {
        const i64 count = lesser(end - first, CLR_BATCH);
        u64 room[CLR_BATCH];
        const u64 *words = words_from(s, first, count, room);
        if (!moves) to[first] = 0; /* or one share that moves would wait for all fresh pages */
        for (i64 k = 0; k < count; k++) {
            const u64 word = words[k], digit = word >> shift & mask;
            if (!moves) {
                places[digit]++;
            } else {
                if (next[digit] == ends[digit]) return false;
                to[next[digit]++] = word;
            }
        }
    }
    return true;
}

static clr_status count_share(void *context, i64 share, int worker, clr_error *error) {
    (void)worker, (void)error;
    const sorting *s = context;
    (void)sort_share(s, share, false);
    return CLR_OK;
}

static clr_status move_share(void *context, i64 share, int worker, clr_error *error) {
    (void)worker;
    const sorting *s = context;
    if (sort_share(s, share, true)) return CLR_OK;
    return clr_fail(error, CLR_BAD_VALUE, "by was changed during the call");
}

static clr_status sort_by_digit(sorting *s, i64 shares) {
    const clr_lineup *lineup = s->lineup;
    memset(s->places, 0, (size_t)((shares + 1) * s->digits) * sizeof *s->places);
    CLR_TRY(clr_share_lineup(lineup, count_share, s, lineup->length));
    for (i64 digit = 0, before = 0; digit < s->digits; digit++) {
        for (i64 share = 0; share <= shares; share++) {
            i64 *place = &s->places[share * s->digits + digit];
            before += *place;
            *place = before - *place;
        }
    }
    return clr_share_lineup(lineup, move_share, s, lineup->length);
}

/* Gives the words the bits of their keys that are still to be sorted by. */
static clr_status refill_share(void *context, i64 share, int worker, clr_error *error) {
    (void)worker, (void)error;
    const sorting *s = context;
    const clr_lineup *lineup = s->lineup;
    const i64 items = clr_lineup_share_items(lineup),
              end = lesser((share + 1) * items, lineup->length);
    for (i64 k = share * items; k < end; k++) {
        const u64 row = s->to[k] & clr_row_mask(lineup);
        s->to[k] =
            clr_key_of_row(&lineup->labels, (i64)row) >> s->sorted_bits << lineup->row_bits | row;
    }
    return CLR_OK;
}

static clr_status sort(clr_lineup *lineup, sorting *s, int passes, i64 shares) {
    const i64 bytes = lineup->length * (i64)sizeof(u64);
    const int digit_bits = bits_in((u64)s->digits - 1);
    lineup->rows = clr_allocate(bytes);
    if (passes > 1) lineup->spare = clr_allocate(bytes);
    if (!s->places || !lineup->rows || (passes > 1 && !lineup->spare))
        return clr_no_memory(lineup->runner->error);
    lineup->keeps_keys = true;
    for (int left = passes - 1; left >= 0; left--) {
        if (s->shift + digit_bits > 64) {
            CLR_TRY(clr_share_lineup(lineup, refill_share, s, lineup->length));
            s->shift = lineup->row_bits;
            lineup->keeps_keys = false;
        }
        s->to = left % 2 ? lineup->spare : lineup->rows;
        CLR_TRY(sort_by_digit(s, shares));
        s->from = s->to;
        s->shift += digit_bits, s->sorted_bits += digit_bits;
    }
    return CLR_OK;
}

clr_status clr_survey_labels(clr_lineup *lineup) {
    sorting s = {.lineup = lineup};
    CLR_TRY(clr_share_lineup(lineup, survey_share, &s, lineup->length));
    lineup->key_bits = bits_in(s.key_bits);
    lineup->is_mixed = s.falls;
    return CLR_OK;
}

clr_status clr_order_rows(clr_lineup *lineup) {
    const int passes = (int)divide_up(lineup->key_bits, SCAN_DIGIT_BITS);
    const i64 shares = divide_up(lineup->length, clr_lineup_share_items(lineup));
    lineup->row_bits = bits_in((u64)lineup->length - 1);
    sorting s = {lineup, .shift = lineup->row_bits,
                 .digits = (i64)1 << divide_up(lineup->key_bits, passes)};
    s.places = malloc((size_t)((shares + 1) * s.digits) * sizeof *s.places);
    const clr_status status = sort(lineup, &s, passes, shares);
    free(s.places);
    return status;
}

/* ---- Finding groups ---- */

INLINE u64 label_key_at(const clr_lineup *lineup, i64 position) {
    if (lineup->keeps_keys) return lineup->rows[position] >> lineup->row_bits;
    return clr_key_of_row(&lineup->labels, clr_row_at(lineup, position));
}

/* How many positions in a row have the key of this one, going up (1) or down (-1). Steps grow and
 * then halve. They grow slowly at first, since the cache misses of the halving do not overlap. */
INLINE i64 run_from(const clr_lineup *lineup, i64 position, int way) {
    const u64 key = label_key_at(lineup, position);
    i64 known = 1, most = way > 0 ? lineup->length - position : position + 1;
    for (i64 step = 4; known < most; step += known < 1024 ? 4 : step) {
        const i64 tried = known + lesser(step, (most - known + 1) / 2);
        if (label_key_at(lineup, position + way * (tried - 1)) == key)
            known = tried;
        else
            most = tried - 1, step = most;
    }
    return known;
}

static clr_group group_by_offsets(const clr_lineup *lineup, i64 position) {
    const clr_groups *groups = &lineup->request->groups;
    const i64 *offsets = (const i64 *)clr_host_address(groups->offsets.at.offset_bytes);
    const i64 row = lineup->request->windows.first_row + position;
    const i64 group = last_offset_within(offsets, 0, groups->count, row);
    const i64 before = group < 0 ? position : row - offsets[group];
    const i64 after = group < groups->count ? offsets[group + 1] - row : lineup->length;
    return (clr_group){greater(position - greater(before, 0), 0),
                       lesser(position + lesser(greater(after, 1), lineup->length), lineup->length),
                       group < 0 || group == groups->count};
}

clr_group clr_group_starting(const clr_lineup *lineup, i64 first) {
    if (lineup->request->groups.offsets.strides_bytes) return group_by_offsets(lineup, first);
    if (!lineup->labels.start) return (clr_group){0, lineup->length, false};
    return (clr_group){first, first + run_from(lineup, first, 1),
                       lineup->labels.wide_type == TYPE_I64 && label_key_at(lineup, first) == 0};
}

clr_group clr_group_around(const clr_lineup *lineup, i64 position) {
    clr_group group = clr_group_starting(lineup, position);
    if (lineup->labels.start) group.first = position + 1 - run_from(lineup, position, -1);
    return group;
}

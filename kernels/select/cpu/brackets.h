/* A short cut for long slices. A sample brackets each quantile, and one reading counts the keys
 * below each bracket and keeps the few inside. The quantiles are then selected from those. */
#ifndef CLR_KERNELS_SELECT_CPU_BRACKETS_H
#define CLR_KERNELS_SELECT_CPU_BRACKETS_H

#include "kernels/select/cpu/answers.h"
#include "kernels/select/cpu/quickselect.h"

/* Sets the ends of the brackets to ranks in a sample of this size, or to ranks beyond it. */
static void place_brackets(long_slice *slice, i64 size, const answers *a) {
    bracket *last = NULL;
    for (i64 k = 0; k < a->wanted.count; k++) {
        const i64 middle = position_of(a->fractions[k], a->wanted.method, size).rank;
        const double variance = (double)middle * (double)(size - middle) / (double)greater(size, 1);
        const i64 reach = (i64)(BRACKET_DEVIATIONS * __builtin_sqrt(variance)) + 8;
        if (!last || middle - reach > last->high) {
            last = &slice->brackets[slice->count++];
            last->low = last->high = middle - reach;
        }
        last->high = greater(last->high, middle + reach);
    }
}

static void choose_brackets(long_slice *slice, void *sample, void *spare, i64 count, bool has_marks,
                            answers *a) {
    const i64 size = count - (has_marks ? greater(count_absent(sample, count, &a->wanted), 0) : 0);
    slice->count = 0;
    place_brackets(slice, size, a);
    i64 wanted = 0;
    for (const bracket *b = slice->brackets; b < slice->brackets + slice->count; b++) {
        if (b->low >= 0) a->ranks[wanted++] = b->low;
        if (b->high < size) a->ranks[wanted++] = b->high;
    }
    select_ranks(sample, spare, count, 0, a->ranks, a->found, wanted);

    /* Ties can make brackets meet. The earlier one then has the keys that they share. */
    const i64 *found = a->found, placed = slice->count;
    i64 start = 0;
    slice->count = 0;
    for (const bracket *b = slice->brackets; b < slice->brackets + placed; b++) {
        const i64 sampled = lesser(b->high, size) - greater(b->low, 0);
        i64 low = b->low >= 0 ? *found++ : LEAST_KEY;
        const i64 high = b->high < size ? *found++ : GREATEST_KEY;
        if (slice->count) {
            const i64 taken = slice->brackets[slice->count - 1].high;
            if (high <= taken) continue;
            low = greater(low, taken + 1);
        }
        const i64 room = lesser(room_for_bracket(sampled, count, slice->rows), slice->room - start);
        slice->brackets[slice->count++] = (bracket){low, high, .start = start, .room = room};
        start += room;
    }
}

/* Moves the keys from `low` to `high` to the front, and returns their number. Counts those below.
 */
INLINE i64 keep_between(key *keys, i64 count, key low, key high, i64 *below) {
    const key_vector lows = splat_key(low), highs = splat_key(high);
    i64 kept = 0, under = 0;
    for (i64 done = 0; done < count; done += KEY_LANES) {
        const key_vector next = load_keys(keys + done);
        const unsigned live = first_lanes(count - done), lower = lanes_below(next, lows) & live;
        const unsigned inside = live & ~(lower | lanes_below(highs, next));
        if (live == ALL_LANES)
            store_keys(keys + kept, packed(next, inside));
        else
            store_first(keys + kept, packed(next, inside), __builtin_popcount(inside));
        kept += __builtin_popcount(inside);
        under += __builtin_popcount(lower);
    }
    *below = under;
    return kept;
}

INLINE i64 add_to(_Atomic i64 *count, i64 more) {
    return more ? atomic_fetch_add_explicit(count, more, memory_order_relaxed) : 0;
}

/* `before` counts the keys that partitions have taken out, and that lie below all of these. */
static void sift_for(bracket *b, key *kept, key *keys, i64 count, i64 before) {
    const key low = (key)b->low, high = (key)b->high;
    i64 below = 0, inside = 0;
    const i64 within = keep_between(keys, count, low, high, &below);
    i64 at_low = within;
    if (low < high) inside = keep_between(keys, within, low + 1, high - 1, &at_low);
    add_to(&b->below, before + below);
    add_to(&b->at_low, at_low);
    add_to(&b->at_high, within - at_low - inside);
    const i64 place = add_to(&b->inside, inside);
    if (place + inside <= b->room)
        memcpy(kept + b->start + place, keys, (size_t)inside * sizeof(key));
}

/* NOLINTNEXTLINE(misc-no-recursion): each step halves the brackets */
static void sift_among(bracket *brackets, i64 number, key *kept, key *keys, key *spare, i64 count,
                       i64 before) {
    if (number == 1) {
        sift_for(brackets, kept, keys, count, before);
        return;
    }
    const i64 half = number / 2, below = partition(keys, spare, count, (key)brackets[half].low);
    sift_among(brackets, half, kept, keys, spare + (count - below), below, before);
    sift_among(brackets + half, number - half, kept, spare, keys + below, count - below,
               before + below);
}

static void sift(long_slice *slice, void *keys, void *spare, i64 count, bool has_marks,
                 const ranking *wanted) {
    const i64 absent = has_marks ? count_absent(keys, count, wanted) : 0;
    if (absent < 0) slice->is_spoiled = true;
    if (slice->is_spoiled) return;
    add_to(&slice->absent, absent);
    sift_among(slice->brackets, slice->count, slice->kept, keys, spare, count, 0);
}

/* Finds the keys of those ranks from `next` on that lie in a bracket, and returns the rank after.
 */
static i64 select_in_bracket(const long_slice *slice, const bracket *b, i64 next, i64 wanted,
                             answers *a) {
    const i64 start = b->below + b->at_low, end = start + b->inside;
    if (next == wanted || a->ranks[next] < b->below || b->inside > b->room) return next;
    for (; next < wanted && a->ranks[next] < start; next++) a->found[next] = b->low;
    const i64 first = next;
    while (next < wanted && a->ranks[next] < end) next++;
    key *kept = (key *)slice->kept + b->start;
    select_ranks(kept, (key *)slice->kept + slice->room, b->inside, start, a->ranks + first,
                 a->found + first, next - first);
    for (; next < wanted && a->ranks[next] < end + b->at_high; next++) a->found[next] = b->high;
    return next;
}

static bool select_in_brackets(const long_slice *slice, u8 *result, answers *a) {
    if (slice->is_spoiled || slice->absent == slice->rows) {
        answer_none(a, !slice->is_spoiled, result);
        return true;
    }
    const known_position *positions = positions_for(a, slice->rows - slice->absent);
    const i64 wanted = list_ranks(a, positions);
    i64 next = 0;
    for (i64 k = 0; k < slice->count; k++)
        next = select_in_bracket(slice, &slice->brackets[k], next, wanted, a);
    if (next == wanted) answer_from_ranks(a, positions, result);
    answer_due(a);
    return next == wanted;
}

#endif

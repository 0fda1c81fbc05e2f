/* Making stored sums, and reading, writing and merging their states one by one. */
#include <stdlib.h>

#include "state/stored_sums_planes.h"

clr_stored_sums *clr_stored_sums_create(clr_stored_sums_form form) {
    int64_t states;
    if (__builtin_mul_overflow(form.outputs, form.components, &states)) return NULL;
    clr_stored_sums *stored = calloc(1, sizeof *stored + (size_t)states);
    if (!stored) return NULL;
    stored->form = form;
    stored->states = states;
    for (int field = 0; field < FIELDS; field++) stored->fields[field].low = PLACES;
    return stored;
}

void clr_stored_sums_free(clr_stored_sums *stored) {
    if (!stored) return;
    for (int field = 0; field < FIELDS; field++) {
        const magnitudes *held = &stored->fields[field];
        for (int plane = held->low; plane < held->high; plane++) free(plane_digits(held, plane));
    }
    free(stored);
}

const clr_stored_sums_form *clr_stored_sums_form_of(const clr_stored_sums *stored) {
    return &stored->form;
}

int64_t clr_stored_sums_bytes(const clr_stored_sums *stored) {
    int64_t state_bytes = sizeof stored->flags[0];
    for (int field = 0; field < FIELDS; field++)
        for (int plane = 0; plane < PLACES; plane++)
            if (plane_digits(&stored->fields[field], plane)) state_bytes += sizeof(uint32_t);
    return stored->states * state_bytes;
}

bool clr_stored_sums_add_plane(magnitudes *held, int plane, int64_t states) {
    uint32_t *none = NULL, *digits = calloc((size_t)states, sizeof(uint32_t));
    if (!digits) return false;
    if (!atomic_compare_exchange_strong(&held->planes[plane], &none, digits)) free(digits);
    for (int low = held->low; plane < low;) atomic_compare_exchange_weak(&held->low, &low, plane);
    for (int high = held->high; plane >= high;)
        atomic_compare_exchange_weak(&held->high, &high, plane + 1);
    return true;
}

static bool put_digits(clr_stored_sums *stored, int field, int64_t index, int place, int count,
                       const uint32_t *digits) {
    magnitudes *held = &stored->fields[field];
    for (int i = 0; i < count; i++) {
        const int plane = place + i - LOWEST_PLACE;
        if (digits[i] == 0) continue;
        if (plane < 0 || plane >= PLACES) return false;
        if (!plane_digits(held, plane) && !clr_stored_sums_add_plane(held, plane, stored->states))
            return false;
        plane_digits(held, plane)[index] = digits[i];
    }
    return true;
}

static bool put_magnitude(clr_stored_sums *stored, int field, int64_t index, const clr_big *big) {
    return put_digits(stored, field, index, big->place, big->count, big->digits);
}

bool clr_stored_sums_put(void *context, int64_t index, const clr_exact *state) {
    clr_stored_sums *stored = context;
    if (index < 0 || index >= stored->states) return false;
    const uint32_t count[2] = {(uint32_t)state->count, (uint32_t)(state->count >> 32)};
    if (!put_digits(stored, COUNTS, index, 0, 2, count)) return false;
    if (state->specials) {
        stored->flags[index] = (uint8_t)state->specials;
        return true;
    }
    stored->flags[index] = state->sum.negative ? NEGATIVE_SUM : 0;
    return put_magnitude(stored, SUMS, index, &state->sum) &&
           (!stored->form.squares || put_magnitude(stored, SQUARES, index, &state->squares));
}

static uint32_t digit_at(const magnitudes *held, int plane, int64_t index) {
    const uint32_t *digits = plane_digits(held, plane);
    return digits ? digits[index] : 0;
}

static void get_number(const magnitudes *held, int64_t index, bool negative, clr_big *big) {
    int low = held->low;
    int high = held->high;
    while (low < high && digit_at(held, low, index) == 0) low++;
    while (low < high && digit_at(held, high - 1, index) == 0) high--;
    big->negative = negative && low < high;
    big->place = low < high ? low + LOWEST_PLACE : 0;
    big->count = low < high ? high - low : 0;
    for (int plane = low; plane < high; plane++)
        big->digits[plane - low] = digit_at(held, plane, index);
}

int64_t clr_stored_sums_count(const clr_stored_sums *stored, int64_t index) {
    const magnitudes *counts = &stored->fields[COUNTS];
    return (int64_t)digit_at(counts, UNITS_PLANE + 1, index) << 32 |
           digit_at(counts, UNITS_PLANE, index);
}

void clr_stored_sums_get(const clr_stored_sums *stored, int64_t index, clr_exact *state) {
    const unsigned flags = stored->flags[index], specials = flags & ~(unsigned)NEGATIVE_SUM;
    state->count = clr_stored_sums_count(stored, index);
    state->specials = specials;
    if (specials) {
        clr_big_set(&state->sum, false, 0, 0);
        clr_big_set(&state->squares, false, 0, 0);
        return;
    }
    get_number(&stored->fields[SUMS], index, flags & NEGATIVE_SUM, &state->sum);
    get_number(&stored->fields[SQUARES], index, false, &state->squares);
}

clr_status clr_stored_sums_merge(clr_stored_sums *merged, const clr_stored_sums *a,
                                 const clr_stored_sums *b, int64_t first, int64_t end,
                                 clr_error *error) {
    const int components = merged->form.components;
    clr_exact total;
    clr_exact term;
    for (int64_t index = first * components; index < end * components; index++) {
        clr_stored_sums_get(a, index, &total);
        clr_stored_sums_get(b, index, &term);
        if (__builtin_add_overflow(total.count, term.count, &total.count))
            return clr_fail(error, CLR_BAD_VALUE, TOO_MANY_ELEMENTS);
        total.specials |= term.specials;
        clr_big_add(&total.sum, &term.sum);
        if (merged->form.squares) clr_big_add(&total.squares, &term.squares);
        if (!clr_stored_sums_put(merged, index, &total))
            return clr_fail(error, CLR_NO_MEMORY, "no memory for the merged states");
    }
    return CLR_OK;
}

clr_status clr_stored_sums_add(clr_stored_sums *stored, const clr_stored_sums *earlier,
                               const clr_frames *frames, int64_t first, int64_t end,
                               clr_error *error) {
    return best_stored_kernel()->add(stored, earlier, frames, first, end, error);
}

/* Clears the copy of a run of what no top reaches: infinities, NaNs, and outliers such as fill
 * values. The rest of the run can then be cut into digits. */
#ifndef CLR_KERNELS_GROUPED_CPU_RUN_OUTLIERS_H
#define CLR_KERNELS_GROUPED_CPU_RUN_OUTLIERS_H

#include "kernels/grouped/cpu/run_loads.h"

/* Lowers the `top` of all values to one that reaches most: the median of three samples then lies
 * in the middle of its reach. */
static bool guess_top(const u8 *values, int items, int element, int *top) {
    int tops[3];
    for (int sample = 0; sample < 3; sample++) {
        for (i64 k = sample * items / 3;; k++) {
            if (k == items) return false;
            const number n = decode(load_bits(values + k * TYPE_BYTES(element), element), element);
            tops[sample] = n.exponent + FRACTION_BITS(element) + 1;
            if (n.magnitude && !n.special && abs(tops[sample]) <= TOP_LIMIT) break;
        }
    }
    const i64 median =
        greater(lesser(tops[0], tops[1]), lesser(greater(tops[0], tops[1]), tops[2]));
    *top = (int)lesser(lesser(*top, TOP_LIMIT), median + DIGIT_REACH / 2);
    return true;
}

/* Sets a bit for each value that the `top` does not reach. Zeros are in reach, and NaNs are not. */
INLINE void mark_misses(u64 *misses, const u8 *values, int items, int element, int top) {
    const reals end = AS(f64, SPLAT(u64, (u64)(top + 1023) << 52));
    const reals start = end / (f64)(2 << DIGIT_REACH);
    for (int first = 0; first < items; first += 64) {
        ulongs marks = SPLAT(u64, 0), bits = SPLAT(u64, 1) << LANE_NUMBERS(u64);
        for (i64 k = first; k < lesser(first + 64, items); k += LANES, bits <<= LANES) {
            const int bytes = TYPE_BYTES(element);
            const reals size = size_of(load_reals(values + k * bytes, bytes, LANES, element));
            marks |= bits & AS(u64, PICK(f64, size < start, size, REALS(0)) != 0.0);
            marks |= bits & ~AS(u64, size < end);
        }
        misses[first / 64] |= total_of(marks);
    }
}

/* Guesses a top for each operand that is `without` one, and lists the places that the tops do not
 * reach. Returns how many those are, or -1 if they are over three quarters of the run, or are NaT.
 */
OUTLINE int list_outliers(run *r, const cell_form *form, unsigned without, u16 *places) {
    const int items = r->items;
    u64 misses[LONGEST_RUN / 64] = {0};
    for (int n = 0; n < OPERANDS; n++) {
        if (!(without >> n & 1)) continue;
        const int type = form->types[n];
        if (!TYPE_IS_FLOAT(type) || !guess_top(r->copies[n], items, type, &r->tops[n])) return -1;
        if (type == TYPE_F32)
            mark_misses(misses, r->copies[n], items, TYPE_F32, r->tops[n]);
        else
            mark_misses(misses, r->copies[n], items, TYPE_F64, r->tops[n]);
    }
    int count = 0;
    for (int word = 0; word < LONGEST_RUN / 64; word++)
        for (u64 left = misses[word]; left; left &= left - 1)
            places[count++] = (u16)(64 * word + __builtin_ctzll(left));
    return count > items - items / 4 ? -1 : count;
}

/* Returns an item, and leaves zeros in its place in the copies. */
INLINE item take_out(run *r, const cell_form *form, int place) {
    item it = {{0}};
    EACH_OPERAND(n, form->fields) {
        u8 *at = r->copies[n] + (i64)place * TYPE_BYTES(form->element);
        it.bits[n] = load_bits(at, form->element);
        store_bits(at, form->element, 0);
    }
    return it;
}

#endif

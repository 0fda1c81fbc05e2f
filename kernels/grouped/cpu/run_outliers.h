/* Clears the copy of a run of what no top reaches: infinities, NaNs, and outliers such as fill
 * values. The rest of the run can then be anchored. */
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
            if (n.magnitude && abs(tops[sample]) <= ANCHOR_LIMIT) break;
        }
    }
    const i64 median =
        greater(lesser(tops[0], tops[1]), lesser(greater(tops[0], tops[1]), tops[2]));
    *top = (int)lesser(lesser(*top, ANCHOR_LIMIT), median + ANCHOR_REACH / 2);
    return true;
}

/* Whether the tops just found are those of an infinity or a NaN. */
INLINE bool has_special_top(const run *r, int element) {
    const int special = (int)(INFINITY_BITS(element) >> FRACTION_BITS(element)) +
                        LEAST_EXPONENT(element) + FRACTION_BITS(element);
    return r->tops[0] == special || r->tops[1] == special;
}

INLINE longs special_lanes(reals x) {
    return ((x != x) & SPECIAL_NAN) | ((x == UNBOUNDED) & SPECIAL_POSITIVE_INFINITY) |
           ((x == -UNBOUNDED) & SPECIAL_NEGATIVE_INFINITY);
}

/* Replaces infinities and NaNs in the copies by zeros, and flags the cell as add_to_cell() would.
 */
INLINE void flag_copies(run *r, u64 *c, int element) {
    const int bytes = TYPE_BYTES(element), last = r->operands - 1;
    longs flags = SPLAT(i64, 0);
    for (i64 k = 0; k < r->items; k += LANES) {
        u8 *const at[] = {r->copies[0] + k * bytes, r->copies[last] + k * bytes};
        const reals x[] = {load_reals(at[0], bytes, LANES, element),
                           load_reals(at[1], bytes, LANES, element)};
        const longs either = (x[0] - x[0]) + (x[1] - x[1]) != 0.0;
        if (!ANY(either)) continue;
        flags |= (special_lanes(x[0] * x[1]) & either) << SPECIALS_SHIFT(OF_XY);
        EACH_OPERAND(2) {
            const longs own = special_lanes(x[n]);
            flags |= own << SPECIALS_SHIFT(n);
            store_reals(at[n], kept(x[n], own == 0), element);
        }
    }
    const u32 wanted = last ? ~0U : (1U << SPECIALS_SHIFT(OF_Y)) - 1;
    for (int lane = 0; lane < LANES; lane++) cell_flag(c, (u32)flags[lane] & wanted);
}

/* Sets a bit for each value that the `top` does not reach. Zeros are in reach, and NaNs are not. */
INLINE void mark_misses(u64 *misses, const u8 *values, int items, int element, int top) {
    const reals end = AS(f64, SPLAT(u64, (u64)(top + 1023) << 52));
    const reals start = end / (f64)(2 << ANCHOR_REACH);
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
 * reach. Returns how many those are, or -1 if they are over three quarters of the run. */
OUTLINE int list_outliers(run *r, int element, unsigned without, int *places) {
    const int items = r->items;
    u64 misses[LONGEST_RUN / 64] = {0};
    for (int n = 0; n < r->operands; n++) {
        if (!(without >> n & 1)) continue;
        if (!guess_top(r->copies[n], items, element, &r->tops[n])) return -1;
        if (element == TYPE_F32)
            mark_misses(misses, r->copies[n], items, TYPE_F32, r->tops[n]);
        else
            mark_misses(misses, r->copies[n], items, TYPE_F64, r->tops[n]);
    }
    int count = 0;
    for (int word = 0; word < LONGEST_RUN / 64; word++)
        for (u64 left = misses[word]; left; left &= left - 1)
            places[count++] = 64 * word + __builtin_ctzll(left);
    return count > items - items / 4 ? -1 : count;
}

/* Returns an element, and leaves a zero in its place in the copy. */
INLINE u64 take_out(run *r, int operand, int place, int element) {
    u8 *at = r->copies[operand] + (i64)place * TYPE_BYTES(element);
    const u64 bits = load_bits(at, element);
    store_bits(at, element, 0);
    return bits;
}

#endif

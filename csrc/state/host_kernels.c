/* Adds frames to stored sums, and finishes stored sums as balls, with a lane for each state.
 * setup.py compiles this file once for each instruction set, with KERNEL_SET defined. */
#include "kernels/base/portable.h"

#define WANTED_LANES (REGISTER_BYTES / 8)
#include "kernels/base/choose_lanes_host.h"

#include "kernels/stats/formulas.h"
#include "state/stored_sums_frames.h"

enum { BLOCK_VECTORS = BLOCK_STATES / LANES };

INLINE reals load_digits(const u32 *digits) { return real_of(CONVERT(i64, LOAD(u32, digits))); }

/* From the top, so that what has been added is zero or exceeds the next digit, and three operations
 * find the rest. The first two digits leave no more than that rest. */
static void read_field(ball *to, const magnitudes *held, i64 first, int vectors) {
    for (int k = 0; k < vectors; k++) to[k] = ball_of(REALS(0));
    const int high = held->high;
    for (int plane = high - 1; plane >= held->low; plane--) {
        const u32 *digits = block_digits(held, plane, first);
        const reals unit = POWER_OF_TWO(32 * (plane + LOWEST_PLACE));
        for (int k = 0; k < vectors; k++, digits += LANES) {
            const reals term = load_digits(digits) * unit;
            const reals sum = to[k].high + term, rest = term - (sum - to[k].high);
            to[k].high = sum;
            if (plane >= high - 2)
                to[k].low = rest;
            else
                ball_add_low(&to[k], rest);
        }
    }
}

/* Results that are not finite are left to big numbers, which also make the notes. */
INLINE ball enclose_vector(const u8 *flag_bytes, reals count, ball size, ball squares,
                           formula_call call) {
    const longs flags = CONVERT(i64, LOAD(u8, flag_bytes));
    const reals sign = PICK(f64, (flags & NEGATIVE_SUM) == 0, REALS(1), REALS(-1));
    const ball_view v = {
        .count = count,
        .sums = {[OF_X] = {size.high * sign, size.low * sign, size.error}, [OF_XX] = squares}};
    call.fields = FIELDS_OF_VAR, call.of = OF_X; /* as they were, but now constants */
    enclosure e = apply_formula(&v, call);
    const longs is_unusual =
        ((flags & ~NEGATIVE_SUM) != 0) | (e.special != 0.0) | (count >= POWER_OF_TWO(COUNT_BITS));
    e.value.error += kept(UNBOUNDED, is_unusual);
    return e.value;
}

/* Each step has a loop of its own, so that the processor works on several vectors at once. */
static bool prove(const clr_stored_sums *stored, i64 first, int vectors, formula_call call,
                  u8 *values) {
    const u32 *lower = block_digits(&stored->fields[COUNTS], UNITS_PLANE, first);
    const u32 *upper = block_digits(&stored->fields[COUNTS], UNITS_PLANE + 1, first);
    ball sums[BLOCK_VECTORS], squares[BLOCK_VECTORS];
    read_field(sums, &stored->fields[SUMS], first, vectors);
    const ball *second = takes_one_sum(call) ? sums : squares; /* then it is not used */
    if (second == squares) read_field(squares, &stored->fields[SQUARES], first, vectors);
    for (i64 k = 0; k < vectors; k++) {
        const reals count =
            load_digits(upper + k * LANES) * 0x1p32 + load_digits(lower + k * LANES);
        sums[k] =
            enclose_vector(stored->flags + first + k * LANES, count, sums[k], second[k], call);
    }

    longs unproven = SPLAT(i64, 0);
    for (int k = 0; k < vectors; k++, first += LANES) {
        const ulongs bits = ball_round(sums[k], call.type);
        if (call.type == TYPE_F64)
            STORE(u64, bits, (u64 *)values + first);
        else if (call.type == TYPE_F32)
            STORE(u32, CONVERT(u32, bits), (u32 *)values + first);
        else
            STORE(u16, CONVERT(u16, bits), (u16 *)values + first);
        unproven |= bits == UNPROVEN_BITS(call.type);
    }
    return !ANY(unproven);
}

extern const clr_stored_kernel KERNEL_SET;
const clr_stored_kernel KERNEL_SET = {LANES, prove, add_frames};

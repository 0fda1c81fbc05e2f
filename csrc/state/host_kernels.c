/* Finishes stored sums as balls, with a lane for each state. setup.py compiles this file once for
 * each instruction set, with KERNEL_SET defined. */
#include "kernels/base/portable.h"

/* Lanes have to be spelt as a number. */
#ifdef FOR_SIZE
#define LANES 1
#elif REGISTER_BYTES == 32
#define LANES 4
#else
#define LANES 2
#endif

#include "kernels/stats/formulas.h"
#include "state/stored_sums_planes.h"

INLINE reals read_plane(const magnitudes *held, int plane, i64 first) {
    const longs digits = CONVERT(i64, LOAD(u32, block_digits(held, plane, first)));
    return real_of(digits) * POWER_OF_TWO(32 * (plane + LOWEST_PLACE));
}

/* From the top, so that what has been added is zero or exceeds the next digit, and three operations
 * find the rest. */
INLINE ball read_field(const magnitudes *held, i64 first) {
    ball b = ball_of(REALS(0));
    for (int plane = held->high - 1, low = held->low; plane >= low; plane--) {
        const reals term = read_plane(held, plane, first), sum = b.high + term;
        ball_add_low(&b, term - (sum - b.high));
        b.high = sum;
    }
    return b;
}

/* Results that are not finite are left to big numbers, which also make the notes. */
INLINE ulongs prove_vector(const clr_stored_sums *stored, i64 first, formula_call call) {
    const longs flags = CONVERT(i64, LOAD(u8, stored->flags + first));
    const ulongs sign = AS(u64, flags & NEGATIVE_SUM) * (SIGN_BIT(TYPE_F64) / NEGATIVE_SUM);
    const ball size = read_field(&stored->fields[SUMS], first);
    ball_view v = {.count = read_plane(&stored->fields[COUNTS], UNITS_PLANE, first) +
                            read_plane(&stored->fields[COUNTS], UNITS_PLANE + 1, first)};
    v.sums[OF_X] =
        (ball){AS(f64, AS(u64, size.high) ^ sign), AS(f64, AS(u64, size.low) ^ sign), size.error};
    if (!takes_one_sum(call.formula)) v.sums[OF_XX] = read_field(&stored->fields[SQUARES], first);
    call.fields = FIELDS_OF_VAR, call.of = OF_X; /* as they were, but now constants */
    const enclosure e = apply_formula(&v, call);
    const longs is_usual =
        ((flags & ~NEGATIVE_SUM) == 0) & (e.special == 0.0) & (v.count < POWER_OF_TWO(COUNT_BITS));
    return PICK(u64, is_usual, ball_round(e.value, call.type),
                SPLAT(u64, UNPROVEN_BITS(call.type)));
}

static i64 prove(const clr_stored_sums *stored, i64 first, i64 end, formula_call call, u8 *values) {
    for (; first + LANES <= end; first += LANES) {
        const ulongs bits = prove_vector(stored, first, call);
        if (call.type == TYPE_F64)
            STORE(u64, bits, (u64 *)values + first);
        else if (call.type == TYPE_F32)
            STORE(u32, CONVERT(u32, bits), (u32 *)values + first);
        else
            STORE(u16, CONVERT(u16, bits), (u16 *)values + first);
        if (ANY(bits == UNPROVEN_BITS(call.type))) break;
    }
    return first;
}

extern const clr_stored_kernel KERNEL_SET;
const clr_stored_kernel KERNEL_SET = {LANES, prove};

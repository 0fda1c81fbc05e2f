/* The totals that running sums start from, as the kernels take them. */
#include <stdlib.h>

#include "run/scan/engine.h"

/* Rounds `rest` to a double, and subtracts that double from it, unless it is infinite. */
static u64 take_double(clr_big *rest) {
    if (rest->count == 0) return 0;
    const u64 bits = clr_big_round(rest, NULL, false, TYPE_F64);
    const number n = decode(bits, TYPE_F64);
    clr_big taken;
    clr_big_set(&taken, n.negative, n.special ? 0 : n.magnitude, n.exponent);
    clr_big_subtract(rest, &taken);
    return bits;
}

static void set_limbs(scan_carry *carry, const clr_big *sum) {
    /* Limb k starts `shift` bits into the digit at place k + first_place. */
    const int first_place = LEAST_UNIT(TYPE_F64) >> 5, shift = LEAST_UNIT(TYPE_F64) & 31;
    const int low = (int)greater(sum->place - first_place - 1, 0);
    const int high = (int)lesser(sum->place + sum->count - first_place + 1, SCAN_SUM_LIMBS);
    carry->used = limb_span_of(low, high);
    for (int k = low; k < high; k++) {
        const u64 both = (u64)clr_big_digit(sum, k + first_place + 1) << 32 |
                         clr_big_digit(sum, k + first_place);
        carry->limbs[k] = (sum->negative ? -1 : 1) * (i64)(u32)(both >> shift);
    }
}
STATIC_ASSERT(32 * SCAN_SUM_LIMBS >= TERM_BITS(TYPE_F64) + 63, "any carry fits in limbs");

/* It uses up the `total`. */
static void set_carry(scan_carry *carry, clr_big *total, unsigned specials) {
    if (specials) clr_big_set(total, false, 0, 0);
    carry->specials = specials;
    carry->wrapped = clr_big_wrap(total);
    set_limbs(carry, total);
    carry->high = take_double(total);
    carry->low = take_double(total);
    carry->error = take_double(total) & ~SIGN_BIT(TYPE_F64);
}

scan_carry *clr_make_carries(const clr_request *request, i64 count) {
    const int components = 1 + request->arrays[CLR_X].dtype.is_complex;
    scan_carry *carries = calloc((size_t)count, sizeof *carries);
    for (i64 index = 0; carries && index < count; index++) {
        const clr_cell line =
            clr_cell_at(request->windows.carry, request->windows.first_line + index / components);
        const int of = OF_X + (int)(index % components);
        clr_big total;
        clr_cell_sum(line, of, &total);
        set_carry(&carries[index], &total, clr_specials_in(clr_cell_word(line, PART_FLAGS), of));
    }
    return carries;
}

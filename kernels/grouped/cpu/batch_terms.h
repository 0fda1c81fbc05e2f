/* The terms of a batch of elements, as terms.h has them, in vector code. */
#ifndef CLR_KERNELS_GROUPED_CPU_BATCH_TERMS_H
#define CLR_KERNELS_GROUPED_CPU_BATCH_TERMS_H

#include "kernels/grouped/cpu/loads.h"
#include "kernels/grouped/terms.h"
#include "kernels/grouped/tuning.h"

#define MOST_PIECES TERM_PIECES(ANY_LONG, MOST_DEGREE)

/* An element that does not count adds zeros to some cell. A `scale` is how far a factor's exponent
 * is above the least, with its sign as the top bit. So that of a product is the sum of its
 * factors'.
 */
typedef struct {
    u64 cells[BATCH_ITEMS], counts[BATCH_ITEMS];
    u64 magnitudes[OPERANDS][BATCH_ITEMS], scales[OPERANDS][BATCH_ITEMS];
    u64 limbs[BATCH_ITEMS + CELLS_AHEAD], pieces[MOST_PIECES][BATCH_ITEMS]; /* of the sum in hand */
} __attribute__((aligned(64))) additions;

#define LOW_HALF 0xffffffff

/* Neighbours along a tile's inner dimension, and where they lie in the batch. */
typedef struct {
    u32 outer, inner;
    int first, end;
} batch_part;

/* As factor_of(), for one operand, of which each vector has so many `lanes`. It drops the items
 * that are skipped. Returns whether some other is not finite: such a factor becomes zero. */
INLINE bool find_factors(additions *a, const tile_job *j, tile_memory m, batch_part p, int operand,
                         int type, bool is_float, int lanes) {
    const u8 *at = address_in(j, m, operand, p.outer, p.inner);
    const i64 step = j->at[operand].inner, skips_nan = j->skip_nan ? -1 : 0;
    const i64 span = j->table.form.exponent_span[operand];
    const i64 least_steps = j->table.form.least_exponent[operand] - LEAST_EXPONENT(FLOAT_OF(type));
    /* Rows that lie apart are too short for the processor to see what comes next. */
    const bool is_one_run = j->rows_inner || j->outer == 1;
    const i64 ahead = is_one_run ? 2 * BATCH_ITEMS * step : 2 * j->at[operand].outer;
    longs specials = SPLAT(i64, 0);
    for (int k = p.first; k < p.end; k += LANES, at += LANES * step) {
        PREFETCH((size_t)at + (size_t)ahead, 2);
        const longs bits = is_float && type == TYPE_F32
                               ? CONVERT(i64, LOAD_ANY(i32, at, step, lanes))
                               : LOAD_ANY(i64, at, step, lanes);
        longs is_missing, is_special, magnitude, scale = bits & INT64_MIN;
        if (is_float) {
            const longs size = bits & (i64)(SIGN_BIT(type) - 1);
            const longs field = AS(i64, AS(u64, size) >> FRACTION_BITS(type));
            const longs steps = field + (field > 0), above = (steps - least_steps) & 0xffff;
            is_missing = size > (i64)INFINITY_BITS(type);
            is_special = size > (i64)INFINITY_BITS(type) - 1;
            magnitude = size - (steps << FRACTION_BITS(type));
            scale |= above & ~(above > span);
        } else {
            is_missing = is_special = (bits == INT64_MIN) & (type == TYPE_TIME ? -1 : 0);
            scale &= type == TYPE_U64 ? 0 : -1;
            magnitude = AS(i64, AS(u64, bits ^ (scale < 0)) - AS(u64, scale < 0));
        }
        const longs counts = LOAD(i64, a->counts + k) & ~(is_missing & skips_nan);
        specials |= counts & is_special;
        STORE(i64, counts, a->counts + k);
        STORE(i64, magnitude & ~is_special, a->magnitudes[operand] + k);
        STORE(i64, scale, a->scales[operand] + k);
    }
    return ANY(specials);
}

/* Another thread may have changed an item since find_factors(). That spoils only its own cell. */
OUTLINE void flag_specials(const additions *a, const tile_job *j, tile_memory m, batch_part p) {
    const int element = j->table.form.element, fields = j->table.form.fields;
    for (int k = p.first; k < p.end; k++) {
        item it = load_item(j, m, element, fields, p.outer, (i64)p.inner + k - p.first);
        if (a->counts[k] && has_special(&j->table.form, element, fields, it))
            (void)set_aside_specials(m.table + a->cells[k], j, element, fields, &it);
    }
}

/* Of all operands. Returns whether flag_specials() is due. */
INLINE bool read_factors(additions *a, const tile_job *j, tile_memory m, batch_part p, int lanes) {
    bool has_specials = false;
    for (int k = 0; k < OPERANDS; k++) {
        if (!has_operand(j->table.form.fields, k)) continue;
        const int type = j->table.form.types[k];
        has_specials |= type == TYPE_F32   ? find_factors(a, j, m, p, k, TYPE_F32, true, lanes)
                        : type == TYPE_F64 ? find_factors(a, j, m, p, k, TYPE_F64, true, lanes)
                                           : find_factors(a, j, m, p, k, type, false, lanes);
    }
    return has_specials;
}

/* A magnitude in 32-bit halves, lowest first, and then zeros. */
typedef struct {
    ulongs at[MOST_PIECES];
} long_magnitude;

INLINE int halves_of(int element, int degree) {
    return (degree * MAGNITUDE_BITS(element) + 31) / 32;
}

/* Multiplies a product of `degree` factors by one more. */
INLINE void multiply_halves(long_magnitude *p, int element, int degree, ulongs factor) {
    const int count = halves_of(element, degree);
    long_magnitude result = {0};
    UNROLL
    for (int row = 0; row < halves_of(element, 1); row++, factor >>= 32) {
        ulongs carry = SPLAT(u64, 0);
        UNROLL
        for (int k = 0; k < count; k++) {
            carry += product_of_halves(p->at[k], factor) + result.at[row + k];
            result.at[row + k] = carry & LOW_HALF;
            carry >>= 32;
        }
        result.at[row + count] = carry;
    }
    UNROLL
    for (int k = 0; k < halves_of(element, degree + 1); k++) p->at[k] = result.at[k];
}

/* Lists the pieces of each term of a sum, which lie 32 bits apart, and the limb of the first. Limbs
 * have 16 or 32 bits, and the one that counts ones has the number `units`. With 16 they are words
 * of the item's cell. With 32, a term that is zero gets the limb -1. */
INLINE void find_pieces(additions *a, const cell_form *form, int of, int items, int element,
                        int degree, int limb_bits, i64 units) {
    const int pieces = TERM_PIECES(element, degree);
    const u64 *magnitudes[MOST_DEGREE], *scales[MOST_DEGREE];
    i64 first = limb_bits * units;
    UNROLL
    for (int n = 0; n < degree; n++) {
        const int operand = factor_in(of, is_weighted(form->fields), n);
        magnitudes[n] = a->magnitudes[operand], scales[n] = a->scales[operand];
        first += form->least_exponent[operand];
    }
    for (int k = 0; k < items; k += LANES) {
        const ulongs magnitude = LOAD(u64, magnitudes[0] + k) & LOAD(u64, a->counts + k);
        long_magnitude p = {{element == TYPE_F32 ? magnitude : magnitude & LOW_HALF}};
        if (element != TYPE_F32) p.at[1] = magnitude >> 32;
        ulongs scale = LOAD(u64, scales[0] + k) + (u64)first;
        UNROLL
        for (int n = 1; n < degree; n++) {
            multiply_halves(&p, element, n, LOAD(u64, magnitudes[n] + k));
            scale += LOAD(u64, scales[n] + k);
        }
        const ulongs sign = AS(u64, AS(i64, scale) < 0);
        const ulongs shift = element == TYPE_I64 ? SPLAT(u64, 0) : scale & (u64)(limb_bits - 1);
        ulongs rest = SPLAT(u64, 0), any = rest;
        UNROLL
        for (int piece = 0; piece < pieces; piece++, rest >>= 32) {
            rest |= p.at[piece] << shift;
            const ulongs size = piece < pieces - 1 ? rest & LOW_HALF : rest;
            STORE(u64, (size ^ sign) - sign, a->pieces[piece] + k);
            any |= size;
        }
        const ulongs limb = (scale << 1 >> 1) / (u64)limb_bits;
        STORE(u64,
              limb_bits == LIMB_BITS ? limb + LOAD(u64, a->cells + k) : limb | AS(u64, any == 0),
              a->limbs + k);
    }
}

#endif

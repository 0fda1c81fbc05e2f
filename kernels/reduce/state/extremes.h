/* The least and the greatest element, as order_keys(), which several states have. While there is no
 * element, the least is KEY_MAX and the greatest KEY_MIN. */
#ifndef CLR_KERNELS_REDUCE_STATE_EXTREMES_H
#define CLR_KERNELS_REDUCE_STATE_EXTREMES_H

#include "kernels/base/deliver.h"

INLINE void range_add(keys *least, keys *greatest, const terms *block, int n) {
    UNROLL
    for (int k = 0; k < n; k++) {
        const keys key = order_keys(CONVERT(KEY, block[k].x)), valid = block[k].valid;
        const keys low = (key & valid) | (SPLAT(KEY, KEY_MAX) & ~valid);
        const keys high = (key & valid) | (SPLAT(KEY, KEY_MIN) & ~valid);
        *least = LEAST(KEY, *least, low);
        *greatest = GREATEST(KEY, *greatest, high);
    }
}

/* The same in 64-bit lanes, for a state whose other fields are that wide. */
typedef struct {
    longs least, greatest;
} wide_range;

INLINE void wide_range_init(wide_range *r) {
    r->least = SPLAT(i64, KEY_MAX);
    r->greatest = SPLAT(i64, KEY_MIN);
}

INLINE void wide_range_merge(wide_range *r, const wide_range *other) {
    r->least = LEAST(i64, r->least, other->least);
    r->greatest = GREATEST(i64, r->greatest, other->greatest);
}

INLINE void wide_range_add(wide_range *r, const terms *block, int n) {
    keys least = CONVERT(KEY, r->least), greatest = CONVERT(KEY, r->greatest);
    range_add(&least, &greatest, block, n);
    r->least = CONVERT(i64, least);
    r->greatest = CONVERT(i64, greatest);
}

/* Whether a is beyond b, as the `result` sees it. Both have the `type`, and NaN wins. */
INLINE bool is_beyond(u64 a, u64 b, int type, int result) {
    if (is_nan_bits(a, type) || is_nan_bits(b, type)) return is_nan_bits(a, type);
    return result == FORMULA_MIN ? order_key(a, type) < order_key(b, type)
                                 : order_key(a, type) > order_key(b, type);
}

/* One lane's FORMULA_MIN, FORMULA_MAX or FORMULA_PEAK. */
INLINE u64 range_result(u64 least, u64 greatest, bool empty, outlet out, int result) {
    const int type = result_type(out, result);
    const reduction_terms *r = &out.job->reduction;
    u64 bits = result == FORMULA_MIN ? least : greatest;
    if (empty) {
        if (r->has_initial)
            bits = r->initial[0];
        else
            bits = TYPE_IS_FLOAT(type) && result != FORMULA_PEAK ? NAN_BITS(type) : 0;
    } else if (is_nan_bits(least, ELEMENT) || is_nan_bits(greatest, ELEMENT)) {
        bits = NAN_BITS(type);
    } else if (result == FORMULA_PEAK) {
        least = convert_bits(least, ELEMENT, type) & (SIGN_BIT(type) - 1);
        greatest = convert_bits(greatest, ELEMENT, type) & (SIGN_BIT(type) - 1);
        bits = least > greatest ? least : greatest;
    } else {
        if (type != ELEMENT) bits = convert_bits(bits, ELEMENT, type);
        const bool counts = r->has_initial && !(r->skip_nan && is_nan_bits(r->initial[0], type));
        if (counts && is_beyond(r->initial[0], bits, type, result)) bits = r->initial[0];
    }
    return is_nan_bits(bits, type) ? NAN_BITS(type) : bits;
}

/* Delivers a whole vector, in the usual case that it is of elements as they are. */
INLINE bool deliver_extreme(keys least, keys greatest, outlet out, int result) {
    const reduction_terms *r = &out.job->reduction;
    const int type = result_type(out, result);
    const bool truths = type == TYPE_BOOL && TYPE_BYTES(ELEMENT) == 1;
    if (LANES == 1 || out.lanes < LANES || (type != ELEMENT && !truths)) return false;
    if (r->has_initial) {
        if (is_nan_bits(r->initial[0], ELEMENT)) return false;
        if (ANY(least > greatest)) make_note(out, NOTE_EMPTY);
        const keys initial = order_keys(SPLAT(KEY, r->initial[0]));
        least = LEAST(KEY, least, initial);
        greatest = GREATEST(KEY, greatest, initial);
    }
    if (ANY(least > greatest)) return false;
    const items low = CONVERT(ITEM, order_keys(least)), high = CONVERT(ITEM, order_keys(greatest));
    keys bits = CONVERT(KEY, result == FORMULA_MIN ? low : high);
#if TYPE_IS_FLOAT(ELEMENT)
    const keys peak = GREATEST(KEY, magnitudes_of(low), magnitudes_of(high));
    if (result == FORMULA_PEAK) bits = peak;
    bits =
        PICK(KEY, peak > SPLAT(KEY, INFINITY_BITS(ELEMENT)), SPLAT(KEY, NAN_BITS(ELEMENT)), bits);
#endif
    if (truths) bits = -TRUTH(bits != SPLAT(KEY, 0));
    STORE(KEY, bits, (GLOBAL KEY *)result_address(out, result, 0));
    return true;
}

INLINE void range_finish(keys least, keys greatest, outlet out) {
    ITEM low[LANES], high[LANES];
    KEY empty[LANES];
    STORE(ITEM, CONVERT(ITEM, order_keys(least)), low);
    STORE(ITEM, CONVERT(ITEM, order_keys(greatest)), high);
    STORE(KEY, TRUTH(least > greatest), empty);
    UNROLL_ON_GPU
    for (int result = FORMULA_MIN; result <= FORMULA_PEAK; result++) {
        if (!wants(out, result) || deliver_extreme(least, greatest, out, result)) continue;
        for (int lane = 0; lane < out.lanes; lane++) {
            if (empty[lane]) make_note(out, NOTE_EMPTY);
            deliver_lane(out, result, lane,
                         range_result(low[lane], high[lane], empty[lane], out, result));
        }
    }
}

INLINE void wide_range_finish(const wide_range *r, outlet out) {
    range_finish(CONVERT(KEY, r->least), CONVERT(KEY, r->greatest), out);
}

#endif

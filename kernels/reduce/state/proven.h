/* What the fast tier's states share: whether they have a scale, and how they deliver a result. */
#ifndef CLR_KERNELS_REDUCE_STATE_PROVEN_H
#define CLR_KERNELS_REDUCE_STATE_PROVEN_H

#include "kernels/base/deliver.h"
#include "kernels/stats/formulas.h"

/* Other elements, and their products, are far inside a double's range. */
#define IS_SCALED (ELEMENT == TYPE_F64)

#if IS_SCALED
#define SCALE_OF(s) ((s)->scale)
#define HAS_SCALE(s) ANY((s)->scale != 0)
/* For two states that each have a `sum` and a `scale`. */
#define SHARE_SCALE(a, b, range_bits)                                                              \
    if (ANY((a)->scale != (b)->scale))                                                             \
    share_scale(&(a)->sum, &(a)->scale, &(b)->sum, &(b)->scale, range_bits)
#else
#define SCALE_OF(s) SPLAT(i64, 0)
#define HAS_SCALE(s) false
#define SHARE_SCALE(a, b, range_bits) (void)0
#endif

INLINE longs unproven_lanes(ulongs bits, int type) {
    return TRUTH(bits == SPLAT(u64, UNPROVEN_BITS(type)));
}

INLINE void deliver_rounded(outlet out, int result, ulongs bits) {
    note_if(out, NOTE_UNPROVEN, unproven_lanes(bits, result_type(out, result)));
    deliver(out, result, bits);
}

INLINE void deliver_from_view(const ball_view *v, int fields, int of, outlet out, int result) {
    const formula_call call = {fields, result, of, result_type(out, result), false, 0, ANY_FORMULA};
    const bool is_scaled = IS_SCALED && ANY(v->scales[0] != 0);
    deliver_rounded(out, result, round_enclosure(apply_formula(v, call), is_scaled, call.type));
}

#endif

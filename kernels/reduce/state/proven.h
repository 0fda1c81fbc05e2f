/* What the fast tier's states share: whether they have a scale, and how they deliver a result. */
#ifndef CLR_KERNELS_REDUCE_STATE_PROVEN_H
#define CLR_KERNELS_REDUCE_STATE_PROVEN_H

#include "kernels/arith/scale.h"
#include "kernels/base/deliver.h"

/* Other elements, and their products, are far inside a double's range. */
#define IS_SCALED (ELEMENT == TYPE_F64)

#if IS_SCALED
#define SCALE_OF(s) ((s)->scale)
#define HAS_SCALE(s) ANY((s)->scale != 0)
/* The state defines share_scale(), which gives two of them the scale that suits both. */
#define SHARE_SCALE(a, b, a_scale, b_scale)                                                        \
    if (ANY((a_scale) != (b_scale))) share_scale(a, b)
#else
#define SCALE_OF(s) SPLAT(i64, 0)
#define HAS_SCALE(s) false
#define SHARE_SCALE(a, b, a_scale, b_scale) (void)0
#endif

/* The bits of b * 2^scale, or UNPROVEN_BITS. Where `witness` is not finite, that is the result. */
INLINE ulongs round_result(const ball *b, longs scale, reals witness, int type) {
    ulongs bits;
    if (IS_SCALED && ANY(scale != 0)) {
        const ball aside = *b;
        bits = ball_round_scaled(&aside, scale, type);
    } else {
        bits = ball_round(*b, type);
    }
    if (!ANY(witness - witness != 0.0)) return bits;
    const ulongs infinity = SPLAT(u64, INFINITY_BITS(type));
    bits = PICK(u64, witness == UNBOUNDED, infinity, bits);
    bits = PICK(u64, witness == -UNBOUNDED, infinity | SIGN_BIT(type), bits);
    return PICK(u64, witness != witness, SPLAT(u64, NAN_BITS(type)), bits);
}

INLINE longs unproven_lanes(ulongs bits, int type) {
    return TRUTH(bits == SPLAT(u64, UNPROVEN_BITS(type)));
}

INLINE void deliver_rounded(outlet out, int result, ulongs bits) {
    note_if(out, NOTE_UNPROVEN, unproven_lanes(bits, result_type(out, result)));
    deliver(out, result, bits);
}

#endif

/* The host's short cut to the sum of a stretch of integers or of their products, or to the count
 * of those that are not zero. Its subtotals are no wider than a stretch needs, where a state's
 * lanes have 64 bits. The compiler makes the vectors, whatever LANES is. */
#ifndef CLR_KERNELS_REDUCE_CPU_STRETCH_INTEGERS_H
#define CLR_KERNELS_REDUCE_CPU_STRETCH_INTEGERS_H

#include "kernels/reduce/cpu/stretch.h"

#define STRETCH_LENGTH (INTEGER_STRETCH_BYTES / TYPE_BYTES(ELEMENT))
STATIC_ASSERT(STRETCH_LENGTH / LINE_ITEMS < 256, "a subtotal takes fewer than 2^8 terms");
typedef int stretch_hints;

/* A count fits an element, and a dot product wraps to no more bits than an element has. */
#if STATE != STATE_WRAP_SUM || TYPE_BYTES(ELEMENT) == 8
typedef ITEM subtotal;
#elif ELEMENT == TYPE_U8
typedef u16 subtotal;
#elif ELEMENT == TYPE_U16
typedef u32 subtotal;
#elif TYPE_BYTES(ELEMENT) <= 2
typedef i32 subtotal;
#else
typedef i64 subtotal;
#endif

INLINE subtotal term_of(ITEM x, ITEM y) {
    if (STATE == STATE_TALLY) return x != 0;
    if (TWO_OPERANDS) return (subtotal)(x * y);
    return TYPE_IS_SIGNED_INTEGER(ELEMENT) ? (subtotal)(KEY)x : (subtotal)x;
}

INLINE bool state_add_stretch(state *s, const job *j, stretch t, stretch_hints *hints) {
    (void)j, (void)hints;
    subtotal sums[LINE_ITEMS] = {0};
    for (i64 step = 0; step < t.steps; step++) {
        GLOBAL const ITEM *x[STREAMS], *y[STREAMS];
        UNROLL
        for (int stream = 0; stream < STREAMS; stream++) {
            prefetch_line(x[stream] = line_of(t, t.x, step, stream));
            y[stream] = line_of(t, t.y, step, stream);
        }
#pragma GCC unroll 2 /* which keeps the subtotals in two registers of AVX2 */
        for (int k = 0; k < LINE_ITEMS; k++) {
            UNROLL
            for (int stream = 0; stream < STREAMS; stream++)
                sums[k] += term_of(x[stream][k], y[stream][k]);
        }
    }
    u64 sum = 0;
    for (int k = 0; k < LINE_ITEMS; k++) sum += (u64)sums[k];
    state_add_sum(s, t.steps * STEP_ITEMS, sum);
    return true;
}

#endif

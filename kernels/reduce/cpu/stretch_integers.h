/* The short cut to the sum of a stretch of integers or of their products, or to its count of
 * nonzero ones. It adds in lanes that are no wider than a stretch needs, where the state's have 64
 * bits. */
#ifndef CLR_KERNELS_REDUCE_CPU_STRETCH_INTEGERS_H
#define CLR_KERNELS_REDUCE_CPU_STRETCH_INTEGERS_H

#include "kernels/reduce/cpu/stretch.h"

#define STRETCH_LENGTH (INTEGER_STRETCH_BYTES / TYPE_BYTES(ELEMENT))
STATIC_ASSERT(STRETCH_LENGTH / LINE_ITEMS < 256, "a place in a line takes fewer than 2^8 terms");
typedef int hints;

#if STATE == STATE_TALLY
typedef ITEM subtotal;
#define TERM_OF(bits) ((bits) != 0)
#elif STATE == STATE_WRAP_DOT
typedef ITEM subtotal; /* the result wraps to no more bits than an element has */
#define TERM_OF(bits) ((bits)*line_of(t, t.y, step, stream)[k])
#else
#if TYPE_BYTES(ELEMENT) == 1
#define WIDER(sign) PASTE(sign, 16)
#elif TYPE_BYTES(ELEMENT) == 2
#define WIDER(sign) PASTE(sign, 32)
#else
#define WIDER(sign) PASTE(sign, 64)
#endif
#if TYPE_IS_SIGNED_INTEGER(ELEMENT) && TYPE_BYTES(ELEMENT) < 8
typedef WIDER(i) subtotal;
#define TERM_OF(bits) ((KEY)(bits))
#else
typedef WIDER(u) subtotal;
#define TERM_OF(bits) (bits)
#endif
#endif

INLINE bool state_add_stretch(state *s, const job *j, const memories *m, stretch t, hints *h) {
    (void)j, (void)m, (void)h;
    subtotal sums[LINE_ITEMS] = {0};
    for (i64 step = 0; step < t.steps; step++) {
        GLOBAL const ITEM *lines[STREAMS];
        find_lines(t, step, lines);
        LINE_LOOP
        for (int k = 0; k < LINE_ITEMS; k++) {
            UNROLL
            for (int stream = 0; stream < STREAMS; stream++) sums[k] += TERM_OF(lines[stream][k]);
        }
    }
    u64 sum = 0;
    for (int k = 0; k < LINE_ITEMS; k++) sum += (u64)sums[k];
    state_add_sum(s, t.steps * STEP_ITEMS - t.dropped, sum);
    return true;
}

#endif

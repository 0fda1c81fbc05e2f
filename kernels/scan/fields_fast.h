/* What a state of the fast tier holds. */
#ifndef CLR_KERNELS_SCAN_FIELDS_FAST_H
#define CLR_KERNELS_SCAN_FIELDS_FAST_H

#include "kernels/scan/chunk.h"
#include "kernels/scan/terms_fast.h"

typedef struct {
    ball sum;
    reals count;
    reals rising, falling; /* infinities; a NaN that is not skipped is one of each */
#if STATE_HAS(STATE, SPREADS)
    ball squares;
    reals centre;    /* is taken off every term; the same in states that merge */
    reals last, run; /* so many of the latest terms equal the last */
#else
    reals rest; /* is part of the sum too: what the ball has had no room for */
#endif
#if HAS_SCALE || !ON_DEVICE
    longs scale; /* the sum counts units of 2^scale; the host's nodes are the largest */
#endif
} scan_state;

#if STATE_HAS(STATE, SPREADS)

INLINE reals rest_size(const scan_state *s) { return (void)s, REALS(0); }

INLINE void add_low_to_sum(scan_state *s, reals x) { ball_add_low(&s->sum, x); }

INLINE void tidy_sum(scan_state *s) { ball_normalise(&s->sum); }

#else

/* With a third double, a sum stays exact while a fill value passes through it, or while its terms
 * cancel to nearly nothing. */
INLINE reals rest_size(const scan_state *s) { return size_of(s->rest); }

INLINE void add_low_to_sum(scan_state *s, reals x) {
    s->sum.error += size_of(add_and_rest(&s->rest, add_and_rest(&s->sum.low, x)));
}

/* Moves up what has not cancelled. */
INLINE void tidy_sum(scan_state *s) {
    ball_normalise(&s->sum);
    if (!ANY(s->rest != 0.0)) return;
    s->rest = add_and_rest(&s->sum.low, s->rest);
    ball_normalise(&s->sum);
}

#endif

INLINE void add_to_sum(scan_state *s, reals x) { add_low_to_sum(s, add_and_rest(&s->sum.high, x)); }

#endif

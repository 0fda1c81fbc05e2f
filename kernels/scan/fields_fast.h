/* What a state of the fast tier holds. */
#ifndef CLR_KERNELS_SCAN_FIELDS_FAST_H
#define CLR_KERNELS_SCAN_FIELDS_FAST_H

#include "kernels/base/ball.h"
#include "kernels/scan/chunk.h"

typedef u64 scan_term; /* a double's bits */

typedef struct {
    ball sum;
    reals count;
    reals rising, falling; /* infinities; a NaN that is not skipped is one of each */
#if STATE_HAS(STATE, SPREADS)
    ball squares;
    reals centre;    /* is taken off every term; the same in states that merge */
    reals last, run; /* so many of the latest terms equal the last */
#endif
#if HAS_SCALE || !ON_DEVICE
    longs scale; /* the sum counts units of 2^scale; the host's nodes are the largest */
#endif
} scan_state;

#endif

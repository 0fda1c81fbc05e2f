/* A chunk is the steps along a line whose elements are loaded at once. */
#ifndef CLR_KERNELS_SCAN_CHUNK_H
#define CLR_KERNELS_SCAN_CHUNK_H

#include "kernels/scan/job.h"

/* The sides of a window. */
enum { ENTERING, LEAVING };

/* A device goes through whole chunks, so that they can stay in registers. */
#if STATE_HAS(STATE, EXACT_TIER)
#define CHUNK 1
#elif ON_DEVICE
#define CHUNK SCAN_DEVICE_CHUNK
#else
#define CHUNK SCAN_HOST_CHUNK
#endif

/* The host's vectors of the fast tier also take unusual terms, and have room for what those need:
 * see unusual_host.h. */
#define TAKES_UNUSUAL (STATE_HAS(STATE, FAST_TIER) && LANES > 1)
#define CHUNK_ROOM (TAKES_UNUSUAL ? 2 * CHUNK : CHUNK)

#if ON_DEVICE
#define CHUNK_PART(count) CHUNK
#else
#define CHUNK_PART(count) (count)
#endif
#define EACH_STEP(count)                                                                           \
    UNROLL_ON_GPU                                                                                  \
    for (int k = 0; k < CHUNK_PART(count); k++)

#endif

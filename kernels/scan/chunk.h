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

/* See scan.cl. */
#ifndef PROGRAM
#define PROGRAM SCAN_GENERAL
#endif
#define IS_COMMON (PROGRAM == SCAN_COMMON)
#define IS_RESCALED (PROGRAM == SCAN_RESCALED)

/* Which builds of the fast tier have scales.h, and which long_terms.h and the room for those. */
#define HAS_SCALE (STATE_HAS(STATE, FAST_TIER) && (LANES > 1 || IS_RESCALED))
#define TAKES_LONG_TERMS (STATE_HAS(STATE, FAST_TIER) && !IS_COMMON)
#define CHUNK_ROOM (TAKES_LONG_TERMS ? 2 * CHUNK : CHUNK)

#if ON_DEVICE
#define CHUNK_PART(count) CHUNK
#else
#define CHUNK_PART(count) (count)
#endif
#define EACH_STEP(count)                                                                           \
    UNROLL_ON_GPU                                                                                  \
    for (int k = 0; k < CHUNK_PART(count); k++)

/* For steps that take terms. With a scale, one copy of their code is long enough. */
#if IS_RESCALED
#define UNROLL_TAKING NO_UNROLL
#else
#define UNROLL_TAKING UNROLL_ON_GPU
#endif
#define EACH_TAKE(count)                                                                           \
    UNROLL_TAKING                                                                                  \
    for (int k = 0; k < CHUNK_PART(count); k++)

#endif

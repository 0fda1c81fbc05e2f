/* A chunk is the steps along a line whose elements are loaded at once. Its length, and what else a
 * build of the kernels has, follow from STATE, LANES, PROGRAM and FIELDS. */
#ifndef CLR_KERNELS_SCAN_CHUNK_H
#define CLR_KERNELS_SCAN_CHUNK_H

#include "kernels/scan/job.h"

/* scan.cl describes the programs. The host's builds are general or regular. Both ask the job
 * whether it has a window. */
#ifdef FIELDS
#define PROGRAM SCAN_GENERAL
#define HAS_WINDOW 0
#elif !defined PROGRAM
#define PROGRAM SCAN_REGULAR
#define HAS_WINDOW 0
#endif
#define IS_GENERAL (PROGRAM == SCAN_GENERAL)
#define IS_COMMON (PROGRAM == SCAN_COMMON)
#define IS_RESCALED (PROGRAM == SCAN_RESCALED)

/* Whether the rows may be out of order. The loops of quantiles say so themselves. */
#ifndef MAY_REORDER
#define MAY_REORDER IS_GENERAL
#endif

/* Which builds have scales.h, and which have the long terms of terms_fast.h. */
#define HAS_SCALE (STATE_HAS(STATE, FAST_TIER) && !IS_GENERAL && (LANES > 1 || IS_RESCALED))
#define TAKES_LONG_TERMS (STATE_HAS(STATE, FAST_TIER) && !IS_COMMON)

/* The sides of a window. */
enum { ENTERING, LEAVING };

#if IS_GENERAL && LANES == 1
#define CHUNK 1
#elif ON_DEVICE
#define CHUNK SCAN_DEVICE_CHUNK
#else
#define CHUNK SCAN_HOST_CHUNK
#endif

/* The rows of an array of terms. A long term has a second row. */
#define CHUNK_ROOM (TAKES_LONG_TERMS ? 2 * CHUNK : CHUNK)

/* The steps to go through, where `count` are wanted. A device always goes through the whole chunk:
 * loops of a constant length can be unrolled, which keeps their arrays in registers. */
#if ON_DEVICE
#define CHUNK_PART(count) CHUNK
#else
#define CHUNK_PART(count) (count)
#endif

#define EACH_LANE for (int lane = 0; lane < LANES; lane++)

#define EACH_STEP(count)                                                                           \
    UNROLL_ON_GPU                                                                                  \
    for (int k = 0; k < CHUNK_PART(count); k++)

/* For steps that call state_take(). With a scale, its code is too long to repeat. */
#if IS_RESCALED
#define UNROLL_TAKING NO_UNROLL
#else
#define UNROLL_TAKING UNROLL_ON_GPU
#endif
#define EACH_TAKE(count)                                                                           \
    UNROLL_TAKING                                                                                  \
    for (int k = 0; k < CHUNK_PART(count); k++)

#endif

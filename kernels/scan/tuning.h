/* The numbers that the speed of scans depends on. None changes a result. */
#ifndef CLR_KERNELS_SCAN_TUNING_H
#define CLR_KERNELS_SCAN_TUNING_H

#include "kernels/base/portable.h"

/* The elements of a line that are loaded at once. On a GPU they stay in registers. H200: 4 is as
 * good as 8, and 16 takes half as long again or more. */
#define SCAN_HOST_CHUNK 32
#define SCAN_DEVICE_CHUNK 8

/* The entries for which van_herk.h keeps states on the stack. A GPU sets that aside for every
 * work-item that it could hold, so larger states are fewer. H100: 16 to 128 are mostly within a
 * third. */
#define SCAN_HOST_STACKED 480
#define SCAN_DEVICE_STACKED(state) (STATE_HAS(state, SPREADS) ? 64 : 128)

/* Usual lengths of a segment. A longer one spreads the cost of gathering; a shorter one forgets a
 * rounding error sooner. A CPU's is no power of two, or its lanes would share a set of the cache.
 */
#define SCAN_CPU_SEGMENT 2080
#define SCAN_GPU_SEGMENT 512 /* H100, 2^26 float32: cumsum takes a tenth longer with 256 */
#define SCAN_LEAST_SEGMENT 32

/* The steps that the host may gather anew for each entry that it makes. */
#define SCAN_RENEWAL_CREDIT 4

/* One that proves nothing also uses up the credit of those just before it that did not either, up
 * to so many. Windows that cancel then stop paying for it, and one vain try costs spikes nothing.
 */
#define SCAN_VAIN_RENEWALS 16

/* The items that keep a core or a GPU's compute unit busy. */
#define SCAN_CPU_ITEMS_PER_UNIT 32
#define SCAN_GPU_ITEMS_PER_UNIT 1024

/* With enough lines, a running sum reads them once, as one segment each, up to this length. */
#define SCAN_WHOLE_LINE (1 << 16)

/* Dense lines of integers fill no lanes. Up to the first number of elements, one thread reads them
 * once in the time that two take to read them twice. */
#define SCAN_DENSE_ALONE (1 << 18)
#define SCAN_DENSE_SEGMENT (1 << 14)

#define SCAN_GROUP_ITEMS 128

/* The work-items that share their loads, and what each gets at a time. From the last number on,
 * the elements of a line are too far apart for that. */
#define SCAN_STAGING_ITEMS 32
#define SCAN_STAGE_BYTES 128
#define SCAN_LONG_STEP_BYTES 64
STATIC_ASSERT(SCAN_LEAST_SEGMENT % (SCAN_STAGE_BYTES / 4) == 0, "a segment has whole stages");

/* Segments grow until the pyramid's lowest level fits in this. */
#define SCAN_LEAF_BYTES (56 << 20)

/* The elements in a thread's share, and in a launch for each compute unit. The rescaled pass and
 * the exact tier take a sixteenth. */
#define SCAN_SHARE_ITEMS (1 << 16)
#define SCAN_LAUNCH_ITEMS_PER_UNIT (1 << 22)

#define SCAN_PREFETCH_BYTES 512

#endif

/* The numbers that the speed of scans depends on. None changes a result. */
#ifndef CLR_KERNELS_SCAN_TUNING_H
#define CLR_KERNELS_SCAN_TUNING_H

#include "kernels/base/portable.h"

/* The elements of a line that are loaded at once. On a GPU they stay in registers. H200: 4 is as
 * good as 8, and 16 takes half as long again or more. */
#define SCAN_HOST_CHUNK 32
#define SCAN_DEVICE_CHUNK 8

/* The states that van_herk.h keeps on the stack. A GPU sets that memory aside for every work-item
 * that it could hold, so it gets fewer of the larger states. H100: 16 to 128 are mostly within a
 * third of each other. */
#define SCAN_HOST_SUFFIXES 480
#define SCAN_DEVICE_SUFFIXES(state) (STATE_HAS(state, SPREADS) ? 64 : 128)

/* The entries of a batch of general/pivots.h, and so the usual length of its segments. */
#define SCAN_HOST_BATCH 288
#define SCAN_DEVICE_BATCH 32

/* It gathers a range of more elements than this, and takes a shorter one element by element. */
#define SCAN_NEAR_ELEMENTS 64

/* The entries whose bounds are listed at a time: for each thread, and at most. Each takes 16 bytes,
 * which are best read from a cache. */
#define SCAN_LISTED_PER_THREAD (1 << 17)
#define SCAN_MOST_LISTED (1 << 21)

/* The rows of a thread's share, as it sorts labels or lists bounds; and the bits of a label that
 * one pass sorts by. */
#define SCAN_LEAST_LINEUP_SHARE (1 << 13)
#define SCAN_MOST_LINEUP_SHARE (1 << 16)
#define SCAN_DIGIT_BITS 11

/* For csrc/run/scan/totals.c: the bits of a label, the lines side by side, the least length of
 * several lines, and the rows of a part. */
#define SCAN_TOTALS_KEY_BITS 22
#define SCAN_TOTALS_ACROSS 4
#define SCAN_TOTALS_LEAST_ROWS 1024
#define SCAN_TOTALS_PART_ROWS (1 << 18)

/* The host joins dense lines of up to so many elements, if it can. */
#define SCAN_JOINED_LENGTH 64

/* A plan goes by the window of one entry in so many. Finding it takes about 300 ns. */
#define SCAN_SAMPLED_ENTRIES 512

/* Usual lengths of a segment. A longer one spreads the cost of gathering; a shorter one forgets a
 * rounding error sooner. With a power of two, a CPU's lanes would share one set of the cache. */
#define SCAN_CPU_SEGMENT 2080
#define SCAN_GPU_SEGMENT 512 /* H100, 2^26 float32: cumsum takes a tenth longer with 256 */
#define SCAN_LEAST_SEGMENT 32

/* For each entry that the host makes, renew_host.h may gather so many steps anew. */
#define SCAN_RENEWAL_CREDIT 4

/* The items that keep a core or a GPU's compute unit busy. */
#define SCAN_CPU_ITEMS_PER_UNIT 32
#define SCAN_GPU_ITEMS_PER_UNIT 1024

/* A running sum of enough lines, up to this length, makes each line one segment. It then needs no
 * pyramid, and reads the data only once. */
#define SCAN_WHOLE_LINE (1 << 16)

/* For dense_host.h. Up to SCAN_DENSE_ALONE elements, lines stay whole: one thread reads them once
 * in the time that two threads take to read them twice. */
#define SCAN_DENSE_ALONE (1 << 18)
#define SCAN_DENSE_SEGMENT (1 << 14)

/* The size of a work-group, in a common program and in the others. */
#define SCAN_STAGING_ITEMS 32
#define SCAN_GROUP_ITEMS 128

/* For shared_stages.h: a work-item's part of a stage, and the step from which the elements of a
 * line lie too far apart for the group to move them together. */
#define SCAN_STAGE_BYTES 128
#define SCAN_LONG_STEP_BYTES 64
STATIC_ASSERT(SCAN_LEAST_SEGMENT % (SCAN_STAGE_BYTES / 4) == 0, "a segment has whole stages");

/* Segments grow until the pyramid's lowest level fits in this. */
#define SCAN_LEAF_BYTES (56 << 20)

/* A job of the general loops has so many elements, whose largest nodes fit in that; but at least
 * the lines that fill a cache line side by side. */
#define SCAN_GENERAL_ITEMS (1 << 26)
#define SCAN_LEAST_LINES 8

/* The elements in a thread's share, and in a launch for each compute unit. The rescaled pass,
 * the exact tier and a wavelet matrix take a sixteenth. */
#define SCAN_SHARE_ITEMS (1 << 16)
#define SCAN_LAUNCH_ITEMS_PER_UNIT (1 << 22)

/* For series.cl. H100, 5 * 10^7 float32: the entries take 162 us so, 192 us in work-groups of 256,
 * and 10 to 30 us more with shorter runs or without loading ahead. */
#define SERIES_RUN_BYTES 64
#define SERIES_GROUP_ITEMS 64
#define SERIES_GROUPS_PER_UNIT 10

/* The shortest line that keeps a work-group busy, and the rounds that repay a segment its total. */
#define SERIES_LEAST_LENGTH 1024
#define SERIES_LEAST_ROUNDS 3

#define SCAN_PREFETCH_BYTES 512

/* ---- Moving quantiles ---- */

/* The longest window that the host keeps sorted in so many lanes. Longer ones are ranked. Zen 5,
 * for each entry: ranking takes 12 to 18 ns, by the data, and a sorted window 2 ns, plus for each
 * of its keys 0.055 ns with AVX-512, 0.11 ns with AVX2, and 5 ns with SSE2. */
#define SCAN_SORTED_WINDOW(lanes) ((lanes) == 8 ? 200 : (lanes) == 4 ? 96 : 4)

/* A segment to be ranked has a multiple of SCAN_RANKED_UNIT entries, and about as many as so many
 * windows have elements. A longer one sorts fewer elements twice, but its rank_set is sparser and
 * it leaves the cache sooner. Zen 5: 3 and 6 are within a tenth of each other up to windows of
 * 30,000. */
#define SCAN_RANKED_UNIT 256
#define SCAN_RANKED_WINDOWS 4

/* The most keys that are sorted by insertion. */
#define SCAN_INSERTED_KEYS 24

/* The most elements that a thread ranks without a pause: a tenth of a second's work, or two. */
#define SCAN_BRIEF_REACH (1 << 21)

/* For all the host's threads together, unless that would leave fewer than two. */
#define SCAN_RANKING_BYTES (128 << 20)

/* The keys of a device's wavelet matrix, unless windows need more. Each takes up to 33 bytes. */
#define SCAN_WAVELET_KEYS (1 << 21)

#endif

/* The tuned constants of selection. None of them can change a result. See ../tuning.h. */
#ifndef CLR_KERNELS_SELECT_TUNING_H
#define CLR_KERNELS_SELECT_TUNING_H

/* ---- Memory. With a piece's 32 MiB of results, those in use at a time are below 256 MiB. ---- */

#define SELECT_WORKERS_BYTES (32 << 20) /* the tiles of all threads */
#define SELECT_SIZES_BYTES (16 << 20)   /* the sizes of groups */
#define SELECT_SORTED_BYTES (80 << 20)  /* keys in the order of their groups */
#define SELECT_KEPT_BYTES                                                                          \
    (80 << 20) /* what lies in brackets, which without labels also has the room of those two */
#define SELECT_COUNTS_BYTES (32 << 20) /* searches and their counts */

/* ---- The host ---- */

/* The keys that a thread loads at a time, unless whole slices need more, and the most they may. */
#define SELECT_TILE_BYTES (64 << 10)
#define SELECT_LARGEST_TILE_BYTES (1 << 20)

/* How far ahead elements are fetched, since memory would idle while a tile is selected from. */
#define SELECT_PREFETCH_BYTES 4096

/* Neighbouring columns are read in runs of at least so many bytes, where a tile has room. */
#define SELECT_RUN_BYTES 512

/* A longer slice is bracketed. Neighbouring ones are from the length at which a tile holds fewer
 * than a cache line of them. */
#define SELECT_LONGEST_WHOLE (1 << 16)

/* What repays waking a thread. */
#define SELECT_THREAD_ITEMS (1 << 15)

/* A sorting network takes slices of up to so many times its lanes. */
#define NETWORK_ROWS_PER_LANE 12

/* From here on, a pivot is taken from a sample, and aimed at the rank. */
#define AIMED_PIVOT_KEYS 512

/* A bracket reaches so many standard deviations each way, and misses once in 15,000 times. */
#define BRACKET_DEVIATIONS 4

/* ---- Devices ---- */

/* The keys that each work-item of a team holds in its registers, and those that it has in local
 * memory at a time. */
#define HELD_KEYS 32
#define SHOWN_KEYS 8

/* H200: for a median of 8000 float32, sorting takes twice as long as counting. */
#define SORTED_ROWS_PER_Q 4096

/* The counts of a work-group, in local memory. */
#define LOCAL_COUNTS 8208

/* A reading finds 8 bits of a key, or so many where long slices repay the bins and those fit.
 * H200: 0.29 ms for 12 million float64, against 0.35. */
#define LONG_DIGIT_BITS 11
#define LONG_DIGIT_ROWS (1 << 17)

/* The elements that a work-item loads before it counts them, and the least that it is to count. */
#define LOADS_AHEAD 8
#define LEAST_COUNTED 32

/* The work-groups of a reading. On an H200, 4 and 12 are within a sixth of each other. */
#define READING_GROUPS_PER_UNIT 6

#endif

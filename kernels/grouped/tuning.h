/* The constants of grouped reductions that change only speed and memory. */
#ifndef CLR_KERNELS_GROUPED_TUNING_H
#define CLR_KERNELS_GROUPED_TUNING_H

/* All copies of a table together take at most TABLE_BYTES plus TABLE_BYTES_PER_OUTPUT for each
 * output, and never more than MOST_TABLE_BYTES. What does not fit takes several passes. */
#define TABLE_BYTES (128 << 20)
#define TABLE_BYTES_PER_OUTPUT 48
#define MOST_TABLE_BYTES (1 << 30)

/* Beside a partial state and the blocks of a file, they take so many times less. */
#define SINK_TABLE_DIVISOR 2

/* A table up to this size stays in a core's second cache. In a larger table, cells are prefetched
 * CELLS_AHEAD rows ahead. */
#define CACHED_TABLE_BYTES (512 << 10)
#define CELLS_AHEAD 24

/* Without a survey, cells have limbs for every exponent. A CPU skips the survey if such a table is
 * this small, and gets this many elements to each word. */
#define UNSURVEYED_TABLE_BYTES (1 << 18)
#define UNSURVEYED_ITEMS_PER_WORD 8

/* A GPU skips the survey of float32 data if this many copies of the table fit in local memory. */
#define UNSURVEYED_NEAR_COPIES 4

/* The elements of a tile: on the host, gathered or staged for a device, and in place on one. */
#define GROUPED_HOST_TILE_ITEMS (1 << 13)
#define GROUPED_GATHERED_TILE_ITEMS (1 << 21)
#define GROUPED_TILE_ITEMS_PER_UNIT (1 << 21)

/* Fewer than FEW_COLUMNS are not worth a loop of their own. Where columns are neighbours, a table
 * on the host has at least LEAST_TABLE_COLUMNS, so that whole cache lines are read. */
#define FEW_COLUMNS 8
#define LEAST_TABLE_COLUMNS 64

/* The elements, and the cells, that repay a thread; and the most elements in one share. */
#define GROUPED_THREAD_ITEMS (1 << 15)
#define GROUPED_THREAD_CELLS (1 << 10)
#define GROUPED_SHARE_ITEMS (1 << 18)

/* Ctrl-C waits for a table that one thread fills alone, so such a table has at most this many
 * elements, and this many words. */
#define TABLE_EACH_ITEMS (1 << 22)

/* Rows of one label that the host's short cut takes: enough to repay it, and few enough for the
 * first cache. */
#define SHORTEST_RUN 48
#define LONGEST_RUN 1024

/* Down columns, runs are taken from bands of this many rows. The plain exact tier copies a strip
 * of a band first, a cache line wide. */
#define RUN_STRIP_BYTES 64
#define RUN_STRIP_ROWS 256

/* The host works out the additions of BATCH_ITEMS elements at a time, from lines of at least
 * SHORTEST_BATCH. */
#define SHORTEST_BATCH 8
#define BATCH_ITEMS 128

/* Split sums take at most so many groups, if each copy of a cell gets so many rows. Their top lies
 * SPLIT_TOP_ROOM bits above the first terms. After a batch with more outliers, the rest of the rows
 * in hand go to the table. Zen 5, float64: they take 0.7 x the table's time for 1000 groups, and
 * 0.5 x for 100,000. For 2^20 groups of float32, they take 1.2 x or more. */
#define MOST_SPLIT_GROUPS (1 << 19)
#define LEAST_SPLIT_ROWS 8
#define SPLIT_TOP_ROOM 4
#define MOST_SPLIT_OUTLIERS 3

/* Where it only counts, it loads so many labels at a time. Zen 5: that saves a quarter. */
#define COUNTED_ROWS 8

/* The host labels so many values of a histogram before it returns to those in doubt. */
#define BINNED_ITEMS 512

/* The host's fast tier. A strip has columns enough for whole pages of each row, unless it would
 * then gather more than the bytes given. Its rows are added a block at a time. */
#define LEAST_STRIP_COLUMNS 16
#define MOST_STRIP_COLUMNS 1024
#define STRIP_GATHERED_BYTES (128 << 10)
#define MOST_STRIP_GATHERED_BYTES (2 << 20)
#define STRIP_SHARE_ITEMS (1 << 17)
#define HOST_BLOCK_ROWS 16

/* Data gets a centre if it is so many times as large as its range. Short of that, a variance
 * cancels 20 bits and a kurtosis 32. A lower bar would too often be met by chance, in the first few
 * rows. */
#define FAR_FOR_SQUARES 1024
#define FAR_FOR_POWERS 256

/* With up to FEW_GROUP_ROWS rows to a group, a cell would cost more than its elements. Strips take
 * larger groups only across WIDE_STRIP_COLUMNS neighbours, and up to MOST_WIDE_STRIP_ROWS in all.
 */
#define FEW_GROUP_ROWS 96
#define MOST_WIDE_STRIP_ROWS (1 << 16)
#define WIDE_STRIP_COLUMNS 32

/* A GPU's work-item goes through DEVICE_STRIP_ROWS sooner than a table is made and finished. If
 * groups are no larger on average, it leaves only those beyond the second number to a table. */
#define DEVICE_STRIP_ROWS 256
#define MOST_DEVICE_STRIP_ROWS 2048

/* Cells wider than this finish by long multiplications. Zen 3: each word of such a cell costs
 * about as much as STRIP_ROWS_PER_WORD rows of a strip. */
#define WIDE_CELL_WORDS 256
#define STRIP_ROWS_PER_WORD 3

/* Columns without labels repay a cell of balls from this many rows on. */
#define LEAST_BALL_ROWS 96

/* The fast tier finishes cells whose sums have at most this many limbs. */
#define FAST_CELL_LIMBS 48

/* A top that is guessed from an element lies TOP_ROOM bits above it. A GPU's work-item needs
 * LEAST_HELD_ROWS rows to repay depositing its sums. */
#define TOP_ROOM 6
#define LEAST_HELD_ROWS 64

/* A GPU's near cells. Copies beyond the 32 banks of local memory would gain nothing. */
#define MOST_NEAR_BYTES (48 << 10)
#define MOST_NEAR_COPIES 32
#define GROUPED_GROUPS_PER_UNIT 4
#define GROUPED_ITEMS_PER_MEMBER 16

/* Shorter runs of results are downloaded together, and then spread out by the host. */
#define LEAST_DOWNLOAD_BYTES (128 << 10)

/* A GPU's work-item copies the job before it finishes a cell. H100: that takes 1.3 ms for 6.4
 * million cells, so beyond this many work-items each takes several. */
#define FINISH_ITEMS_PER_UNIT 2048

/* ---- The scatter kernels ---- */

/* The loads that a work-item has in flight, and the most such batches before its work-group empties
 * its slots. */
#define SCATTER_BATCH 4
#define MOST_SCATTER_BATCHES 16
#define SCATTER_SLOTS 1024

/* The work-items that fill a compute unit, and the least that keep it busy. */
#define SCATTER_ITEMS_PER_UNIT 2048
#define SCATTER_OWNERS_PER_UNIT 128

/* A part has about 2^shift rows. */
#define LEAST_PART_SHIFT 5
#define MOST_PART_SHIFT 8

/* Rows this narrow go by cells, unless those would take too much memory. */
#define NARROW_SCATTER_COLUMNS 4
#define SCATTER_CELL_BYTES_PER_ITEM 48

/* So does a problem this small, without a survey, since that takes the fewest launches. */
#define SMALL_SCATTER_ITEMS (1 << 21)
#define SMALL_SCATTER_CELL_BYTES (32 << 20)

/* A call that may wait leaves fewer cells than this to a table, and those of float64. H100, 2^26
 * float32 by random labels: a table takes 555 us against 717 for 1024, and 1360 against 1140 for
 * 65536. */
#define LEAST_SCATTER_CELLS (1 << 14)

#endif

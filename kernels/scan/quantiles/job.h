/* What the host tells the kernels of a moving quantile.
 *
 * Lines are cut into segments of entries, as in any scan. No small state stands for a window, so an
 * item orders the elements that its segment's windows hold, and needs no pyramid. */
#ifndef CLR_KERNELS_SCAN_QUANTILES_JOB_H
#define CLR_KERNELS_SCAN_QUANTILES_JOB_H

#include "kernels/scan/job.h"
#include "kernels/stats/position.h"

/* The launches of a device: see wavelet.cl. */
enum { STAGE_LOAD, STAGE_COUNT_WORDS, STAGE_COUNT_BLOCKS, STAGE_PARTITION, STAGE_DESCEND };

/* The keys whose bits make one word of a wavelet matrix. */
#define WORD_KEYS 32

typedef struct {
    scan_job scan;
    fraction q;
    quantile_method method;
    i64 reach; /* the most elements that the windows of one segment hold together */

    /* One launch of a device, for a tile of the items from scan.first_item to scan.end_item. */
    i64 keys;          /* `reach` for each item */
    i64 words, blocks; /* of one level. A block is the words that one work-group counts */
    i64 first_entry;   /* of STAGE_DESCEND, among those of the tile */
    i32 block_bits;    /* the logarithm of a block's words */
    i32 level, stage;
    i32 unused;
} quantile_job;

/* A wavelet matrix has a level for each bit of a key, and one more for missing elements. */
INLINE int levels_of(const quantile_job *j) { return 1 + 8 * TYPE_BYTES(j->scan.via_type); }

#endif

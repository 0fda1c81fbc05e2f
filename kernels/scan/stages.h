/* Sliding and gathering go through their steps in stages, and through each stage in chunks. In the
 * common programs, a work-group loads and stores a stage together. Everywhere else, all steps are
 * one stage, whose chunks come straight from memory. */
#ifndef CLR_KERNELS_SCAN_STAGES_H
#define CLR_KERNELS_SCAN_STAGES_H

#include "kernels/scan/access.h"
#include "kernels/scan/bounds.h"

#if IS_COMMON
#include "kernels/scan/gpu/shared_stages.h"
#else
#define STAGE_STEPS ((i64)1 << 62)
#define most_of_group(item, steps) (steps)
#define load_stage(item, range, start, sides) ((void)0)
#define store_stage(item, start) ((void)0)
#define fetch_chunk(terms, side, item, range, done, count)                                         \
    fetch(terms, item, range, (done)-lag_of((item)->job, side), count)
#define deliver_chunk deliver
#endif

/* Stages have barriers, so every work-item of a group goes through the same number of them. */
#define EACH_STAGE(start, item, steps)                                                             \
    for (i64 start = 0, all = most_of_group(item, steps); (start) < all; (start) += STAGE_STEPS)

#define EACH_CHUNK(done, start, steps)                                                             \
    for (i64 done = (start); (done) < lesser(steps, (start) + STAGE_STEPS); (done) += CHUNK)

#endif

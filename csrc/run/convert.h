/* The host's loops over a run of elements, at any alignment. */
#ifndef CLR_RUN_CONVERT_H
#define CLR_RUN_CONVERT_H

#include "kernels/base/builds_host.h"
#include "kernels/base/copy.h"

/* What takes several steps goes through them a batch at a time, in the first cache. */
enum { CLR_BATCH = 512 };

typedef struct clr_loops {
    /* Elements of `bytes`, with their bytes reversed if they `swap`. Steps are in bytes. */
    void (*move)(u8 *to, i64 to_step, const u8 *from, i64 from_step, i64 count, int bytes,
                 bool swap);
    /* The rest take dense runs in native byte order. This converts up to a batch, as convert_bits()
     * does. */
    void (*cast)(u8 *to, int to_type, const u8 *from, int from_type, i64 count);
    /* What the job's action makes of `count` whole complex numbers of a float type. `twist` is that
     * of a real component. */
    void (*take_apart)(const copy_job *c, u8 *to, const u8 *from, int type, i64 count, int twist);
    /* A mask's bytes, 1 where the truth of a byte is `keeps` and, with `refine`, the old one was
     * set. */
    void (*mask)(u8 *to, const u8 *from, i64 count, bool keeps, bool refine);
} clr_loops;

INLINE const clr_loops *clr_host_loops(void) {
    return clr_find_build(clr_convert_builds, CLR_ANY, CLR_ANY)->kernel_set;
}

#endif

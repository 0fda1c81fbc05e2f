/* One state for one element type: its facts, and its functions for the host. */
#ifndef CLR_PLAN_KERNEL_SET_H
#define CLR_PLAN_KERNEL_SET_H

#include "kernels/arith/bignum.h"
#include "kernels/base/job.h"
#include "plan/pretend.h"

/* The exact sums of one output, or of one component of a complex one. While `specials` is nonzero,
 * they have no meaning. */
typedef struct {
    i64 count;
    unsigned specials; /* SPECIAL_ bits */
    clr_big sum;       /* of the products, for a dot product */
    clr_big squares;   /* zero unless a variance was asked for */
} clr_exact;

typedef struct clr_kernel_set {
    int state, element;
    int lanes;
    int pick_lanes; /* the fewest neighbours that the loops for extremes take; 0 without those */
    int record_bytes;
    void (*rows)(const job *, const memories *);
    void (*columns)(const job *, const memories *);
    /* Merges parts_before records of each output into one, or with `finish` into results. */
    void (*merge)(const job *, const memories *);
    /* The exact state of an output, from its records; false if they hold only a bound on it. Null
     * for the states that a sink cannot take. */
    bool (*export)(const job *, const memories *, u32 output, clr_exact *);
    /* Of the exact tier: redoes the outputs of a tile that are marked as unproven, and counts them.
     */
    u32 (*redo)(const job *, const memories *);
} clr_kernel_set;

/* The first set of `state` whose elements can stand for `type`, or null. With `as_float`, floats
 * may stand for the integers that they hold exactly. */
const clr_kernel_set *clr_kernel_set_for(int state, int type, bool as_float);

/* Whether every value of `type` is one of `wider`. */
bool clr_type_holds(int wider, int type);

/* Whether the kernels can read the bits of `type` as they are. */
bool clr_kernel_set_reads(const clr_kernel_set *set, int type);

#endif

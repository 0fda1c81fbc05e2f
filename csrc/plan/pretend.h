/* What tests may make the planner believe, so that one machine can stand for many. */
#ifndef CLR_PLAN_PRETEND_H
#define CLR_PLAN_PRETEND_H

#include "device/device.h"
#include "kernels/base/isa_host.h"

/* The best that this processor has. */
clr_isa clr_best_isa(void);

/* A negative field is not pretended. */
typedef struct {
    int64_t fp64, local_bytes, max_allocation_bytes, max_group_items, compute_units, shares_memory;
    int64_t flush_subnormals;
    int64_t tile_items, share_items, piece_items;
    clr_isa host_isa;
} clr_pretended;

extern const clr_pretended clr_no_pretence;

/* Changed only while no call is running. */
extern clr_pretended clr_pretence;

/* A device's limits, as the planner is to see them. */
dev_limits clr_limits_of(const dev_device *device);

#endif

#include "plan/pretend.h"

#define NO_PRETENCE                                                                                \
    { -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, CLR_AVX512 }

const clr_pretended clr_no_pretence = NO_PRETENCE;
clr_pretended clr_pretence = NO_PRETENCE;

dev_limits clr_limits_of(const dev_device *device) {
    const clr_pretended *p = &clr_pretence;
    dev_limits limits = device->limits;
    if (p->fp64 >= 0) limits.fp64 = p->fp64;
    if (p->local_bytes >= 0) limits.local_bytes = p->local_bytes;
    if (p->max_allocation_bytes >= 0) limits.max_allocation_bytes = p->max_allocation_bytes;
    if (p->max_group_items >= 0) limits.max_group_items = (int)p->max_group_items;
    if (p->compute_units >= 0) limits.compute_units = (int)p->compute_units;
    if (p->shares_memory >= 0) limits.shares_memory = p->shares_memory;
    return limits;
}

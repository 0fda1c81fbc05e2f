/* A copy on the device, with a work-item to each element. A job has fewer than 2^31. */
#include "kernels/base/copy.h"

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
copy(global const u8 *from, global u8 *to, const copy_job c) {
    u32 rest = (u32)get_global_id(0);
    if (rest >= c.items) return;
    i64 source = c.from_offset, target = c.to_offset;
    int twist = c.twist;
    UNROLL
    for (int d = 0; d < COPY_DIMENSIONS; d++) {
        if (d >= c.dimensions) break;
        const u32 at = rest % (u32)c.extent[d];
        rest /= (u32)c.extent[d];
        source += at * c.from_stride[d];
        target += at * c.to_stride[d];
        twist += (int)at * c.twist_stride[d];
    }
    copy_element(&c, from + source, to + target, twist);
}

/* Labels the values of a tile with their bins. */
#include "kernels/grouped/bins.h"

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void grouped_bins(GLOBAL const u8 *values,
                                                                            GLOBAL const u8 *bounds,
                                                                            GLOBAL u8 *scratch,
                                                                            const bins_job j) {
    const u32 first = (u32)get_global_id(0) * j.span;
    label_values(&j, values, bounds, scratch, first, (u32)lesser(first + j.span, j.items));
}

/* Clears or carries a table, or labels rows. */
#include "kernels/grouped/upkeep.h"

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
grouped_upkeep(GLOBAL u64 *memory, GLOBAL const u8 *offsets, const upkeep_job j) {
    do_upkeep(&j, memory, offsets, (i64)get_global_id(0));
}

/* Makes the results of a table. CLR_BIG_DIGITS is defined to suit its cells. */
#include "kernels/grouped/finish.h"

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
grouped_finish(GLOBAL u64 *table, GLOBAL u8 *results, const finish_job j) {
    const u32 id = (u32)get_local_id(0); /* Neighbouring work-items take neighbouring cells. */
    finish_cells(&j, table, results, (i64)get_group_id(0) * GROUP * j.span + id, GROUP);
}

/* The kernels of vector=False: every load fetches one element. */
#include "kernels/base/job.h"

#define LANES 1
#define LOAD_ITEMS 1
#define WIDE_LOAD STORED_ITEM

#include "kernels/reduce/entry.h"

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
PASTE(reduction_scalar_, TRAVERSAL_NAME)(MEMORY_PARAMETERS, const job j) {
    const memories m = {x, y, records, results, notes};
    TRAVERSE(&j, m);
}

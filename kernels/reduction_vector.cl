/* The kernels of vector=True: every load fetches WIDTH elements. */
#include "kernels/base/job.h"

#if TRAVERSAL >= TRAVERSAL_GROUP_ROWS
/* On a GPU a load is a float4, or as many bytes of another type, and feeds a state of one lane. */
#define LANES 1
#define LOAD_ITEMS WIDTH
#define LOAD_BYTES (WIDTH * TYPE_BYTES(STORED))
#if WIDTH == 1
#define WIDE_LOAD STORED_ITEM /* the elements are not neighbours, or not aligned */
#elif STORED == TYPE_F32
#define WIDE_LOAD VECTOR_OF(f32, WIDTH)
#elif LOAD_BYTES == 16
#define WIDE_LOAD uint4
#elif LOAD_BYTES == 8
#define WIDE_LOAD uint2
#elif LOAD_BYTES == 4
#define WIDE_LOAD u32
#else
#define WIDE_LOAD u16
#endif
#else
/* On a CPU the arithmetic is as wide as the load, which is several float4s at once. */
#define LANES WIDTH
#endif

#include "kernels/reduce/entry.h"

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
PASTE(reduction_vector_, TRAVERSAL_NAME)(MEMORY_PARAMETERS, const job j) {
    const memories m = {x, y, records, results, notes};
    TRAVERSE(&j, m);
}

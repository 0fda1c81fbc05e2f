/* The GPU-shaped traversals. Neighbouring work-items read neighbouring memory, LOAD_ITEMS elements
 * at a time and with several loads in flight, and then merge their states through local memory.
 * States have one lane here. */
#ifndef CLR_KERNELS_REDUCE_GPU_WORKGROUP_H
#define CLR_KERNELS_REDUCE_GPU_WORKGROUP_H

#if TRAVERSAL == TRAVERSAL_GROUP_COLUMNS
#include "kernels/reduce/gpu/columns.h"
#elif TRAVERSAL == TRAVERSAL_GROUP_SHORT
#include "kernels/reduce/gpu/short.h"
#else
#include "kernels/reduce/gpu/rows.h"
#endif

#endif

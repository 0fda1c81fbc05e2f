/* A libOpenCL.so.1 that is a driver and no loader. Its handles are numbers, and point nowhere. */
#include <string.h>

#include "device/opencl/cl.h"

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *ids, cl_uint *count) {
    if (room) ids[0] = (cl_platform_id)1;
    if (count) *count = 1;
    return CL_SUCCESS;
}

cl_int clGetPlatformInfo(cl_platform_id id, cl_uint what, size_t room, void *to, size_t *needed) {
    (void)id, (void)what, (void)needed;
    strncpy(to, "cl_khr_fp64", room);
    return CL_SUCCESS;
}

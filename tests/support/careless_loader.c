/* A loader that finds nothing, and leaves OCL_ICD_FILENAMES cut up as some of Khronos's do. */
#include <stdlib.h>
#include <string.h>

#include "device/opencl/cl.h"

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *ids, cl_uint *count) {
    (void)room, (void)ids, (void)count;
    (void)strtok(getenv("OCL_ICD_FILENAMES"), ":");
    return CL_PLATFORM_NOT_FOUND_KHR;
}

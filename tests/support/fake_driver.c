/* A driver that can be found, but does no work. With -DDEVICES=1 it lists a GPU that cannot be
 * opened, with -DDEVICES=0 nothing, and with -DDEVICES=-1 the listing fails. It can take another
 * driver's NAME, VERSION and KIND of device. */
#include <string.h>

#include "device/opencl/cl.h"

#ifndef NAME
#define NAME "Fake Platform"
#define VERSION "1.0"
#define KIND CL_DEVICE_TYPE_GPU
#endif

enum { PLATFORM_ICD_SUFFIX = 0x0920 };

static ocl_function table[256];
static const ocl_function *platform = table;
static const ocl_function *device = table;

static cl_int answer(const void *value, size_t bytes, size_t room, void *to, size_t *needed) {
    if (needed) *needed = bytes;
    if (to) memcpy(to, value, bytes < room ? bytes : room);
    return CL_SUCCESS;
}

static cl_int platform_info(cl_platform_id id, cl_uint what, size_t room, void *to,
                            size_t *needed) {
    (void)id;
    const char *text = NAME;
    if (what == CL_PLATFORM_VERSION) text = "OpenCL 1.2 fake";
    if (what == CL_PLATFORM_EXTENSIONS) text = "cl_khr_icd";
    if (what == PLATFORM_ICD_SUFFIX) text = "FAKE";
    return answer(text, strlen(text) + 1, room, to, needed);
}

static cl_int device_info(cl_device_id id, cl_uint what, size_t room, void *to, size_t *needed) {
    (void)id;
    const char *text = NULL;
    cl_ulong number = 256;
    if (what == CL_DEVICE_NAME) text = "  Fake <GPU> ";
    if (what == CL_DEVICE_VERSION) text = "OpenCL 1.2 fake";
    if (what == CL_DRIVER_VERSION) text = VERSION;
    if (what == CL_DEVICE_TYPE) number = KIND;
    if (what == CL_DEVICE_PLATFORM) number = (uintptr_t)&platform;
    if (what == CL_DEVICE_LOCAL_MEM_SIZE) number = 1 << 16;
    if (what == CL_DEVICE_GLOBAL_MEM_SIZE || what == CL_DEVICE_MAX_MEM_ALLOC_SIZE) number = 1 << 30;
    return text ? answer(text, strlen(text) + 1, room, to, needed)
                : answer(&number, sizeof number, room, to, needed);
}

static cl_int device_ids(cl_platform_id id, cl_ulong type, cl_uint room, cl_device_id *ids,
                         cl_uint *count) {
    (void)id;
    if (DEVICES < 0) return CL_OUT_OF_RESOURCES;
    if (DEVICES == 0 || !(type & KIND)) return CL_DEVICE_NOT_FOUND;
    if (room) ids[0] = (cl_device_id)&device;
    if (count) *count = 1;
    return CL_SUCCESS;
}

static cl_context create_context(const intptr_t *properties, cl_uint count, const cl_device_id *ids,
                                 void *notify, void *data, cl_int *code) {
    (void)properties, (void)count, (void)ids, (void)notify, (void)data;
    *code = CL_DEVICE_NOT_AVAILABLE;
    return NULL;
}

static cl_int platform_ids(cl_uint room, cl_platform_id *ids, cl_uint *count) {
    table[ocl_clGetPlatformInfo_place] = (ocl_function)platform_info;
    table[ocl_clGetDeviceIDs_place] = (ocl_function)device_ids;
    table[ocl_clGetDeviceInfo_place] = (ocl_function)device_info;
    table[ocl_clCreateContext_place] = (ocl_function)create_context;
    if (room) ids[0] = (cl_platform_id)&platform;
    if (count) *count = 1;
    return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name) {
    if (strcmp(name, "clIcdGetPlatformIDsKHR") == 0) return (void *)platform_ids;
    return strcmp(name, "clGetPlatformInfo") == 0 ? (void *)platform_info : NULL;
}

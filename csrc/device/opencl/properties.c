/* What a driver says about a device. */
#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "device/opencl/quirks.h"

enum { ANSWER_BYTES = 1024 };

/* Some drivers pad their names. */
static void copy_trimmed(char *to, size_t bytes, const char *text) {
    while (isspace((unsigned char)*text)) text++;
    size_t length = strnlen(text, bytes - 1);
    while (length > 0 && isspace((unsigned char)text[length - 1])) length--;
    memcpy(to, text, length);
    to[length] = '\0';
}

static clr_status ask_platform(cl_platform_id id, cl_uint what, char *to, size_t bytes,
                               clr_error *error) {
    char answer[ANSWER_BYTES + 1] = "";
    CLR_TRY(OCL_CHECKED(error, clGetPlatformInfo, id, what, ANSWER_BYTES, answer, NULL));
    copy_trimmed(to, bytes, answer);
    return CLR_OK;
}

clr_status ocl_platform_name(cl_platform_id id, char *name, size_t bytes, clr_error *error) {
    return ask_platform(id, CL_PLATFORM_NAME, name, bytes, error);
}

#define ASK(what, answer)                                                                          \
    CLR_TRY(OCL_CHECKED(error, clGetDeviceInfo, id, what, sizeof(answer), &(answer), NULL))

static clr_status ask_text(cl_device_id id, cl_uint what, char *to, size_t bytes,
                           clr_error *error) {
    char answer[ANSWER_BYTES + 1] = "";
    CLR_TRY(OCL_CHECKED(error, clGetDeviceInfo, id, what, ANSWER_BYTES, answer, NULL));
    copy_trimmed(to, bytes, answer);
    return CLR_OK;
}

static clr_status check_usable(cl_device_id id, const char *name, clr_error *error) {
    char version[128];
    cl_uint available = 0;
    cl_uint compiles = 0;
    CLR_TRY(ask_text(id, CL_DEVICE_VERSION, version, sizeof version, error));
    ASK(CL_DEVICE_AVAILABLE, available);
    ASK(CL_DEVICE_COMPILER_AVAILABLE, compiles);
    if (strstr(version, "OpenCL 1.0") == version || strstr(version, "OpenCL 1.1") == version) {
        return clr_fail(error, CLR_NO_DEVICE, "%s has %s, and 1.2 is needed", name, version);
    }
    if (!available) return clr_fail(error, CLR_NO_DEVICE, "%s is not available", name);
    if (!compiles) return clr_fail(error, CLR_NO_DEVICE, "%s has no compiler", name);
    return CLR_OK;
}

static clr_status ask_sizes(cl_device_id id, dev_limits *limits, clr_error *error) {
    cl_uint units = 0;
    cl_uint float_lanes = 0;
    size_t group_items = 0;
    ASK(CL_DEVICE_GLOBAL_MEM_SIZE, limits->memory_bytes);
    ASK(CL_DEVICE_MAX_MEM_ALLOC_SIZE, limits->max_allocation_bytes);
    ASK(CL_DEVICE_LOCAL_MEM_SIZE, limits->local_bytes);
    ASK(CL_DEVICE_MAX_COMPUTE_UNITS, units);
    ASK(CL_DEVICE_MAX_WORK_GROUP_SIZE, group_items);
    ASK(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, float_lanes);
    limits->compute_units = units ? (int)units : 1;
    limits->max_group_items = group_items < INT_MAX ? (int)group_items : INT_MAX;
    limits->vector_bytes = (int)(sizeof(float) * (float_lanes ? float_lanes : 1));
    return CLR_OK;
}

static clr_status ask_abilities(cl_device_id id, dev_limits *limits, clr_error *error) {
    cl_ulong type = 0;
    cl_ulong floats = 0;
    cl_ulong doubles = 0;
    cl_uint unified = 0;
    ASK(CL_DEVICE_TYPE, type);
    ASK(CL_DEVICE_SINGLE_FP_CONFIG, floats);
    ASK(CL_DEVICE_DOUBLE_FP_CONFIG, doubles);
    ASK(CL_DEVICE_HOST_UNIFIED_MEMORY, unified);
    limits->kind = DEV_OTHER;
    if (type & CL_DEVICE_TYPE_GPU) limits->kind = DEV_GPU;
    if (type & CL_DEVICE_TYPE_CPU) limits->kind = DEV_CPU; /* simulators claim every type */
    limits->fp64 = doubles != 0;
    limits->float_subnormals = (floats & CL_FP_DENORM) != 0;
    limits->shares_memory = unified != 0;
    return CLR_OK;
}

clr_status ocl_describe(cl_device_id id, ocl_device *device, clr_error *error) {
    dev_device *about = &device->about;
    about->backend = &ocl_backend;
    device->id = id;
    CLR_TRY(ask_text(id, CL_DEVICE_NAME, about->name, sizeof about->name, error));
    CLR_TRY(check_usable(id, about->name, error));
    CLR_TRY(ask_text(id, CL_DRIVER_VERSION, about->driver, sizeof about->driver, error));
    CLR_TRY(OCL_CHECKED(error, clGetDeviceInfo, id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id),
                        (void *)&device->platform, NULL));
    CLR_TRY(ocl_platform_name(device->platform, about->platform, sizeof about->platform, error));
    CLR_TRY(ask_platform(device->platform, CL_PLATFORM_VERSION, device->platform_version,
                         sizeof device->platform_version, error));
    CLR_TRY(ask_sizes(id, &about->limits, error));
    CLR_TRY(ask_abilities(id, &about->limits, error));
    about->limits.takes_assembly = ocl_takes_assembly(about);
    about->is_simulated = ocl_is_simulated(about);
    const char *missing = ocl_unmet_need(about);
    if (missing) return clr_fail(error, CLR_NO_DEVICE, "%s needs %s", about->name, missing);

    /* Never more than a page: rounding an address down must not leave its mapping. */
    cl_uint alignment_bits = 0;
    ASK(CL_DEVICE_MEM_BASE_ADDR_ALIGN, alignment_bits);
    device->alignment_bytes = alignment_bits <= 128 * CHAR_BIT ? 128 : 4096;
    return CLR_OK;
}

/* The part of OpenCL 1.2 that we use, so that building needs no OpenCL headers and no library.
 *
 * Every object of a platform that has cl_khr_icd starts with a pointer to its driver's table of
 * entry points. Calling through that table works whichever loader found the object, and without
 * one. */
#ifndef CLR_DEVICE_OPENCL_CL_H
#define CLR_DEVICE_OPENCL_CL_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

typedef int32_t cl_int;
typedef uint32_t cl_uint;
typedef uint64_t cl_ulong;
typedef struct cl_platform_id_object *cl_platform_id;
typedef struct cl_device_id_object *cl_device_id;
typedef struct cl_context_object *cl_context;
typedef struct cl_command_queue_object *cl_command_queue;
typedef struct dev_memory_object *cl_mem; /* a dev_memory */
typedef struct cl_program_object *cl_program;
typedef struct cl_kernel_object *cl_kernel;
typedef struct cl_event_object *cl_event;

enum {
    CL_SUCCESS = 0,
    CL_FALSE = 0,
    CL_TRUE = 1,

    CL_PLATFORM_VERSION = 0x0901,
    CL_PLATFORM_NAME = 0x0902,
    CL_PLATFORM_EXTENSIONS = 0x0904,

    CL_DEVICE_TYPE = 0x1000,
    CL_DEVICE_MAX_COMPUTE_UNITS = 0x1002,
    CL_DEVICE_MAX_WORK_GROUP_SIZE = 0x1004,
    CL_DEVICE_MAX_MEM_ALLOC_SIZE = 0x1010,
    CL_DEVICE_MEM_BASE_ADDR_ALIGN = 0x1019,
    CL_DEVICE_SINGLE_FP_CONFIG = 0x101B,
    CL_DEVICE_GLOBAL_MEM_SIZE = 0x101F,
    CL_DEVICE_LOCAL_MEM_SIZE = 0x1023,
    CL_DEVICE_AVAILABLE = 0x1027,
    CL_DEVICE_COMPILER_AVAILABLE = 0x1028,
    CL_DEVICE_NAME = 0x102B,
    CL_DRIVER_VERSION = 0x102D,
    CL_DEVICE_VERSION = 0x102F,
    CL_DEVICE_PLATFORM = 0x1031,
    CL_DEVICE_DOUBLE_FP_CONFIG = 0x1032,
    CL_DEVICE_HOST_UNIFIED_MEMORY = 0x1035,
    CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT = 0x103A,
    CL_DEVICE_TYPE_CPU = 1 << 1,
    CL_DEVICE_TYPE_GPU = 1 << 2,
    CL_FP_DENORM = 1 << 0,

    CL_CONTEXT_PLATFORM = 0x1084,
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE = 1 << 0,
    CL_QUEUE_PROFILING_ENABLE = 1 << 1,

    CL_MEM_READ_WRITE = 1 << 0,
    CL_MEM_WRITE_ONLY = 1 << 1,
    CL_MEM_READ_ONLY = 1 << 2,
    CL_MEM_USE_HOST_PTR = 1 << 3,
    CL_MEM_ALLOC_HOST_PTR = 1 << 4,
    CL_MEM_HOST_NO_ACCESS = 1 << 9,
    CL_MEM_FLAGS = 0x1101,
    CL_MEM_SIZE = 0x1102,
    CL_MEM_CONTEXT = 0x1106,
    CL_MAP_READ = 1 << 0,
    CL_MAP_WRITE = 1 << 1,

    CL_PROGRAM_BUILD_LOG = 0x1183,
    CL_KERNEL_WORK_GROUP_SIZE = 0x11B0,
    CL_PROFILING_COMMAND_START = 0x1282,
    CL_PROFILING_COMMAND_END = 0x1283,
};
#define CL_DEVICE_TYPE_ALL 0xFFFFFFFF

#define OCL_ERROR_CODES(X)                                                                         \
    X(CL_DEVICE_NOT_FOUND, -1)                                                                     \
    X(CL_DEVICE_NOT_AVAILABLE, -2)                                                                 \
    X(CL_COMPILER_NOT_AVAILABLE, -3)                                                               \
    X(CL_MEM_OBJECT_ALLOCATION_FAILURE, -4)                                                        \
    X(CL_OUT_OF_RESOURCES, -5)                                                                     \
    X(CL_OUT_OF_HOST_MEMORY, -6)                                                                   \
    X(CL_PROFILING_INFO_NOT_AVAILABLE, -7)                                                         \
    X(CL_BUILD_PROGRAM_FAILURE, -11)                                                               \
    X(CL_MAP_FAILURE, -12)                                                                         \
    X(CL_MISALIGNED_SUB_BUFFER_OFFSET, -13)                                                        \
    X(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, -14)                                           \
    X(CL_INVALID_VALUE, -30)                                                                       \
    X(CL_INVALID_DEVICE_TYPE, -31)                                                                 \
    X(CL_INVALID_PLATFORM, -32)                                                                    \
    X(CL_INVALID_DEVICE, -33)                                                                      \
    X(CL_INVALID_CONTEXT, -34)                                                                     \
    X(CL_INVALID_QUEUE_PROPERTIES, -35)                                                            \
    X(CL_INVALID_COMMAND_QUEUE, -36)                                                               \
    X(CL_INVALID_HOST_PTR, -37)                                                                    \
    X(CL_INVALID_MEM_OBJECT, -38)                                                                  \
    X(CL_INVALID_BINARY, -42)                                                                      \
    X(CL_INVALID_BUILD_OPTIONS, -43)                                                               \
    X(CL_INVALID_PROGRAM, -44)                                                                     \
    X(CL_INVALID_PROGRAM_EXECUTABLE, -45)                                                          \
    X(CL_INVALID_KERNEL_NAME, -46)                                                                 \
    X(CL_INVALID_KERNEL_DEFINITION, -47)                                                           \
    X(CL_INVALID_KERNEL, -48)                                                                      \
    X(CL_INVALID_ARG_INDEX, -49)                                                                   \
    X(CL_INVALID_ARG_VALUE, -50)                                                                   \
    X(CL_INVALID_ARG_SIZE, -51)                                                                    \
    X(CL_INVALID_KERNEL_ARGS, -52)                                                                 \
    X(CL_INVALID_WORK_DIMENSION, -53)                                                              \
    X(CL_INVALID_WORK_GROUP_SIZE, -54)                                                             \
    X(CL_INVALID_WORK_ITEM_SIZE, -55)                                                              \
    X(CL_INVALID_GLOBAL_OFFSET, -56)                                                               \
    X(CL_INVALID_EVENT_WAIT_LIST, -57)                                                             \
    X(CL_INVALID_EVENT, -58)                                                                       \
    X(CL_INVALID_OPERATION, -59)                                                                   \
    X(CL_INVALID_BUFFER_SIZE, -61)                                                                 \
    X(CL_INVALID_GLOBAL_WORK_SIZE, -63)                                                            \
    X(CL_INVALID_PROPERTY, -64)                                                                    \
    X(CL_PLATFORM_NOT_FOUND_KHR, -1001)

#define OCL_DECLARE_CODE(name, code) name = (code),
enum { OCL_ERROR_CODES(OCL_DECLARE_CODE) };

/* The parameters that end every query, and those that end every command. */
#define OCL_QUERY cl_uint, size_t, void *, size_t *
#define OCL_EVENTS cl_uint, const cl_event *, cl_event *

/* X(place in the table, result, name, parameters) */
#define OCL_ENTRY_POINTS(X)                                                                        \
    X(0, cl_int, clGetPlatformIDs, cl_uint, cl_platform_id *, cl_uint *)                           \
    X(1, cl_int, clGetPlatformInfo, cl_platform_id, OCL_QUERY)                                     \
    X(2, cl_int, clGetDeviceIDs, cl_platform_id, cl_ulong, cl_uint, cl_device_id *, cl_uint *)     \
    X(3, cl_int, clGetDeviceInfo, cl_device_id, OCL_QUERY)                                         \
    X(4, cl_context, clCreateContext, const intptr_t *, cl_uint, const cl_device_id *,             \
      void (*)(const char *, const void *, size_t, void *), void *, cl_int *)                      \
    X(6, cl_int, clRetainContext, cl_context)                                                      \
    X(7, cl_int, clReleaseContext, cl_context)                                                     \
    X(9, cl_command_queue, clCreateCommandQueue, cl_context, cl_device_id, cl_ulong, cl_int *)     \
    X(11, cl_int, clReleaseCommandQueue, cl_command_queue)                                         \
    X(14, cl_mem, clCreateBuffer, cl_context, cl_ulong, size_t, void *, cl_int *)                  \
    X(17, cl_int, clRetainMemObject, cl_mem)                                                       \
    X(18, cl_int, clReleaseMemObject, cl_mem)                                                      \
    X(20, cl_int, clGetMemObjectInfo, cl_mem, OCL_QUERY)                                           \
    X(26, cl_program, clCreateProgramWithSource, cl_context, cl_uint, const char **,               \
      const size_t *, cl_int *)                                                                    \
    X(29, cl_int, clReleaseProgram, cl_program)                                                    \
    X(30, cl_int, clBuildProgram, cl_program, cl_uint, const cl_device_id *, const char *,         \
      void (*)(cl_program, void *), void *)                                                        \
    X(33, cl_int, clGetProgramBuildInfo, cl_program, cl_device_id, OCL_QUERY)                      \
    X(34, cl_kernel, clCreateKernel, cl_program, const char *, cl_int *)                           \
    X(37, cl_int, clReleaseKernel, cl_kernel)                                                      \
    X(38, cl_int, clSetKernelArg, cl_kernel, cl_uint, size_t, const void *)                        \
    X(40, cl_int, clGetKernelWorkGroupInfo, cl_kernel, cl_device_id, OCL_QUERY)                    \
    X(41, cl_int, clWaitForEvents, cl_uint, const cl_event *)                                      \
    X(44, cl_int, clReleaseEvent, cl_event)                                                        \
    X(45, cl_int, clGetEventProfilingInfo, cl_event, OCL_QUERY)                                    \
    X(46, cl_int, clFlush, cl_command_queue)                                                       \
    X(47, cl_int, clFinish, cl_command_queue)                                                      \
    X(48, cl_int, clEnqueueReadBuffer, cl_command_queue, cl_mem, cl_uint, size_t, size_t, void *,  \
      OCL_EVENTS)                                                                                  \
    X(49, cl_int, clEnqueueWriteBuffer, cl_command_queue, cl_mem, cl_uint, size_t, size_t,         \
      const void *, OCL_EVENTS)                                                                    \
    X(56, void *, clEnqueueMapBuffer, cl_command_queue, cl_mem, cl_uint, cl_ulong, size_t, size_t, \
      OCL_EVENTS, cl_int *)                                                                        \
    X(58, cl_int, clEnqueueUnmapMemObject, cl_command_queue, cl_mem, void *, OCL_EVENTS)           \
    X(59, cl_int, clEnqueueNDRangeKernel, cl_command_queue, cl_kernel, cl_uint, const size_t *,    \
      const size_t *, const size_t *, OCL_EVENTS)                                                  \
    X(61, cl_int, clEnqueueNativeKernel, cl_command_queue, void (*)(void *), void *, size_t,       \
      cl_uint, const cl_mem *, const void **, OCL_EVENTS)                                          \
    X(94, cl_int, clRetainDevice, cl_device_id)                                                    \
    X(105, cl_int, clEnqueueMarkerWithWaitList, cl_command_queue, OCL_EVENTS)                      \
    X(106, cl_int, clEnqueueBarrierWithWaitList, cl_command_queue, OCL_EVENTS)                     \
    X(107, void *, clGetExtensionFunctionAddressForPlatform, cl_platform_id, const char *)

#define OCL_DECLARE_ENTRY_POINT(place, result, name, ...)                                          \
    typedef result (*ocl_##name##_type)(__VA_ARGS__);                                              \
    enum { ocl_##name##_place = (place) };
OCL_ENTRY_POINTS(OCL_DECLARE_ENTRY_POINT)

typedef void (*ocl_function)(void);

/* The entry point `name` of the driver that made `object`. */
#define OCL_ENTRY(name, object)                                                                    \
    ((ocl_##name##_type)(*(const ocl_function *const *)(object))[ocl_##name##_place])

/* Calls it with `object` as its first argument. */
#define OCL_CALL(name, object, ...) OCL_ENTRY(name, object)(object, ##__VA_ARGS__)

/* The same for an entry point that returns a code, which becomes a status. */
#define OCL_CHECKED(error, name, ...) ocl_check(OCL_CALL(name, __VA_ARGS__), #name, error)

/* Fills `error` for a `code` other than CL_SUCCESS that `call` gave. */
clr_status ocl_call_failed(cl_int code, const char *call, clr_error *error);

static inline clr_status ocl_check(cl_int code, const char *call, clr_error *error) {
    return code == CL_SUCCESS ? CLR_OK : ocl_call_failed(code, call, error);
}

#endif

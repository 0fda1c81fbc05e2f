/* What we use of CUDA's driver API and of NVRTC, so that building needs neither. Both return 0 for
 * success. Device addresses and handles are all pointers here. */
#ifndef CLR_DEVICE_CUDA_API_H
#define CLR_DEVICE_CUDA_API_H

#include <stddef.h>
#include <stdint.h>

enum {
    CUDA_ERROR_INVALID_VALUE = 1,
    CUDA_ERROR_OUT_OF_MEMORY = 2,
    CUDA_ERROR_NOT_READY = 600,
    CUDA_ERROR_STREAM_CAPTURE_IMPLICIT = 906,
    CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 1,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK = 8,
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9,
    CU_STREAM_NON_BLOCKING = 1,
    CU_STREAM_CAPTURE_MODE_RELAXED = 2,
    CU_EVENT_DISABLE_TIMING = 2,
    CU_MEMHOSTALLOC_DEVICEMAP = 2,
    CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT = 1,
    CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT = 2,
    NVRTC_ERROR_OUT_OF_MEMORY = 1
};

/* X(name, the suffix of its symbol, its parameters) */
#define CUDA_DRIVER_FUNCTIONS(X)                                                                   \
    X(cuGetErrorName, , int code, const char **name)                                               \
    X(cuInit, , unsigned flags)                                                                    \
    X(cuDriverGetVersion, , int *version)                                                          \
    X(cuDeviceGet, , int *device, int ordinal)                                                     \
    X(cuDeviceGetName, , char *name, int bytes, int device)                                        \
    X(cuDeviceGetAttribute, , int *value, int attribute, int device)                               \
    X(cuDeviceTotalMem, _v2, size_t *bytes, int device)                                            \
    X(cuDevicePrimaryCtxRetain, , void **context, int device)                                      \
    X(cuCtxPushCurrent, _v2, void *context)                                                        \
    X(cuCtxPopCurrent, _v2, void **context)                                                        \
    X(cuThreadExchangeStreamCaptureMode, , int *mode)                                              \
    X(cuStreamCreate, , void **stream, unsigned flags)                                             \
    X(cuStreamDestroy, _v2, void *stream)                                                          \
    X(cuStreamIsCapturing, , void *stream, int *status)                                            \
    X(cuStreamQuery, , void *stream)                                                               \
    X(cuStreamWaitEvent, , void *stream, void *event, unsigned flags)                              \
    X(cuStreamSynchronize, , void *stream)                                                         \
    X(cuEventCreate, , void **event, unsigned flags)                                               \
    X(cuEventDestroy, _v2, void *event)                                                            \
    X(cuEventRecord, , void *event, void *stream)                                                  \
    X(cuEventElapsedTime, , float *milliseconds, void *start, void *end)                           \
    X(cuPointerGetAttribute, , void *value, int attribute, uintptr_t address)                      \
    X(cuMemAlloc, _v2, void **memory, size_t bytes)                                                \
    X(cuMemFree, _v2, void *memory)                                                                \
    X(cuMemHostAlloc, , void **memory, size_t bytes, unsigned flags)                               \
    X(cuMemFreeHost, , void *memory)                                                               \
    X(cuMemcpyHtoDAsync, _v2, void *to, const void *from, size_t bytes, void *stream)              \
    X(cuMemcpyDtoHAsync, _v2, void *to, void *from, size_t bytes, void *stream)                    \
    X(cuModuleLoadData, , void **module, const void *image)                                        \
    X(cuModuleGetFunction, , void **function, void *module, const char *name)                      \
    X(cuFuncGetAttribute, , int *value, int attribute, void *function)                             \
    X(cuLaunchKernel, , void *function, unsigned groups, unsigned groups_y, unsigned groups_z,     \
      unsigned items, unsigned items_y, unsigned items_z, unsigned shared_bytes, void *stream,     \
      void **parameters, void **extra)

#define CUDA_NVRTC_FUNCTIONS(X)                                                                    \
    X(nvrtcVersion, , int *major, int *minor)                                                      \
    X(nvrtcGetNumSupportedArchs, , int *count)                                                     \
    X(nvrtcGetSupportedArchs, , int *architectures)                                                \
    X(nvrtcCreateProgram, , void **program, const char *source, const char *name, int headers,     \
      const char *const *texts, const char *const *names)                                          \
    X(nvrtcDestroyProgram, , void **program)                                                       \
    X(nvrtcCompileProgram, , void *program, int count, const char *const *options)                 \
    X(nvrtcGetProgramLogSize, , void *program, size_t *bytes)                                      \
    X(nvrtcGetProgramLog, , void *program, char *log)                                              \
    X(nvrtcGetPTXSize, , void *program, size_t *bytes)                                             \
    X(nvrtcGetPTX, , void *program, char *image)                                                   \
    X(nvrtcGetCUBINSize, , void *program, size_t *bytes)                                           \
    X(nvrtcGetCUBIN, , void *program, char *image)

#endif

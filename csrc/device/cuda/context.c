/* The GPUs, each in its primary context. */
#include <stdio.h>
#include <stdlib.h>

#include "device/cuda/backend.h"

static _Atomic(cuda_context *) contexts; /* only grows, so it is read without the lock */

static clr_status describe(cuda_context *context, int id, clr_error *error) {
    dev_device *device = &context->device;
    dev_limits *limits = &device->limits;
    int local_bytes = 0, major = 0, minor = 0, version = 0;
    size_t bytes = 0;
    *device = (dev_device){
        &cuda_backend, -1, .platform = "CUDA",
        .limits = {DEV_GPU, .vector_bytes = sizeof(float), .fp64 = true, .float_subnormals = true}};
    const struct {
        int name, *value;
    } attributes[] = {
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &limits->max_group_items},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, &local_bytes},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &limits->compute_units},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor},
    };
    for (size_t k = 0; k < sizeof attributes / sizeof *attributes; k++)
        CLR_TRY(
            CUDA_CHECKED(error, cuDeviceGetAttribute, attributes[k].value, attributes[k].name, id));
    CLR_TRY(CUDA_CHECKED(error, cuDeviceGetName, device->name, sizeof device->name - 1, id));
    CLR_TRY(CUDA_CHECKED(error, cuDeviceTotalMem, &bytes, id));
    CLR_TRY(CUDA_CHECKED(error, cuDriverGetVersion, &version));
    (void)snprintf(device->driver, sizeof device->driver, "%d.%d with NVRTC %s", version / 1000,
                   version % 1000 / 10, cuda.nvrtc_version);
    limits->memory_bytes = limits->max_allocation_bytes = (int64_t)bytes;
    limits->local_bytes = local_bytes;
    return cuda_choose_target(10 * major + minor, version, &context->target, error);
}

static cuda_context *find(int gpu) {
    cuda_context *context = contexts;
    while (context && context->gpu != gpu) context = context->next;
    return context;
}

static clr_status add(int gpu, clr_error *error) {
    int id = 0;
    CLR_TRY(CUDA_CHECKED(error, cuDeviceGet, &id, gpu));
    cuda_context *context = malloc(sizeof *context);
    if (!context) return clr_no_memory(error);
    *context = (cuda_context){.base = {.device = &context->device,
                                       .build_lock = PTHREAD_MUTEX_INITIALIZER,
                                       .pool_lock = PTHREAD_MUTEX_INITIALIZER},
                              .gpu = gpu,
                              .next = contexts};
    clr_status status = describe(context, id, error);
    if (status == CLR_OK)
        status = CUDA_CHECKED(error, cuDevicePrimaryCtxRetain, &context->handle, id);
    if (status == CLR_OK)
        contexts = context;
    else
        free(context);
    return status;
}

clr_status cuda_context_at(int gpu, cuda_context **context, clr_error *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    *context = find(gpu);
    if (*context) return CLR_OK;
    CLR_TRY(dev_enter(&cuda_gate, error));
    pthread_mutex_lock(&lock);
    const clr_status status = find(gpu) ? CLR_OK : add(gpu, error);
    pthread_mutex_unlock(&lock);
    *context = find(gpu);
    return dev_leave(&cuda_gate, status);
}

static _Thread_local int other_capture_mode; /* the program's, while the thread is inside */

clr_status cuda_push(dev_context *context, clr_error *error) {
    CLR_TRY(CUDA_CHECKED(error, cuCtxPushCurrent, cuda_context_of(context)->handle));
    other_capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    cuda.cuThreadExchangeStreamCaptureMode(&other_capture_mode); /* fails only for a bad mode */
    return CLR_OK;
}

clr_status cuda_pop(clr_status so_far, clr_error *error) {
    void *ours = NULL;
    cuda.cuThreadExchangeStreamCaptureMode(&other_capture_mode);
    const int code = cuda.cuCtxPopCurrent(&ours);
    return so_far == CLR_OK ? cuda_check(code, "cuCtxPopCurrent", error) : so_far;
}

/* Kernels, and their launches. */
#include <stdlib.h>
#include <string.h>

#include "device/cuda/backend.h"

/* What every GPU allows for a kernel's arguments. */
enum { MOST_ARGUMENT_BYTES = 4096 };

typedef struct {
    dev_kernel base;
    void *function;
} cuda_kernel;

static clr_status find_function(dev_context *context, const dev_program *program,
                                cuda_kernel *kernel, clr_error *error) {
    CLR_TRY(dev_build_once(context, program, cuda_compile, &kernel->base.built, error));
    CLR_TRY(CUDA_CHECKED(error, cuModuleGetFunction, &kernel->function, kernel->base.built->handle,
                         program->entry));
    return CUDA_CHECKED(error, cuFuncGetAttribute, &kernel->base.group_limit,
                        CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel->function);
}

clr_status cuda_kernel_create(dev_stream *stream, const dev_program *program, dev_kernel **created,
                              clr_error *error) {
    cuda_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel) return clr_no_memory(error);
    clr_status status = cuda_enter(stream->context, error);
    if (status == CLR_OK)
        status = cuda_leave(find_function(stream->context, program, kernel, error), error);
    if (status == CLR_OK)
        *created = &kernel->base;
    else
        free(kernel);
    return status;
}

/* A timed launch is waited for, so that one pair of events serves them all. */
static clr_status launch(cuda_stream *stream, void *function, unsigned groups, unsigned items,
                         void **extra, clr_error *error) {
    stream->busy = true;
    if (stream->base.timed)
        CLR_TRY(CUDA_CHECKED(error, cuEventRecord, stream->events[0], stream->handle));
    CLR_TRY(CUDA_CHECKED(error, cuLaunchKernel, function, groups, 1, 1, items, 1, 1, 0,
                         stream->handle, NULL, extra));
    if (!stream->base.timed) return CLR_OK;
    float milliseconds = 0;
    CLR_TRY(CUDA_CHECKED(error, cuEventRecord, stream->events[1], stream->handle));
    CLR_TRY(cuda_wait(stream, error));
    CLR_TRY(CUDA_CHECKED(error, cuEventElapsedTime, &milliseconds, stream->events[0],
                         stream->events[1]));
    stream->base.kernel_seconds += 1e-3 * milliseconds;
    return CLR_OK;
}

clr_status cuda_launch(dev_stream *base, dev_kernel *kernel, int64_t groups,
                       const dev_memory *memories, int memory_count, const void *parameters,
                       size_t parameter_bytes, clr_error *error) {
    cuda_stream *stream = cuda_stream_of(base);
    const int group_items = kernel->built->program.group_items;
    _Alignas(void *) char arguments[MOST_ARGUMENT_BYTES];
    const size_t memory_bytes = (size_t)memory_count * sizeof(void *);
    size_t bytes = memory_bytes + parameter_bytes;
    if (bytes > sizeof arguments || groups > INT32_MAX)
        return clr_fail(error, CLR_DRIVER, "the launch is too large for CUDA");
    memcpy(mempcpy(arguments, (const void *)memories, memory_bytes), parameters, parameter_bytes);
    void *extra[] = {(void *)CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT, arguments,
                     (void *)CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT, &bytes, NULL};
    CLR_TRY(cuda_enter(base->context, error));
    const clr_status status = launch(stream, ((cuda_kernel *)kernel)->function, (unsigned)groups,
                                     (unsigned)group_items, extra, error);
    return cuda_stream_leave(stream, status, error);
}

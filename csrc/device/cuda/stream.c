/* Streams, with their memory and their commands. Ours follow another library's only as
 * order.c asks, and make none of those wait. */
#include <string.h>

#include "device/cuda/backend.h"

/* What every GPU allows for a kernel's arguments. */
enum { MOST_ARGUMENT_BYTES = 4096 };

static cuda_stream *stream_of(dev_stream *base) { return (cuda_stream *)base; }

static void *handle_of(dev_stream *base) {
    return base->lender ? base->lender->queue : stream_of(base)->handle;
}

/* Before each command. */
static clr_status make_busy(dev_stream *base, clr_error *error) {
    base->busy = true;
    return base->lender ? CLR_OK : cuda_follow_lender(handle_of(base), error);
}

static clr_status finish(dev_stream *base, clr_error *error) {
    if (base->busy) CLR_TRY(CUDA_CHECKED(error, cuStreamSynchronize, handle_of(base)));
    base->busy = false;
    return CLR_OK;
}

/* ---- Memory. The host and the GPU know pinned memory by one address. ---- */

static clr_status allocate(dev_context *context, int64_t bytes, dev_memory *memory,
                           clr_error *error) {
    (void)context;
    void *start = NULL;
    CLR_TRY(CUDA_CHECKED(error, cuMemAlloc, &start, (size_t)bytes));
    *memory = start;
    return CLR_OK;
}

static void release(dev_memory memory) { cuda.cuMemFree(memory); }

static void drop_area(dev_area *area) {
    if (area->memory) (area->address ? cuda.cuMemFreeHost : cuda.cuMemFree)(area->memory);
    *area = (dev_area){0};
}

static clr_status replace_area(dev_stream *base, dev_area *area, dev_area_kind kind, int64_t bytes,
                               clr_error *error) {
    if (area->memory) CLR_TRY(finish(base, error));
    drop_area(area);
    void *start = NULL;
    CLR_TRY(kind == DEV_PINNED ? CUDA_CHECKED(error, cuMemHostAlloc, &start, (size_t)bytes,
                                              CU_MEMHOSTALLOC_DEVICEMAP)
                               : CUDA_CHECKED(error, cuMemAlloc, &start, (size_t)bytes));
    *area = (dev_area){start, bytes, kind == DEV_PINNED ? start : NULL};
    return CLR_OK;
}

static clr_status pin_readback(dev_stream *base, clr_error *error) {
    return dev_grow_area(base, &base->readback, DEV_PINNED, DEV_READBACK_BYTES, error);
}

/* ---- Copies. Host data comes here only as a lesser operand, such as a mask, so one staging buffer
 * does for the ring. ---- */

static clr_status read_memory(dev_stream *base, dev_memory from, int64_t offset_bytes,
                              int64_t bytes, void *to, clr_error *error) {
    CLR_TRY(make_busy(base, error));
    CLR_TRY(CUDA_CHECKED(error, cuMemcpyDtoHAsync, to, (char *)from + offset_bytes, (size_t)bytes,
                         handle_of(base)));
    return finish(base, error);
}

static clr_status write_memory(dev_stream *base, const void *from, int64_t bytes, dev_memory to,
                               int64_t offset_bytes, clr_error *error) {
    CLR_TRY(make_busy(base, error));
    CLR_TRY(CUDA_CHECKED(error, cuMemcpyHtoDAsync, (char *)to + offset_bytes, from, (size_t)bytes,
                         handle_of(base)));
    return finish(base, error);
}

static clr_status stage_begin(dev_stream *base, int64_t bytes, void **address, clr_error *error) {
    CLR_TRY(finish(base, error));
    CLR_TRY(dev_grow_area(base, &stream_of(base)->staging, DEV_PINNED, bytes, error));
    *address = stream_of(base)->staging.address;
    return CLR_OK;
}

static clr_status stage_send(dev_stream *base, int64_t bytes, dev_memory *to, int64_t offset_bytes,
                             clr_error *error) {
    cuda_stream *stream = stream_of(base);
    if (!*to) {
        CLR_TRY(dev_grow_area(base, &stream->staged, DEV_ON_DEVICE, bytes, error));
        *to = stream->staged.memory;
    }
    if (bytes == 0) return CLR_OK;
    CLR_TRY(make_busy(base, error));
    return CUDA_CHECKED(error, cuMemcpyHtoDAsync, (char *)*to + offset_bytes,
                        stream->staging.address, (size_t)bytes, handle_of(base));
}

/* ---- Launches. A timed one is waited for, so that one pair of events serves them all. ---- */

static clr_status launch(dev_stream *base, dev_kernel *kernel, int64_t groups,
                         const dev_memory *memories, int memory_count, const void *parameters,
                         size_t parameter_bytes, clr_error *error) {
    _Alignas(void *) char arguments[MOST_ARGUMENT_BYTES];
    const size_t memory_bytes = (size_t)memory_count * sizeof(void *);
    size_t bytes = memory_bytes + parameter_bytes;
    if (bytes > sizeof arguments || groups > INT32_MAX)
        return clr_fail(error, CLR_DRIVER, "the launch is too large for CUDA");
    memcpy(mempcpy(arguments, (const void *)memories, memory_bytes), parameters, parameter_bytes);
    void *extra[] = {(void *)CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT, arguments,
                     (void *)CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT, &bytes, NULL};

    CLR_TRY(make_busy(base, error));
    void *handle = handle_of(base), **events = stream_of(base)->events;
    if (base->timed) CLR_TRY(CUDA_CHECKED(error, cuEventRecord, events[0], handle));
    CLR_TRY(CUDA_CHECKED(error, cuLaunchKernel, kernel->handle, (unsigned)groups, 1, 1,
                         (unsigned)kernel->built->program.group_items, 1, 1, 0, handle, NULL,
                         extra));
    if (!base->timed) return CLR_OK;
    float milliseconds = 0;
    CLR_TRY(CUDA_CHECKED(error, cuEventRecord, events[1], handle));
    CLR_TRY(finish(base, error));
    CLR_TRY(CUDA_CHECKED(error, cuEventElapsedTime, &milliseconds, events[0], events[1]));
    base->kernel_seconds += 1e-3 * milliseconds;
    return CLR_OK;
}

/* ---- A stream's life ---- */

static clr_status begin_stream(dev_stream *base, clr_error *error) {
    cuda_stream *stream = stream_of(base);
    CLR_TRY(CUDA_CHECKED(error, cuStreamCreate, &stream->handle, CU_STREAM_NON_BLOCKING));
    CLR_TRY(CUDA_CHECKED(error, cuEventCreate, &stream->events[0], 0));
    return CUDA_CHECKED(error, cuEventCreate, &stream->events[1], 0);
}

static void end_stream(dev_stream *base) {
    cuda_stream *stream = stream_of(base);
    clr_error ignored;
    /* A wait that fails may not have waited, and the caller's memory is about to go. */
    if (finish(base, &ignored) != CLR_OK) (void)finish(base, &ignored);
    for (int slot = 0; slot < DEV_SCRATCH_SLOTS; slot++) drop_area(&base->scratch[slot]);
    drop_area(&stream->staged);
    drop_area(&stream->staging);
    drop_area(&base->readback);
    for (int k = 0; k < 2; k++)
        if (stream->events[k]) cuda.cuEventDestroy(stream->events[k]);
    if (stream->handle) cuda.cuStreamDestroy(stream->handle);
}

const dev_backend cuda_backend = {
    .gate = &cuda_gate,
    .stream_bytes = sizeof(cuda_stream),
    .least_area_bytes = 1 << 20, /* since freeing waits for the whole GPU */
    .push = cuda_push,
    .pop = cuda_pop,
    .allocate = allocate,
    .release = release,
    .compile = cuda_compile,
    .begin_kernel = cuda_begin_kernel,
    .begin_stream = begin_stream,
    .end_stream = end_stream,
    .replace_area = replace_area,
    .pin_readback = pin_readback,
    .finish = finish,
    .launch = launch,
    .read = read_memory,
    .write = write_memory,
    .stage_begin = stage_begin,
    .stage_send = stage_send,
};

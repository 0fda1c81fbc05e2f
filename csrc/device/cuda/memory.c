/* The memory that a stream keeps, and copies. Host data comes here only as a lesser operand, such
 * as a mask, so one staging buffer does for the ring. */
#include <string.h>

#include "device/cuda/backend.h"

/* Areas grow in steps, so that calls of growing size seldom allocate. */
enum { STEP_BYTES = 1 << 20 };

typedef enum { ON_GPU, PINNED } area_kind;

static void drop(cuda_area *area, area_kind kind) {
    if (area->start) (kind == PINNED ? cuda.cuMemFreeHost : cuda.cuMemFree)(area->start);
    *area = (cuda_area){0};
}

void cuda_drop_areas(cuda_stream *stream) {
    for (int slot = 0; slot < DEV_SCRATCH_SLOTS; slot++) drop(&stream->scratch[slot], ON_GPU);
    drop(&stream->staged, ON_GPU);
    drop(&stream->staging, PINNED);
    drop(&stream->readback, PINNED);
}

static clr_status replace(cuda_stream *stream, cuda_area *area, area_kind kind, size_t bytes,
                          clr_error *error) {
    if (area->start) CLR_TRY(cuda_wait(stream, error));
    drop(area, kind);
    void *start = NULL;
    CLR_TRY(kind == PINNED
                ? CUDA_CHECKED(error, cuMemHostAlloc, &start, bytes, CU_MEMHOSTALLOC_DEVICEMAP)
                : CUDA_CHECKED(error, cuMemAlloc, &start, bytes));
    *area = (cuda_area){start, (int64_t)bytes};
    return CLR_OK;
}

static clr_status grow(cuda_stream *stream, cuda_area *area, area_kind kind, int64_t bytes,
                       clr_error *error) {
    if (area->start && area->bytes >= bytes) return CLR_OK;
    const size_t steps = (size_t)(bytes - 1) / STEP_BYTES + 1;
    CLR_TRY(cuda_enter(stream->base.context, error));
    return cuda_stream_leave(
        stream, replace(stream, area, kind, (bytes ? steps : 1) * STEP_BYTES, error), error);
}

clr_status cuda_scratch(dev_stream *base, int slot, int64_t bytes, dev_memory *memory,
                        clr_error *error) {
    cuda_stream *stream = cuda_stream_of(base);
    CLR_TRY(grow(stream, &stream->scratch[slot], ON_GPU, bytes, error));
    *memory = stream->scratch[slot].start;
    return CLR_OK;
}

clr_status cuda_read(dev_stream *base, dev_memory from, int64_t offset_bytes, int64_t bytes,
                     void *to, clr_error *error) {
    cuda_stream *stream = cuda_stream_of(base);
    CLR_TRY(cuda_enter(base->context, error));
    stream->busy = true;
    const clr_status status = CUDA_CHECKED(
        error, cuMemcpyDtoHAsync, to, (char *)from + offset_bytes, (size_t)bytes, stream->handle);
    return cuda_stream_leave(stream, status == CLR_OK ? cuda_wait(stream, error) : status, error);
}

static clr_status send(cuda_stream *stream, const void *from, int64_t bytes, void *to,
                       clr_error *error) {
    if (bytes == 0) return CLR_OK;
    CLR_TRY(cuda_enter(stream->base.context, error));
    stream->busy = true;
    return cuda_stream_leave(
        stream, CUDA_CHECKED(error, cuMemcpyHtoDAsync, to, from, (size_t)bytes, stream->handle),
        error);
}

clr_status cuda_write(dev_stream *base, const void *from, int64_t bytes, dev_memory to,
                      int64_t offset_bytes, clr_error *error) {
    CLR_TRY(send(cuda_stream_of(base), from, bytes, (char *)to + offset_bytes, error));
    return cuda_finish(base, error);
}

/* Kernels write straight to the host's memory. */
clr_status cuda_readback(dev_stream *base, dev_memory *memory, clr_error *error) {
    cuda_stream *stream = cuda_stream_of(base);
    if (!stream->readback.start) {
        CLR_TRY(grow(stream, &stream->readback, PINNED, DEV_READBACK_BYTES, error));
        memset(stream->readback.start, 0, DEV_READBACK_BYTES);
    }
    *memory = stream->readback.start;
    return CLR_OK;
}

clr_status cuda_readback_read(dev_stream *base, int64_t bytes, const void **contents,
                              clr_error *error) {
    (void)bytes;
    *contents = cuda_stream_of(base)->readback.start;
    return cuda_finish(base, error);
}

clr_status cuda_stage_begin(dev_stream *base, int64_t bytes, void **address, clr_error *error) {
    cuda_stream *stream = cuda_stream_of(base);
    CLR_TRY(cuda_finish(base, error));
    CLR_TRY(grow(stream, &stream->staging, PINNED, bytes, error));
    *address = stream->staging.start;
    return CLR_OK;
}

clr_status cuda_stage_send(dev_stream *base, int64_t bytes, dev_memory *memory, clr_error *error) {
    cuda_stream *stream = cuda_stream_of(base);
    CLR_TRY(grow(stream, &stream->staged, ON_GPU, bytes, error));
    *memory = stream->staged.start;
    return cuda_stage_send_to(base, bytes, *memory, 0, error);
}

clr_status cuda_stage_send_to(dev_stream *base, int64_t bytes, dev_memory to, int64_t offset_bytes,
                              clr_error *error) {
    cuda_stream *stream = cuda_stream_of(base);
    return send(stream, stream->staging.start, bytes, (char *)to + offset_bytes, error);
}

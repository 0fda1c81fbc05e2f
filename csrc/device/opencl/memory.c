/* The memory that a stream keeps or borrows, and blocking copies. */
#include "device/opencl/quirks.h"
#include "device/opencl/stream_parts.h"

/* Sizes double up to here, so that calls of growing size seldom allocate, and then go in steps. */
enum { SMALLEST_AREA_BYTES = 4 << 10, AREA_STEP_BYTES = 4 << 20 };

static int64_t roomy_size(int64_t bytes, int64_t limit_bytes) {
    if (bytes >= limit_bytes) return bytes;
    int64_t step = SMALLEST_AREA_BYTES;
    while (step < bytes && step < AREA_STEP_BYTES) step *= 2;
    const int64_t roomy = bytes <= step ? step : (bytes + step - 1) / step * step;
    return roomy < limit_bytes ? roomy : limit_bytes;
}

void ocl_drop_area(ocl_stream *stream, ocl_area *area) {
    if (area->address) {
        cl_command_queue queue = ocl_busy_queue(stream);
        OCL_CALL(clEnqueueUnmapMemObject, queue, area->memory, area->address, 0, NULL, NULL);
    }
    ocl_release_memory(&area->memory);
    *area = (ocl_area){0};
}

static clr_status grow(ocl_stream *stream, ocl_area *area, cl_ulong flags, int64_t bytes,
                       clr_error *error) {
    if (area->memory && area->bytes >= bytes) return CLR_OK;
    ocl_drop_area(stream, area);
    bytes = roomy_size(bytes, stream->context->device->about.limits.max_allocation_bytes);
    CLR_TRY(ocl_create_memory(stream->context, flags, bytes, NULL, &area->memory, error));
    area->bytes = bytes;
    return CLR_OK;
}

clr_status ocl_grow_on_device(ocl_stream *stream, ocl_area *area, int64_t bytes, clr_error *error) {
    return grow(stream, area, ocl_device_memory_flags(stream->context->device), bytes, error);
}

clr_status ocl_map_area(ocl_stream *stream, ocl_area *area, clr_error *error) {
    cl_int code = CL_SUCCESS;
    void *address =
        OCL_CALL(clEnqueueMapBuffer, stream->queue, area->memory, CL_TRUE,
                 CL_MAP_READ | CL_MAP_WRITE, 0, (size_t)area->bytes, 0, NULL, NULL, &code);
    CLR_TRY(ocl_check(code, "clEnqueueMapBuffer", error));
    area->address = address;
    return CLR_OK;
}

/* Mapping such a buffer is OpenCL's way to get pinned memory. Commands use only its address. */
clr_status ocl_grow_pinned(ocl_stream *stream, ocl_area *area, int64_t bytes, clr_error *error) {
    CLR_TRY(grow(stream, area, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes, error));
    return area->address ? CLR_OK : ocl_map_area(stream, area, error);
}

clr_status ocl_scratch(dev_stream *base, int slot, int64_t bytes, dev_memory *memory,
                       clr_error *error) {
    ocl_stream *stream = ocl_stream_of(base);
    CLR_TRY(ocl_enter(error));
    const clr_status status = ocl_grow_on_device(stream, &stream->scratch[slot], bytes, error);
    *memory = stream->scratch[slot].memory;
    return ocl_stream_leave(stream, status);
}

clr_status ocl_wrap(dev_stream *base, const void *address, int64_t bytes, dev_memory *memory,
                    int64_t *offset_bytes, clr_error *error) {
    ocl_stream *stream = ocl_stream_of(base);
    if (stream->wrap_count == DEV_MOST_WRAPS) return clr_fail(error, CLR_DRIVER, "too many wraps");
    /* These flags let the pages be read-only. */
    const cl_ulong flags = CL_MEM_USE_HOST_PTR | CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
    *offset_bytes = (int64_t)((uintptr_t)address % stream->context->device->alignment_bytes);
    CLR_TRY(ocl_enter(error));
    const clr_status status =
        ocl_create_memory(stream->context, flags, ocl_size_to_wrap(*offset_bytes + bytes),
                          (char *)address - *offset_bytes, memory, error);
    if (status == CLR_OK) stream->wraps[stream->wrap_count++] = *memory;
    return ocl_stream_leave(stream, status);
}

void ocl_end_wraps(ocl_stream *stream) {
    while (stream->wrap_count > 0) ocl_release_memory(&stream->wraps[--stream->wrap_count]);
}

clr_status ocl_read(dev_stream *base, dev_memory from, int64_t offset_bytes, int64_t bytes,
                    void *to, clr_error *error) {
    ocl_stream *stream = ocl_stream_of(base);
    CLR_TRY(ocl_enter(error));
    clr_status status = OCL_CHECKED(error, clEnqueueReadBuffer, stream->queue, from, CL_TRUE,
                                    (size_t)offset_bytes, (size_t)bytes, to, 0, NULL, NULL);
    stream->busy = status != CLR_OK; /* the queue is in order, so all before the read is done */
    if (status == CLR_OK) status = ocl_review_launches(stream, error);
    return ocl_stream_leave(stream, status);
}

clr_status ocl_write(dev_stream *base, const void *from, int64_t bytes, dev_memory to,
                     int64_t offset_bytes, clr_error *error) {
    ocl_stream *stream = ocl_stream_of(base);
    CLR_TRY(ocl_enter(error));
    /* A blocking write only promises to have taken the data, not to have delivered it. */
    cl_command_queue queue = ocl_busy_queue(stream);
    return ocl_stream_leave(stream,
                            OCL_CHECKED(error, clEnqueueWriteBuffer, queue, to, CL_TRUE,
                                        (size_t)offset_bytes, (size_t)bytes, from, 0, NULL, NULL));
}

/* Memory objects, and blocking copies. */
#include "device/opencl/quirks.h"

static clr_status create(dev_context *base, cl_ulong flags, int64_t bytes, void *host,
                         cl_mem *memory, clr_error *error) {
    cl_int code = CL_SUCCESS;
    cl_mem created =
        OCL_CALL(clCreateBuffer, ocl_context_of(base)->handle, flags, (size_t)bytes, host, &code);
    CLR_TRY(ocl_check(code, "clCreateBuffer", error));
    *memory = created;
    return CLR_OK;
}

clr_status ocl_allocate(dev_context *base, int64_t bytes, dev_memory *memory, clr_error *error) {
    return create(base, ocl_device_memory_flags(ocl_context_of(base)->device), bytes, NULL, memory,
                  error);
}

void ocl_release(dev_memory memory) { OCL_CALL(clReleaseMemObject, memory); }

/* ---- Areas ---- */

void ocl_drop_area(dev_stream *base, dev_area *area) {
    if (area->address) {
        cl_command_queue queue = ocl_busy_queue(base);
        OCL_CALL(clEnqueueUnmapMemObject, queue, area->memory, area->address, 0, NULL, NULL);
    }
    if (area->memory) ocl_release(area->memory);
    *area = (dev_area){0};
}

static clr_status map_area(dev_stream *base, dev_area *area, clr_error *error) {
    cl_int code = CL_SUCCESS;
    void *address =
        OCL_CALL(clEnqueueMapBuffer, ocl_stream_of(base)->queue, area->memory, CL_TRUE,
                 CL_MAP_READ | CL_MAP_WRITE, 0, (size_t)area->bytes, 0, NULL, NULL, &code);
    CLR_TRY(ocl_check(code, "clEnqueueMapBuffer", error));
    area->address = address;
    return CLR_OK;
}

clr_status ocl_replace_area(dev_stream *base, dev_area *area, dev_area_kind kind, int64_t bytes,
                            clr_error *error) {
    ocl_drop_area(base, area);
    area->bytes = bytes;
    if (kind == DEV_ON_DEVICE) return ocl_allocate(base->context, bytes, &area->memory, error);
    /* Mapping such a buffer is OpenCL's way to get pinned memory. Commands use only its address. */
    CLR_TRY(create(base->context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes, NULL,
                   &area->memory, error));
    return map_area(base, area, error);
}

static const char *const ECHO_SOURCE[] = {
    "kernel void echo(global uint *box, uint step) { box[1] = box[0] + step; }", NULL};
static const dev_program ECHO = {.source = ECHO_SOURCE, .entry = "echo", .group_items = 1};

/* OpenCL does not promise that a kernel may use a mapped buffer. So see that it does, both ways,
 * and twice, since a driver could move the buffer at its first use. */
static bool kernels_reach(dev_stream *base, const dev_area *area) {
    clr_error ignored;
    dev_kernel *echo = NULL;
    volatile uint32_t *box = area->address;
    if (dev_kernel_for(base, &ECHO, &echo, &ignored) != CLR_OK) return false;
    for (uint32_t step = 1; step <= 2; step++) {
        box[0] = 1000 * step;
        box[1] = 0;
        if (dev_launch(base, echo, 1, &area->memory, 1, &step, sizeof step, &ignored) ||
            dev_finish(base, &ignored) || box[1] != 1001 * step) {
            return false;
        }
    }
    return true;
}

/* A call then needs no read command, which saves 10 of 23 microseconds on an H100. */
clr_status ocl_pin_readback(dev_stream *base, clr_error *error) {
    ocl_stream *stream = ocl_stream_of(base);
    dev_area *box = &base->readback;
    box->memory = ocl_create_host_resident(stream->context->device, stream->context->handle,
                                           DEV_READBACK_BYTES);
    if (!box->memory) return CLR_OK;
    box->bytes = DEV_READBACK_BYTES;
    const bool reviewed = stream->reviewed;
    stream->reviewed = false; /* keeps the check out of the caller's kernel time */
    if (map_area(base, box, error) != CLR_OK || !kernels_reach(base, box)) ocl_drop_area(base, box);
    stream->reviewed = reviewed;
    base->needs_finish = true; /* although the check has finished the stream */
    return CLR_OK;
}

/* ---- The host's memory ---- */

clr_status ocl_wrap(dev_stream *base, const void *address, int64_t bytes, dev_memory *memory,
                    int64_t *offset_bytes, clr_error *error) {
    ocl_stream *stream = ocl_stream_of(base);
    if (stream->wrap_count == DEV_MOST_WRAPS) return clr_fail(error, CLR_DRIVER, "too many wraps");
    /* These flags let the pages be read-only. */
    const cl_ulong flags = CL_MEM_USE_HOST_PTR | CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
    *offset_bytes = (int64_t)((uintptr_t)address % stream->context->device->alignment_bytes);
    CLR_TRY(create(base->context, flags, ocl_size_to_wrap(*offset_bytes + bytes),
                   (char *)address - *offset_bytes, memory, error));
    stream->wraps[stream->wrap_count++] = *memory;
    return CLR_OK;
}

clr_status ocl_read(dev_stream *base, dev_memory from, int64_t offset_bytes, int64_t bytes,
                    void *to, clr_error *error) {
    cl_command_queue queue = ocl_busy_queue(base);
    CLR_TRY(OCL_CHECKED(error, clEnqueueReadBuffer, queue, from, CL_TRUE, (size_t)offset_bytes,
                        (size_t)bytes, to, 0, NULL, NULL));
    base->busy = false; /* the queue is in order, so all before the read is done */
    return ocl_review_launches(ocl_stream_of(base), error);
}

clr_status ocl_write(dev_stream *base, const void *from, int64_t bytes, dev_memory to,
                     int64_t offset_bytes, clr_error *error) {
    /* A blocking write only promises to have taken the data, not to have delivered it. */
    cl_command_queue queue = ocl_busy_queue(base);
    return OCL_CHECKED(error, clEnqueueWriteBuffer, queue, to, CL_TRUE, (size_t)offset_bytes,
                       (size_t)bytes, from, 0, NULL, NULL);
}

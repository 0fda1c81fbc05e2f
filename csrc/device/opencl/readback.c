/* Small results on their way to the host. Where kernels can write straight to host memory, a call
 * needs no read command, which saves 10 of 23 microseconds on an H100. */
#include <string.h>

#include "device/opencl/quirks.h"
#include "device/opencl/stream_parts.h"

static const char *const ECHO_SOURCE[] = {
    "kernel void echo(global uint *box, uint step) { box[1] = box[0] + step; }", NULL};
static const dev_program ECHO = {.source = ECHO_SOURCE, .entry = "echo", .group_items = 1};

/* OpenCL does not promise that a kernel may use a mapped buffer. So see that it does, both ways,
 * and twice, since a driver could move the buffer at its first use. */
static bool kernels_reach(ocl_stream *stream, const ocl_area *area) {
    clr_error ignored;
    dev_kernel *echo = NULL;
    volatile uint32_t *box = area->address;
    if (dev_kernel_for(&stream->base, &ECHO, &echo, &ignored) != CLR_OK) return false;
    for (uint32_t step = 1; step <= 2; step++) {
        box[0] = 1000 * step;
        box[1] = 0;
        if (dev_launch(&stream->base, echo, 1, &area->memory, 1, &step, sizeof step, &ignored) ||
            ocl_wait(stream, &ignored) || box[1] != 1001 * step) {
            return false;
        }
    }
    return true;
}

static bool create_direct(ocl_stream *stream) {
    clr_error ignored;
    ocl_area *box = &stream->readback;
    const ocl_context *context = stream->context;
    box->memory = ocl_create_host_resident(context->device, context->handle, DEV_READBACK_BYTES);
    if (!box->memory) return false;
    box->bytes = DEV_READBACK_BYTES;
    const bool reviewed = stream->reviewed;
    stream->reviewed = false; /* keeps the check out of the caller's kernel time */
    const bool works = ocl_map_area(stream, box, &ignored) == CLR_OK && kernels_reach(stream, box);
    stream->reviewed = reviewed;
    if (works) {
        memset(box->address, 0, DEV_READBACK_BYTES);
    } else {
        ocl_drop_area(stream, box);
    }
    return works;
}

static clr_status create_portable(ocl_stream *stream, clr_error *error) {
    CLR_TRY(ocl_grow_pinned(stream, &stream->readback_copy, DEV_READBACK_BYTES, error));
    CLR_TRY(ocl_grow_on_device(stream, &stream->readback, DEV_READBACK_BYTES, error));
    void *zeros = memset(stream->readback_copy.address, 0, DEV_READBACK_BYTES);
    return dev_write(&stream->base, zeros, DEV_READBACK_BYTES, stream->readback.memory, 0, error);
}

clr_status ocl_readback(dev_stream *base, dev_memory *memory, clr_error *error) {
    ocl_stream *stream = ocl_stream_of(base);
    if (!stream->readback.memory) {
        CLR_TRY(ocl_enter(error));
        const clr_status status = create_direct(stream) ? CLR_OK : create_portable(stream, error);
        CLR_TRY(ocl_stream_leave(stream, status));
    }
    *memory = stream->readback.memory;
    return CLR_OK;
}

clr_status ocl_readback_read(dev_stream *base, int64_t bytes, const void **contents,
                             clr_error *error) {
    ocl_stream *stream = ocl_stream_of(base);
    *contents = stream->readback.address;
    if (!*contents) {
        void *copy = stream->readback_copy.address;
        CLR_TRY(dev_read(&stream->base, stream->readback.memory, 0, bytes, copy, error));
        *contents = copy;
    }
    return dev_finish(&stream->base, error);
}

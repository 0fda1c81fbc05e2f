/* Host data on its way to a device with memory of its own. */
#include "device/opencl/backend.h"

static void forget_events(ocl_stage *stage) {
    ocl_release_event(&stage->copied);
    ocl_release_event(&stage->consumed);
}

void ocl_forget_stage_events(ocl_stream *stream) {
    for (int i = 0; i < OCL_STAGES; i++) forget_events(&stream->stages[i]);
}

/* Leaves the latest stage to the commands enqueued so far, and waits for the oldest to be free.
 * That wait also bounds the work in flight, and with it the delay of an interrupt. */
static clr_status advance(ocl_stream *stream, clr_error *error) {
    if (!stream->base.busy) {
        ocl_forget_stage_events(stream);
        stream->stage = 0; /* so that calls of one tile allocate only one */
        return CLR_OK;
    }
    ocl_stage *latest = &stream->stages[stream->stage];
    CLR_TRY(
        OCL_CHECKED(error, clEnqueueMarkerWithWaitList, stream->queue, 0, NULL, &latest->consumed));
    CLR_TRY(OCL_CHECKED(error, clFlush, stream->queue));
    stream->stage = (stream->stage + 1) % OCL_STAGES;
    ocl_stage *oldest = &stream->stages[stream->stage];
    if (oldest->consumed) CLR_TRY(ocl_await(oldest->consumed, error));
    forget_events(oldest);
    return CLR_OK;
}

clr_status ocl_stage_begin(dev_stream *base, int64_t bytes, void **address, clr_error *error) {
    ocl_stream *stream = ocl_stream_of(base);
    CLR_TRY(advance(stream, error));
    dev_area *pinned = &stream->stages[stream->stage].pinned;
    CLR_TRY(dev_grow_area(base, pinned, DEV_PINNED, bytes, error));
    *address = pinned->address;
    return CLR_OK;
}

static clr_status copy(ocl_stream *stream, cl_command_queue queue, int64_t bytes, cl_mem to,
                       int64_t offset_bytes, cl_event *done, clr_error *error) {
    if (bytes == 0) return CLR_OK;
    stream->base.busy = true;
    return OCL_CHECKED(error, clEnqueueWriteBuffer, queue, to, CL_FALSE, (size_t)offset_bytes,
                       (size_t)bytes, stream->stages[stream->stage].pinned.address, 0, NULL, done);
}

clr_status ocl_stage_send(dev_stream *base, int64_t bytes, dev_memory *to, int64_t offset_bytes,
                          clr_error *error) {
    ocl_stream *stream = ocl_stream_of(base);
    ocl_stage *stage = &stream->stages[stream->stage];
    if (*to) return copy(stream, stream->queue, bytes, *to, offset_bytes, NULL, error);
    CLR_TRY(dev_grow_area(base, &stage->device, DEV_ON_DEVICE, stage->pinned.bytes, error));
    *to = stage->device.memory;
    /* With no kernel to overlap, a second queue would only add latency. */
    if (!stream->base.busy || bytes == 0)
        return copy(stream, stream->queue, bytes, *to, 0, NULL, error);

    if (!stream->copy_queue) {
        CLR_TRY(ocl_create_queue(stream->context, false, &stream->copy_queue, error));
    }
    CLR_TRY(copy(stream, stream->copy_queue, bytes, *to, 0, &stage->copied, error));
    CLR_TRY(OCL_CHECKED(error, clFlush, stream->copy_queue));
    return OCL_CHECKED(error, clEnqueueBarrierWithWaitList, stream->queue, 1, &stage->copied, NULL);
}

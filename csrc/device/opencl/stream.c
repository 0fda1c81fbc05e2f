/* The life of a stream: made, lent, waited for, pooled, destroyed. */
#include <stdlib.h>

#include "device/opencl/quirks.h"
#include "device/opencl/stream_parts.h"
#include "device/opencl/workers.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* of `alive` */
static ocl_stream *alive;

clr_status ocl_create_queue(const ocl_context *context, bool timed, cl_command_queue *queue,
                            clr_error *error) {
    cl_int code = CL_SUCCESS;
    *queue = OCL_CALL(clCreateCommandQueue, context->handle, context->device->id,
                      timed ? CL_QUEUE_PROFILING_ENABLE : 0, &code);
    return ocl_check(code, "clCreateCommandQueue", error);
}

static clr_status create(ocl_context *context, bool timed, ocl_stream **created, clr_error *error) {
    CLR_TRY(ocl_find_workers(context, error));
    ocl_stream *stream = calloc(1, sizeof *stream);
    if (!stream) return clr_no_memory(error);
    const clr_status status = ocl_create_queue(context, timed, &stream->queue, error);
    if (status != CLR_OK) {
        free(stream);
        return status;
    }
    stream->base = (dev_stream){.backend = &ocl_backend, .context = &context->base, .timed = timed};
    stream->context = context;
    stream->takes_turns = ocl_needs_turns(&context->device->about);
    stream->reviewed = timed || !ocl_finish_reports_failures(&context->device->about);
    pthread_mutex_lock(&lock);
    stream->next_alive = alive;
    *created = alive = stream;
    pthread_mutex_unlock(&lock);
    return CLR_OK;
}

static void destroy(ocl_stream *stream) {
    pthread_mutex_lock(&lock);
    ocl_stream **link = &alive;
    while (*link != stream) link = &(*link)->next_alive;
    *link = stream->next_alive;
    pthread_mutex_unlock(&lock);

    ocl_drain(stream);
    ocl_end_wraps(stream);
    ocl_forget_stage_events(stream);
    ocl_drop_kernels(stream);
    for (int i = 0; i < DEV_SCRATCH_SLOTS; i++) ocl_drop_area(stream, &stream->scratch[i]);
    for (int i = 0; i < OCL_STAGES; i++) {
        ocl_drop_area(stream, &stream->stages[i].pinned);
        ocl_drop_area(stream, &stream->stages[i].device);
    }
    ocl_drop_area(stream, &stream->readback);
    ocl_drop_area(stream, &stream->readback_copy);
    ocl_drain(stream);
    if (stream->copy_queue) OCL_CALL(clReleaseCommandQueue, stream->copy_queue);
    OCL_CALL(clReleaseCommandQueue, stream->queue);
    free(stream);
}

void ocl_drop_streams(ocl_context *context) {
    for (dev_stream *stream = context->base.idle_streams, *next = NULL; stream; stream = next) {
        next = stream->next_idle;
        destroy(ocl_stream_of(stream));
    }
}

clr_status ocl_stream_open(dev_context *base, bool timed, dev_stream **opened, clr_error *error) {
    ocl_context *context = ocl_context_of(base);
    CLR_TRY(ocl_enter(error));
    ocl_stream *stream = ocl_stream_of(dev_take_idle(base, timed));
    const clr_status status = stream ? CLR_OK : create(context, timed, &stream, error);
    if (stream) ocl_context_retain(context);
    *opened = (dev_stream *)stream;
    return ocl_leave_with(status);
}

void ocl_stream_close(dev_stream *base) {
    if (!ocl_enter_to_release()) return;
    ocl_stream *stream = ocl_stream_of(base);
    ocl_context *context = stream->context;
    clr_error ignored;
    const bool is_sound = !stream->failed && ocl_settle(stream, &ignored) == CLR_OK;
    dev_stream *surplus = is_sound ? dev_make_idle(base) : base;
    if (surplus) destroy(ocl_stream_of(surplus));
    ocl_context_release(context);
    ocl_leave();
}

clr_status ocl_wait(ocl_stream *stream, clr_error *error) {
    if (stream->busy) CLR_TRY(OCL_CHECKED(error, clFinish, stream->queue));
    stream->busy = false;
    return CLR_OK;
}

/* A failed clFinish() may not have waited, and there is no other way to. */
static void insist_on_finish(cl_command_queue queue) {
    if (queue && OCL_CALL(clFinish, queue) != CL_SUCCESS) OCL_CALL(clFinish, queue);
}

void ocl_drain(ocl_stream *stream) {
    insist_on_finish(stream->copy_queue);
    insist_on_finish(stream->queue);
    stream->busy = false;
}

clr_status ocl_settle(ocl_stream *stream, clr_error *error) {
    CLR_TRY(ocl_wait(stream, error));
    ocl_separate_workers(stream->context->device);
    ocl_end_wraps(stream);
    ocl_forget_stage_events(stream);
    return ocl_review_launches(stream, error);
}

clr_status ocl_finish(dev_stream *base, clr_error *error) {
    ocl_stream *stream = ocl_stream_of(base);
    CLR_TRY(ocl_enter(error));
    return ocl_stream_leave(stream, ocl_settle(stream, error));
}

static void drain_all(void) {
    for (ocl_stream *stream = alive; stream; stream = stream->next_alive) {
        if (stream->busy) ocl_drain(stream);
    }
}

void ocl_shut_down(void) { ocl_close_guard(drain_all); }

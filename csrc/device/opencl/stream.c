/* The queues of a stream, and the backend's table. */
#include "device/opencl/quirks.h"
#include "device/opencl/workers.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* of `alive` */
static ocl_stream *alive;

clr_status ocl_create_queue(const ocl_context *context, bool timed, cl_command_queue *queue,
                            clr_error *error) {
    cl_int code = CL_SUCCESS;
    cl_command_queue created = OCL_CALL(clCreateCommandQueue, context->handle, context->device->id,
                                        timed ? CL_QUEUE_PROFILING_ENABLE : 0, &code);
    *queue = code == CL_SUCCESS ? created : NULL;
    return ocl_check(code, "clCreateCommandQueue", error);
}

static clr_status begin_stream(dev_stream *base, clr_error *error) {
    ocl_stream *stream = ocl_stream_of(base);
    ocl_context *context = stream->context = ocl_context_of(base->context);
    CLR_TRY(ocl_find_workers(context, error));
    CLR_TRY(ocl_create_queue(context, base->timed, &stream->queue, error));
    stream->takes_turns = ocl_needs_turns(&context->device->about);
    stream->reviewed = base->timed || !ocl_finish_reports_failures(&context->device->about);
    pthread_mutex_lock(&lock);
    stream->next_alive = alive;
    alive = stream;
    pthread_mutex_unlock(&lock);
    return CLR_OK;
}

/* A failed clFinish() may not have waited, and there is no other way to. */
static void insist_on_finish(cl_command_queue queue) {
    if (queue && OCL_CALL(clFinish, queue) != CL_SUCCESS) OCL_CALL(clFinish, queue);
}

/* Waits, whatever has failed. */
static void drain(ocl_stream *stream) {
    insist_on_finish(stream->copy_queue);
    insist_on_finish(stream->queue);
    stream->base.busy = false;
}

static void end_loans(ocl_stream *stream) {
    while (stream->wrap_count > 0) ocl_release(stream->wraps[--stream->wrap_count]);
    ocl_forget_stage_events(stream);
}

static void end_stream(dev_stream *base) {
    ocl_stream *stream = ocl_stream_of(base);
    if (!stream->queue) return;
    pthread_mutex_lock(&lock);
    ocl_stream **link = &alive;
    while (*link != stream) link = &(*link)->next_alive;
    *link = stream->next_alive;
    pthread_mutex_unlock(&lock);

    drain(stream);
    end_loans(stream);
    ocl_drop_kernels(stream);
    for (int i = 0; i < DEV_SCRATCH_SLOTS; i++) ocl_drop_area(base, &base->scratch[i]);
    for (int i = 0; i < OCL_STAGES; i++) {
        ocl_drop_area(base, &stream->stages[i].pinned);
        ocl_drop_area(base, &stream->stages[i].device);
    }
    ocl_drop_area(base, &base->readback);
    ocl_drop_area(base, &base->readback_copy);
    drain(stream);
    if (stream->copy_queue) OCL_CALL(clReleaseCommandQueue, stream->copy_queue);
    OCL_CALL(clReleaseCommandQueue, stream->queue);
}

static clr_status finish(dev_stream *base, clr_error *error) {
    ocl_stream *stream = ocl_stream_of(base);
    if (base->busy) CLR_TRY(OCL_CHECKED(error, clFinish, stream->queue));
    base->busy = false;
    ocl_separate_workers(stream->context->device);
    end_loans(stream);
    return ocl_review_launches(stream, error);
}

static void drain_all(void) {
    for (ocl_stream *stream = alive; stream; stream = stream->next_alive) {
        if (stream->base.busy) drain(stream);
    }
}

void ocl_shut_down(void) { dev_close_gate(&ocl_gate, drain_all); }

const dev_backend ocl_backend = {
    .gate = &ocl_gate,
    .stream_bytes = sizeof(ocl_stream),
    .least_area_bytes = 4 << 10,
    .context_of = ocl_own_context,
    .count_users = ocl_count_users,
    .allocate = ocl_allocate,
    .release = ocl_release,
    .compile = ocl_compile,
    .begin_kernel = ocl_begin_kernel,
    .begin_stream = begin_stream,
    .end_stream = end_stream,
    .replace_area = ocl_replace_area,
    .pin_readback = ocl_pin_readback,
    .finish = finish,
    .launch = ocl_launch,
    .wrap = ocl_wrap,
    .read = ocl_read,
    .write = ocl_write,
    .stage_begin = ocl_stage_begin,
    .stage_send = ocl_stage_send,
};

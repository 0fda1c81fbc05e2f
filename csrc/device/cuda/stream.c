/* The life of a stream. Ours wait for no other library's, and make none of those wait. */
#include <stdlib.h>

#include "device/cuda/backend.h"

static void destroy(cuda_stream *stream) {
    clr_error ignored;
    if (cuda_enter(stream->base.context, &ignored) == CLR_OK) {
        /* A wait that fails may not have waited, and the caller's memory is about to go. */
        if (cuda_wait(stream, &ignored) != CLR_OK) (void)cuda_wait(stream, &ignored);
        cuda_drop_areas(stream);
        for (int k = 0; k < 2; k++)
            if (stream->events[k]) cuda.cuEventDestroy(stream->events[k]);
        if (stream->handle) cuda.cuStreamDestroy(stream->handle);
        (void)cuda_leave(CLR_OK, &ignored);
    }
    while (stream->base.kernels) {
        dev_kernel *kernel = stream->base.kernels;
        stream->base.kernels = kernel->next;
        free(kernel);
    }
    free(stream);
}

static clr_status create_handles(cuda_stream *stream, clr_error *error) {
    CLR_TRY(CUDA_CHECKED(error, cuStreamCreate, &stream->handle, CU_STREAM_NON_BLOCKING));
    CLR_TRY(CUDA_CHECKED(error, cuEventCreate, &stream->events[0], 0));
    return CUDA_CHECKED(error, cuEventCreate, &stream->events[1], 0);
}

static clr_status create(dev_context *context, bool timed, dev_stream **created, clr_error *error) {
    cuda_stream *stream = calloc(1, sizeof *stream);
    if (!stream) return clr_no_memory(error);
    stream->base = (dev_stream){.backend = &cuda_backend, .context = context, .timed = timed};
    clr_status status = cuda_enter(context, error);
    if (status == CLR_OK) status = cuda_leave(create_handles(stream, error), error);
    if (status == CLR_OK)
        *created = &stream->base;
    else
        destroy(stream);
    return status;
}

clr_status cuda_stream_open(dev_context *context, bool timed, dev_stream **opened,
                            clr_error *error) {
    CLR_TRY(dev_enter(&cuda_gate, error));
    *opened = dev_take_idle(context, timed);
    dev_leave(&cuda_gate);
    return *opened ? CLR_OK : create(context, timed, opened, error);
}

void cuda_stream_close(dev_stream *base) {
    clr_error ignored;
    dev_stream *surplus = base;
    const bool is_sound = !cuda_stream_of(base)->failed && cuda_finish(base, &ignored) == CLR_OK;
    if (is_sound && dev_enter_to_release(&cuda_gate)) {
        surplus = dev_make_idle(base);
        dev_leave(&cuda_gate);
    }
    if (surplus) destroy(cuda_stream_of(surplus));
}

clr_status cuda_wait(cuda_stream *stream, clr_error *error) {
    if (stream->busy) CLR_TRY(CUDA_CHECKED(error, cuStreamSynchronize, stream->handle));
    stream->busy = false;
    return CLR_OK;
}

clr_status cuda_stream_leave(cuda_stream *stream, clr_status status, clr_error *error) {
    status = cuda_leave(status, error);
    stream->failed |= status != CLR_OK;
    return status;
}

clr_status cuda_finish(dev_stream *base, clr_error *error) {
    cuda_stream *stream = cuda_stream_of(base);
    if (!stream->busy) return CLR_OK;
    CLR_TRY(cuda_enter(base->context, error));
    return cuda_stream_leave(stream, cuda_wait(stream, error), error);
}

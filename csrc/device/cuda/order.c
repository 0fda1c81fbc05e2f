/* Puts our commands after the work that a lender has pending, without making the host wait for it.
 *
 * A call borrows its arrays and queues its commands on one thread, and ends each of its streams
 * with a wait. So it is enough that the thread's next command follows the lender's work. */
#include "device/cuda/backend.h"

static _Thread_local struct {
    void *event; /* after the lender's work; null if there is none to follow */
    const cuda_context *context;
    void *stream;
} pending;

/* Asking does a capture no harm, but following it would spoil it. */
static clr_status refuse_capture(void *stream, clr_error *error) {
    int capturing = 0;
    const int code = cuda.cuStreamIsCapturing(stream, &capturing);
    if (capturing || code == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
        return clr_fail(error, CLR_DRIVER,
                        "the current CUDA stream is capturing a graph, and clreduce waits for its "
                        "results, which a graph cannot do; make the call outside the capture");
    return cuda_check(code, "cuStreamIsCapturing", error);
}

clr_status cuda_note_lender(const cuda_context *context, void *stream, clr_error *error) {
    CLR_TRY(refuse_capture(stream, error));
    const int code = cuda.cuStreamQuery(stream);
    if (code != CUDA_ERROR_NOT_READY) return cuda_check(code, "cuStreamQuery", error);

    /* An event follows one stream. A second busy one is rare, and is waited for. */
    if (pending.event && (pending.context != context || pending.stream != stream))
        return CUDA_CHECKED(error, cuStreamSynchronize, stream);
    if (!pending.event)
        CLR_TRY(CUDA_CHECKED(error, cuEventCreate, &pending.event, CU_EVENT_DISABLE_TIMING));
    pending.context = context;
    pending.stream = stream;
    return CUDA_CHECKED(error, cuEventRecord, pending.event, stream);
}

clr_status cuda_follow_lender(void *stream, clr_error *error) {
    if (!pending.event) return CLR_OK;
    CLR_TRY(CUDA_CHECKED(error, cuStreamWaitEvent, stream, pending.event, 0));
    cuda.cuEventDestroy(pending.event);
    pending.event = NULL;
    return CLR_OK;
}

/* Other libraries' memory. */
#include "device/cuda/backend.h"

/* As cuMemAlloc() aligns. No kernel reads the bytes that this puts before a loan. */
enum { ALIGNMENT_BYTES = 256 };

static clr_status find_owner(uintptr_t address, int *gpu, clr_error *error) {
    const int code = cuda.cuPointerGetAttribute(gpu, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address);
    if (code == CUDA_ERROR_INVALID_VALUE)
        return clr_fail(error, CLR_BAD_TYPE,
                        "the CUDA array has no memory of its own, as when it is fake, only wraps "
                        "others, or its storage has been freed; pass a plain array");
    return cuda_check(code, "cuPointerGetAttribute", error);
}

/* Only the driver can tell whether there is memory: for a slice of a tensor that has none, PyTorch
 * gives null plus the offset. A kernel that read there would ruin the context for every library. */
static clr_status locate(const cuda_loan *loan, int *gpu, clr_error *error) {
    *gpu = loan->gpu;
    if (loan->bytes == 0) return CLR_OK;
    int owner = 0;
    CLR_TRY(dev_enter(&cuda_gate, error));
    clr_status status = find_owner(loan->start + loan->bytes - 1, &owner, error);
    if (status == CLR_OK) status = find_owner(loan->start, &owner, error);
    if (loan->is_managed) *gpu = owner;
    return dev_leave(&cuda_gate, status);
}

clr_status cuda_borrow(const cuda_loan *loan, dev_buffer **buffer, int64_t *offset_bytes,
                       clr_error *error) {
    if (!cuda.started) return clr_fail(error, CLR_DRIVER, "CUDA has not been started");
    int gpu = 0;
    CLR_TRY(locate(loan, &gpu, error));
    cuda_context *context = NULL;
    CLR_TRY(cuda_context_at(gpu, &context, error));
    if (loan->is_followed) {
        CLR_TRY(dev_enter_context(&context->base, error));
        CLR_TRY(dev_leave_context(&context->base, cuda_note_lender(context, loan->stream, error),
                                  error));
    }
    const uintptr_t lead_bytes = loan->start % ALIGNMENT_BYTES;
    void *start = (void *)(loan->start - lead_bytes); /* NOLINT(performance-no-int-to-ptr) */
    *offset_bytes = (int64_t)lead_bytes;
    CLR_TRY(dev_new_buffer(&context->base, start, *offset_bytes + loan->bytes, buffer, error));
    (*buffer)->is_borrowed = true;
    return CLR_OK;
}

int cuda_gpu_of(const dev_buffer *buffer) {
    dev_context *context = buffer->context;
    return context->device->backend == &cuda_backend ? cuda_context_of(context)->gpu : -1;
}

/* NVIDIA's GPUs through CUDA, for memory that another library has put there. Every function here is
 * thread-safe, and leaves the thread's current context as it was. */
#ifndef CLR_DEVICE_CUDA_CUDA_H
#define CLR_DEVICE_CUDA_CUDA_H

#include "device/device.h"

/* Opens the driver, and the compiler in the file `nvrtc`. Compiled kernels are kept in the folder
 * `cache`, unless that is "". Once it has succeeded, it does nothing. */
clr_status cuda_start(const char *nvrtc, const char *cache, clr_error *error);

/* Memory of another library, which keeps it alive for as long as the buffer is used. */
typedef struct {
    int gpu;         /* CUDA's ordinal */
    bool is_managed; /* DLPack then names no GPU, and the driver is asked */
    uintptr_t start;
    int64_t bytes;
    void *stream;     /* that has whatever work is pending on the memory */
    bool is_followed; /* by our next command; else the caller is about to borrow more on that stream
                       */
} cuda_loan;

/* The loan starts `*offset_bytes` into `*buffer`, since planners take
 * a buffer's start to be aligned. */
clr_status cuda_borrow(const cuda_loan *loan, dev_buffer **buffer, int64_t *offset_bytes,
                       clr_error *error);

/* The ordinal of the GPU that has the buffer, or -1 for another backend's. The dev_memory of a CUDA
 * buffer is its address. */
int cuda_gpu_of(const dev_buffer *buffer);

/* Call before the process exits: waits for the threads that are in the driver, and refuses more. */
void cuda_shut_down(void);

#endif

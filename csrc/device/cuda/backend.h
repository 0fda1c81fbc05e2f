/* The objects of this backend, and what its files provide of the table in device/backend.h. */
#ifndef CLR_DEVICE_CUDA_BACKEND_H
#define CLR_DEVICE_CUDA_BACKEND_H

#include "device/backend.h"
#include "device/cuda/libraries.h"

/* What NVRTC makes for a GPU: its machine code, or PTX for an older one, which the driver compiles.
 */
typedef struct {
    int architecture; /* 90 for sm_90 */
    bool is_ptx;
} cuda_target;

/* A GPU's primary context, which every library in the process shares. Kept for good. */
typedef struct cuda_context {
    dev_context base;
    dev_device device;
    int gpu;
    cuda_target target;
    void *handle;
    struct cuda_context *next;
} cuda_context;

typedef struct {
    dev_stream base;
    void *handle;
    void *events[2]; /* before and after a timed launch */
    dev_area staging, staged;
} cuda_stream;

extern const dev_backend cuda_backend; /* stream.c */

static inline cuda_context *cuda_context_of(dev_context *base) { return (cuda_context *)base; }

/* ---- context.c ---- */

clr_status cuda_context_at(int gpu, cuda_context **context, clr_error *error);

/* While any thread captures a graph, allocating, freeing or waiting would spoil that capture, so
 * between these two the thread is in the relaxed mode, which allows them. A wait for the whole
 * context spoils a capture in every mode, and must not be used. */
clr_status cuda_push(dev_context *context, clr_error *error);
clr_status cuda_pop(clr_status so_far, clr_error *error);

/* ---- order.c ---- */

/* Notes the work that another library's stream has pending. Fails if it is capturing a graph. */
clr_status cuda_note_lender(const cuda_context *context, void *stream, clr_error *error);

/* Before a command in a stream of ours: it will then run after what this thread has noted. */
clr_status cuda_follow_lender(void *stream, clr_error *error);

/* ---- program.c ---- */

/* Fails, naming the package to install, if NVRTC suits neither the GPU nor its driver. The driver's
 * version is 12080 for 12.8. */
clr_status cuda_choose_target(int gpu_architecture, int driver_version, cuda_target *target,
                              clr_error *error);

/* The handle is a module. */
clr_status cuda_compile(dev_context *context, const dev_program *program, void **handle,
                        clr_error *error);
clr_status cuda_begin_kernel(dev_context *context, dev_kernel *kernel, clr_error *error);

#endif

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

/* Memory that grows on demand. The host and the GPU know pinned memory by one address. */
typedef struct {
    void *start;
    int64_t bytes;
} cuda_area;

typedef struct {
    dev_stream base;
    void *handle;
    bool busy;       /* it may have work pending */
    bool failed;     /* so it is not lent again */
    void *events[2]; /* before and after a timed launch */
    cuda_area scratch[DEV_SCRATCH_SLOTS], staged;
    cuda_area readback, staging; /* pinned */
} cuda_stream;

extern const dev_backend cuda_backend;

static inline cuda_context *cuda_context_of(dev_context *base) { return (cuda_context *)base; }
static inline cuda_stream *cuda_stream_of(dev_stream *base) { return (cuda_stream *)base; }

/* ---- context.c ---- */

clr_status cuda_context_at(int gpu, cuda_context **context, clr_error *error);

/* Passes the gate, and makes the context current until cuda_leave(), which returns `status` unless
 * it fails itself. These do not nest.
 *
 * While any thread captures a graph, allocating, freeing or waiting would spoil that capture, so in
 * between the thread is in the relaxed mode, which allows them. A wait for the whole context spoils
 * a capture in every mode, and must not be used. */
clr_status cuda_enter(dev_context *context, clr_error *error);
clr_status cuda_leave(clr_status status, clr_error *error);

/* ---- buffer.c ---- */

typeof(dev_buffer_create) cuda_buffer_create;
typeof(dev_buffer_release) cuda_buffer_destroy;

/* ---- stream.c ---- */

typeof(dev_stream_open) cuda_stream_open;
typeof(dev_stream_close) cuda_stream_close;
typeof(dev_finish) cuda_finish;

/* Inside the context: waits for what the stream has pending. */
clr_status cuda_wait(cuda_stream *stream, clr_error *error);

/* As cuda_leave(), and remembers a failure. */
clr_status cuda_stream_leave(cuda_stream *stream, clr_status status, clr_error *error);

/* ---- memory.c ---- */

typeof(dev_scratch) cuda_scratch;
typeof(dev_read) cuda_read;
typeof(dev_write) cuda_write;
typeof(dev_readback) cuda_readback;
typeof(dev_readback_read) cuda_readback_read;
typeof(dev_stage_begin) cuda_stage_begin;
typeof(dev_stage_send) cuda_stage_send;
typeof(dev_stage_send_to) cuda_stage_send_to;

/* Inside the context, with nothing pending. */
void cuda_drop_areas(cuda_stream *stream);

/* ---- target.c ---- */

/* Fails, naming the package to install, if NVRTC suits neither the GPU nor its driver. The driver's
 * version is 12080 for 12.8. */
clr_status cuda_choose_target(int gpu_architecture, int driver_version, cuda_target *target,
                              clr_error *error);

/* ---- kernel.c, program.c ---- */

typeof(dev_kernel_for) cuda_kernel_create;
typeof(dev_launch) cuda_launch;

/* Inside the context. The handle is a module. */
dev_compiler cuda_compile;

#endif

/* How a backend provides device.h: a table of functions, and objects that each start with one of
 * the structs here. Only csrc/device and its folders include this. */
#ifndef CLR_DEVICE_BACKEND_H
#define CLR_DEVICE_BACKEND_H

#include <pthread.h>
#include <stdatomic.h>

#include "device/device.h"

/* A program that a context has built. */
typedef struct dev_built {
    dev_program program;
    void *handle; /* the backend's */
    atomic_bool passed;
    _Atomic(char *) fault; /* what its trial found, if it failed */
    struct dev_built *next;
} dev_built;

struct dev_context {
    const dev_device *device;
    pthread_mutex_t build_lock, pool_lock;
    dev_stream *idle_streams;
    _Atomic(dev_built *) programs; /* only grows, so it is read without the lock */
    _Atomic(dev_buffer *) spare;   /* the last temporary buffer to be released, or null */
    bool may_end;                  /* and so keeps no spare, which would hold it for ever */
};

struct dev_buffer {
    atomic_int references;
    dev_context *context;
    dev_memory memory;
    int64_t bytes;
    unsigned forbidden; /* dev_use bits */
    bool becomes_spare;
};

struct dev_stream {
    const dev_backend *backend;
    dev_context *context;
    dev_kernel *kernels; /* latest use first */
    bool timed;
    double kernel_seconds;
    dev_stream *next_idle;
};

struct dev_kernel {
    dev_built *built;
    int group_limit;
    dev_kernel *next;
};

/* Each function does what its namesake in device.h promises. */
struct dev_backend {
    typeof(dev_context_of) *context_of; /* null if no device of the backend is listed */
    typeof(dev_buffer_create) *buffer_create;
    typeof(dev_buffer_release) *buffer_destroy; /* once its last reference has gone */
    typeof(dev_stream_open) *stream_open;
    typeof(dev_stream_close) *stream_close;
    typeof(dev_finish) *finish;
    typeof(dev_kernel_for) *kernel_create; /* for a stream that has none for the program */
    typeof(dev_launch) *launch;
    typeof(dev_scratch) *scratch;
    typeof(dev_wrap) *wrap; /* null if none shares memory */
    typeof(dev_read) *read;
    typeof(dev_write) *write;
    typeof(dev_readback) *readback;
    typeof(dev_readback_read) *readback_read;
    typeof(dev_stage_begin) *stage_begin;
    typeof(dev_stage_send) *stage_send;
    typeof(dev_stage_send_to) *stage_send_to;
};

/* ---- What backends share. These take locks, so they are for use inside the backend's gate. ----
 */

/* A stream from the context's pool, or null. */
dev_stream *dev_take_idle(dev_context *context, bool timed);

/* Returns the stream that has to be destroyed to make room for this one, or null. */
dev_stream *dev_make_idle(dev_stream *stream);

typedef clr_status dev_compiler(dev_context *context, const dev_program *program, void **handle,
                                clr_error *error);

/* The context's build of `program`, made by `compile` unless it has one. */
clr_status dev_build_once(dev_context *context, const dev_program *program, dev_compiler *compile,
                          dev_built **built, clr_error *error);

/* For a context that nobody uses any more. */
void dev_drop_programs(dev_context *context, void (*release)(void *handle));

#endif

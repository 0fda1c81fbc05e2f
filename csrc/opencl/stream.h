/* A stream is what one call needs on a device: an in-order queue, kernel objects and scratch
 * memory. A context pools its streams and lends each to one call at a time, so calls never wait for
 * each other, and a warm call creates nothing. */
#ifndef CLR_OPENCL_STREAM_H
#define CLR_OPENCL_STREAM_H

#include <stddef.h>

#include "opencl/buffer.h"

typedef struct ocl_stream ocl_stream;

/* With `timed`, the stream adds up the run time of its kernels. */
clr_status ocl_stream_open(ocl_context *context, bool timed, ocl_stream **stream, clr_error *error);

/* Waits for all that was enqueued, after a failure too, and returns the stream to its pool. The
 * device then touches no memory of the caller's. */
void ocl_stream_close(ocl_stream *stream);

/* Waits for all that was enqueued, and ends every ocl_wrap(). */
clr_status ocl_finish(ocl_stream *stream, clr_error *error);

/* The run time of the kernels that a timed stream has finished since it was opened. */
double ocl_kernel_seconds(const ocl_stream *stream);

/* ---- Kernels ---- */

/* A program with one entry point, built at first use and then kept by the context. */
typedef struct {
    const char *source; /* static text, identified by its address */
    char options[256];
    char entry[48];
} ocl_program;

typedef struct ocl_kernel ocl_kernel;

/* The stream's kernel for `program`, valid until the stream is closed. */
clr_status ocl_kernel_for(ocl_stream *stream, const ocl_program *program, ocl_kernel **kernel,
                          clr_error *error);

/* The largest work-group that the built kernel can run with. */
int ocl_kernel_group_limit(const ocl_kernel *kernel);

/* Whether our own context on `device` has built `program`. Builds and creates nothing. */
bool ocl_is_built(const ocl_device *device, const ocl_program *program);

/* Enqueues `groups` work-groups. The kernel's arguments are the `memory_count` memory objects,
 * which may be NULL, and then one struct by value. */
clr_status ocl_launch(ocl_stream *stream, ocl_kernel *kernel, int64_t groups, int group_items,
                      const ocl_memory *memories, int memory_count, const void *parameters,
                      size_t parameter_bytes, clr_error *error);

/* ---- Memory ---- */

enum { OCL_SCRATCH_SLOTS = 6 };

/* Device memory of at least `bytes`, kept with the stream. Growing a slot loses its contents;
 * commands already enqueued on the old memory are unharmed. */
clr_status ocl_scratch(ocl_stream *stream, int slot, int64_t bytes, ocl_memory *memory,
                       clr_error *error);

/* Lets a device that shares memory use `bytes` at `address` in place until the next ocl_finish(),
 * which also makes what kernels wrote there visible. The data starts `*offset_bytes` into
 * `*memory`, since drivers want an aligned start. Two wraps are never given overlapping bytes. */
clr_status ocl_wrap(ocl_stream *stream, const void *address, int64_t bytes, bool writable,
                    ocl_memory *memory, int64_t *offset_bytes, clr_error *error);

/* Blocking copies. */
clr_status ocl_read(ocl_stream *stream, ocl_memory from, int64_t offset_bytes, int64_t bytes,
                    void *to, clr_error *error);
clr_status ocl_write(ocl_stream *stream, const void *from, int64_t bytes, ocl_memory to,
                     int64_t offset_bytes, clr_error *error);

/* The mailbox is the quickest way for a kernel to hand a few results to the host. It starts as
 * zeros and keeps its contents while the stream lives. */
enum { OCL_MAILBOX_BYTES = 1 << 20 };
clr_status ocl_mailbox(ocl_stream *stream, ocl_memory *memory, clr_error *error);

/* Does what ocl_finish() does, and shows the mailbox's first `bytes` until the next launch. */
clr_status ocl_mailbox_read(ocl_stream *stream, int64_t bytes, const void **contents,
                            clr_error *error);

/* Staging takes host data to the device through a ring of pinned buffers, so that the host fills
 * one while a second is copied and kernels read a third. ocl_stage_begin() waits for a free buffer
 * of at least `bytes` and gives its address to be filled. */
clr_status ocl_stage_begin(ocl_stream *stream, int64_t bytes, void **address, clr_error *error);

/* Sends its first `bytes`. Kernels launched before the next ocl_stage_begin() find them at the
 * start of `*memory`. */
clr_status ocl_stage_send(ocl_stream *stream, int64_t bytes, ocl_memory *memory, clr_error *error);

/* Instead of that, sends them into `to`, without waiting. */
clr_status ocl_stage_send_to(ocl_stream *stream, int64_t bytes, ocl_memory to, int64_t offset_bytes,
                             clr_error *error);

#endif

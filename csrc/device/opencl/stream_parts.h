/* The inside of a stream, and what its parts ask of each other inside the fork guard. */
#ifndef CLR_DEVICE_OPENCL_STREAM_PARTS_H
#define CLR_DEVICE_OPENCL_STREAM_PARTS_H

#include "device/opencl/context.h"
#include "device/opencl/fork_guard.h"

/* Memory that is replaced when more is needed. With an address it is pinned, and mapped there. */
typedef struct {
    cl_mem memory;
    int64_t bytes;
    void *address;
} ocl_area;

typedef struct {
    ocl_area pinned;
    ocl_area device;
    cl_event copied;   /* the copy queue has filled `device` */
    cl_event consumed; /* the main queue is done with both areas */
} ocl_stage;

enum { OCL_STAGES = 3, OCL_MAX_UNREVIEWED = 64 };

struct ocl_stream {
    dev_stream base;
    ocl_context *context;
    cl_command_queue queue;
    bool busy;   /* a command may not have finished */
    bool failed; /* its state is unknown, so it will not be lent again */
    ocl_stream *next_alive;

    bool takes_turns; /* its kernels never run beside those of another such stream */
    bool reviewed;    /* each launch has an event, for its time or to learn of its failure */
    cl_event launches[OCL_MAX_UNREVIEWED]; /* not yet reviewed */
    int launch_count;

    ocl_area scratch[DEV_SCRATCH_SLOTS];
    cl_mem wraps[DEV_MOST_WRAPS];
    int wrap_count;

    ocl_area readback;      /* pinned if kernels write straight to the host */
    ocl_area readback_copy; /* otherwise it is read into this */

    cl_command_queue copy_queue; /* `queue` waits for each of its commands */
    ocl_stage stages[OCL_STAGES];
    int stage; /* the latest to be begun */
};

static inline ocl_stream *ocl_stream_of(dev_stream *base) { return (ocl_stream *)base; }

/* Ends a function of the table that began with ocl_enter(). */
static inline clr_status ocl_stream_leave(ocl_stream *stream, clr_status status) {
    if (status != CLR_OK) stream->failed = true;
    return ocl_leave_with(status);
}

/* The queue, for a command that is about to be enqueued. */
static inline cl_command_queue ocl_busy_queue(ocl_stream *stream) {
    stream->busy = true;
    return stream->queue;
}

/* Fails if the event's command has. */
static inline clr_status ocl_await(cl_event event, clr_error *error) {
    return ocl_check(OCL_ENTRY(clWaitForEvents, event)(1, &event), "clWaitForEvents", error);
}

static inline void ocl_release_event(cl_event *event) {
    if (*event) OCL_CALL(clReleaseEvent, *event);
    *event = NULL;
}

/* stream.c */
clr_status ocl_create_queue(const ocl_context *context, bool timed, cl_command_queue *queue,
                            clr_error *error);
clr_status ocl_wait(ocl_stream *stream, clr_error *error);   /* only waits */
clr_status ocl_settle(ocl_stream *stream, clr_error *error); /* the inside of dev_finish() */
void ocl_drain(ocl_stream *stream);                          /* waits, whatever has failed */

/* kernel.c */
clr_status ocl_review_launches(ocl_stream *stream, clr_error *error);
void ocl_drop_kernels(ocl_stream *stream);

/* memory.c */
clr_status ocl_grow_on_device(ocl_stream *stream, ocl_area *area, int64_t bytes, clr_error *error);
clr_status ocl_grow_pinned(ocl_stream *stream, ocl_area *area, int64_t bytes, clr_error *error);
clr_status ocl_map_area(ocl_stream *stream, ocl_area *area, clr_error *error);
void ocl_drop_area(ocl_stream *stream, ocl_area *area);
void ocl_end_wraps(ocl_stream *stream);

/* staging.c */
void ocl_forget_stage_events(ocl_stream *stream);

#endif

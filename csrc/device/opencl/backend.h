/* The objects of this backend, and what its files ask of each other. All of it is for use inside
 * the gate. */
#ifndef CLR_DEVICE_OPENCL_BACKEND_H
#define CLR_DEVICE_OPENCL_BACKEND_H

#include "device/backend.h"
#include "device/opencl/cl.h"
#include "device/opencl/device.h"

typedef struct ocl_context ocl_context;

typedef struct ocl_device {
    dev_device about;
    cl_platform_id platform;
    char platform_version[160];
    cl_device_id id;
    size_t alignment_bytes;         /* of host memory that it uses in place */
    _Atomic(ocl_context *) context; /* our own, once it is made */
    struct ocl_device *next;        /* among the devices that are not listed */
} ocl_device;

struct ocl_context {
    dev_context base;
    cl_context handle;
    ocl_device *device;
    int users;         /* of an adopted one, which alone may_end: its buffers and open streams */
    ocl_context *next; /* among the adopted, latest use first */
};

typedef struct {
    dev_area pinned;
    dev_area device;
    cl_event copied;   /* the copy queue has filled `device` */
    cl_event consumed; /* the main queue is done with both areas */
} ocl_stage;

enum { OCL_STAGES = 3, OCL_MAX_UNREVIEWED = 64 };

typedef struct ocl_stream {
    dev_stream base;
    ocl_context *context;
    cl_command_queue queue;
    struct ocl_stream *next_alive;

    bool takes_turns; /* its kernels never run beside those of another such stream */
    bool reviewed;    /* each launch has an event, for its time or to learn of its failure */
    cl_event launches[OCL_MAX_UNREVIEWED]; /* not yet reviewed */
    int launch_count;

    cl_mem wraps[DEV_MOST_WRAPS];
    int wrap_count;

    cl_command_queue copy_queue; /* `queue` waits for each of its commands */
    ocl_stage stages[OCL_STAGES];
    int stage; /* the latest to be begun */
} ocl_stream;

extern const dev_backend ocl_backend; /* stream.c */
extern dev_gate ocl_gate;             /* fork_guard.c */

static inline ocl_context *ocl_context_of(dev_context *base) { return (ocl_context *)base; }
static inline ocl_stream *ocl_stream_of(dev_stream *base) { return (ocl_stream *)base; }

/* The queue, for a command that is about to be enqueued. */
static inline cl_command_queue ocl_busy_queue(dev_stream *base) {
    base->busy = true;
    return ocl_stream_of(base)->queue;
}

/* Fails if the event's command has. */
static inline clr_status ocl_await(cl_event event, clr_error *error) {
    return ocl_check(OCL_ENTRY(clWaitForEvents, event)(1, &event), "clWaitForEvents", error);
}

static inline void ocl_release_event(cl_event *event) {
    if (*event) OCL_CALL(clReleaseEvent, *event);
    *event = NULL;
}

/* ---- properties.c, device.c ---- */

/* Fills `device`, which has been zeroed. Fails for one that cannot run our kernels. */
clr_status ocl_describe(cl_device_id id, ocl_device *device, clr_error *error);
clr_status ocl_platform_name(cl_platform_id id, char *name, size_t bytes, clr_error *error);

/* What we know of a device that another library uses. It lasts as long as the process. */
clr_status ocl_device_for(cl_device_id id, ocl_device **device, clr_error *error);

/* ---- context.c, program.c ---- */

typeof(dev_context_of) ocl_own_context;
void ocl_count_users(dev_context *base, int change);
clr_status ocl_compile(dev_context *base, const dev_program *program, void **handle,
                       clr_error *error);

/* ---- stream.c ---- */

clr_status ocl_create_queue(const ocl_context *context, bool timed, cl_command_queue *queue,
                            clr_error *error);

/* ---- kernel.c ---- */

clr_status ocl_begin_kernel(dev_context *base, dev_kernel *kernel, clr_error *error);
typeof(dev_launch) ocl_launch;
clr_status ocl_review_launches(ocl_stream *stream, clr_error *error);
void ocl_drop_kernels(ocl_stream *stream);

/* ---- memory.c ---- */

clr_status ocl_allocate(dev_context *base, int64_t bytes, dev_memory *memory, clr_error *error);
void ocl_release(dev_memory memory);
clr_status ocl_replace_area(dev_stream *base, dev_area *area, dev_area_kind kind, int64_t bytes,
                            clr_error *error);
void ocl_drop_area(dev_stream *base, dev_area *area);
clr_status ocl_pin_readback(dev_stream *base, clr_error *error);
typeof(dev_wrap) ocl_wrap;
typeof(dev_read) ocl_read;
typeof(dev_write) ocl_write;

/* ---- staging.c ---- */

typeof(dev_stage_begin) ocl_stage_begin;
typeof(dev_stage_send) ocl_stage_send;
void ocl_forget_stage_events(ocl_stream *stream);

#endif

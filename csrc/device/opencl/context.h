/* The inside of a context. All of this is for use inside the fork guard. */
#ifndef CLR_DEVICE_OPENCL_CONTEXT_H
#define CLR_DEVICE_OPENCL_CONTEXT_H

#include "device/opencl/properties.h"

typedef struct ocl_stream ocl_stream;

struct ocl_context {
    dev_context base;
    cl_context handle;
    ocl_device *device;
    int users;         /* of an adopted one, which alone may_end: its buffers and open streams */
    ocl_context *next; /* among the adopted, latest use first */
};

static inline ocl_context *ocl_context_of(dev_context *base) { return (ocl_context *)base; }

/* The context for another library's `handle`, with a reference for the caller. */
clr_status ocl_context_adopt(cl_context handle, ocl_device *device, ocl_context **context,
                             clr_error *error);

void ocl_context_retain(ocl_context *context);
void ocl_context_release(ocl_context *context);

dev_compiler ocl_compile;

/* For a context that nobody uses any more. */
void ocl_drop_streams(ocl_context *context);

clr_status ocl_create_memory(const ocl_context *context, cl_ulong flags, int64_t bytes, void *host,
                             cl_mem *memory, clr_error *error);

/* Releases `*memory`, unless it is NULL, and makes it NULL. */
void ocl_release_memory(cl_mem *memory);

/* Changes before any memory object is released. While it stays the same, so does the meaning of a
 * handle; afterwards a driver may have given that handle to a new object. */
uint64_t ocl_memory_epoch(void);

#endif

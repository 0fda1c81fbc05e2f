/* Contexts, and the device memory that outlives a call. Thread-safe. */
#ifndef CLR_OPENCL_BUFFER_H
#define CLR_OPENCL_BUFFER_H

#include "opencl/device.h"

/* One device in one OpenCL context, with the programs and streams made for it. */
typedef struct ocl_context ocl_context;

/* A memory object as kernels take it. */
typedef struct cl_mem_object *ocl_memory;

/* Our own context on `device`: made at first use, and kept as long as the process. */
clr_status ocl_context_of(const ocl_device *device, ocl_context **context, clr_error *error);

const ocl_device *ocl_context_device(const ocl_context *context);

/* Counted references to a memory object. A buffer keeps its context alive. */
typedef struct ocl_buffer ocl_buffer;

/* `bytes` may be 0. CLR_NO_MEMORY, with the limit, beyond the device's largest allocation. */
clr_status ocl_buffer_create(ocl_context *context, int64_t bytes, ocl_buffer **buffer,
                             clr_error *error);

/* Shares another library's cl_mem, for use on its cl_device_id. Buffers adopted from one cl_context
 * and device get one ocl_context, whose programs survive from call to call. */
clr_status ocl_buffer_adopt(void *memory, void *device, ocl_buffer **buffer, clr_error *error);

void ocl_buffer_retain(ocl_buffer *buffer);
void ocl_buffer_release(ocl_buffer *buffer);

ocl_context *ocl_buffer_context(const ocl_buffer *buffer);
ocl_memory ocl_buffer_memory(const ocl_buffer *buffer);
int64_t ocl_buffer_bytes(const ocl_buffer *buffer);

#endif

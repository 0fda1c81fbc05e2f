/* Memory objects, and the buffers that hold them beyond a call. */
#include <inttypes.h>
#include <stdlib.h>

#include "device/opencl/context.h"
#include "device/opencl/fork_guard.h"
#include "device/opencl/quirks.h"

static _Atomic uint64_t epoch;

uint64_t ocl_memory_epoch(void) { return epoch; }

void ocl_release_memory(cl_mem *memory) {
    if (!*memory) return;
    epoch++;
    OCL_CALL(clReleaseMemObject, *memory);
    *memory = NULL;
}

clr_status ocl_create_memory(const ocl_context *context, cl_ulong flags, int64_t bytes, void *host,
                             cl_mem *memory, clr_error *error) {
    const dev_device *device = &context->device->about;
    if (bytes < 0 || bytes > device->limits.max_allocation_bytes) {
        return clr_fail(error, CLR_NO_MEMORY,
                        "cannot allocate %" PRId64 " bytes on %s, whose largest allocation is "
                        "%" PRId64 " bytes",
                        bytes, device->name, device->limits.max_allocation_bytes);
    }
    cl_int code = CL_SUCCESS;
    const size_t never_zero = bytes ? (size_t)bytes : 1;
    cl_mem created = OCL_CALL(clCreateBuffer, context->handle, flags, never_zero, host, &code);
    CLR_TRY(ocl_check(code, "clCreateBuffer", error));
    *memory = created;
    return CLR_OK;
}

/* Takes over a reference to `memory`, on failure too. */
static clr_status surround(ocl_context *context, cl_mem memory, int64_t bytes, dev_buffer **buffer,
                           clr_error *error) {
    *buffer = malloc(sizeof **buffer);
    if (!*buffer) {
        ocl_release_memory(&memory);
        return clr_no_memory(error);
    }
    **buffer =
        (dev_buffer){.references = 1, .context = &context->base, .memory = memory, .bytes = bytes};
    ocl_context_retain(context);
    return CLR_OK;
}

clr_status ocl_buffer_create(dev_context *base, int64_t bytes, dev_buffer **buffer,
                             clr_error *error) {
    ocl_context *context = ocl_context_of(base);
    CLR_TRY(ocl_enter(error));
    cl_mem memory = NULL;
    const cl_ulong flags = ocl_device_memory_flags(context->device);
    clr_status status = ocl_create_memory(context, flags, bytes, NULL, &memory, error);
    if (status == CLR_OK) status = surround(context, memory, bytes, buffer, error);
    return ocl_leave_with(status);
}

static clr_status adopt(cl_mem memory, cl_device_id id, dev_buffer **buffer, clr_error *error) {
    ocl_device *device = NULL;
    CLR_TRY(ocl_device_for(id, &device, error)); /* first: it vouches for the handles */
    size_t bytes = 0;
    cl_ulong flags = 0;
    cl_context handle = NULL;
    ocl_context *context = NULL;
    CLR_TRY(
        OCL_CHECKED(error, clGetMemObjectInfo, memory, CL_MEM_SIZE, sizeof bytes, &bytes, NULL));
    CLR_TRY(
        OCL_CHECKED(error, clGetMemObjectInfo, memory, CL_MEM_FLAGS, sizeof flags, &flags, NULL));
    CLR_TRY(OCL_CHECKED(error, clGetMemObjectInfo, memory, CL_MEM_CONTEXT, sizeof(cl_context),
                        (void *)&handle, NULL));
    CLR_TRY(ocl_context_adopt(handle, device, &context, error));
    clr_status status = OCL_CHECKED(error, clRetainMemObject, memory);
    if (status == CLR_OK) status = surround(context, memory, (int64_t)bytes, buffer, error);
    if (status == CLR_OK)
        (*buffer)->forbidden = (flags & CL_MEM_WRITE_ONLY ? DEV_READS : 0) |
                               (flags & CL_MEM_READ_ONLY ? DEV_WRITES : 0);
    ocl_context_release(context);
    return status;
}

clr_status ocl_buffer_adopt(void *memory, void *device, dev_buffer **buffer, clr_error *error) {
    if (!memory || !device) return clr_fail(error, CLR_BAD_VALUE, "an OpenCL handle is null");
    CLR_TRY(ocl_enter(error));
    return ocl_leave_with(adopt(memory, device, buffer, error));
}

void ocl_buffer_destroy(dev_buffer *buffer) {
    if (ocl_enter_to_release()) {
        ocl_release_memory(&buffer->memory);
        ocl_context_release(ocl_context_of(buffer->context));
        ocl_leave();
    }
    free(buffer);
}

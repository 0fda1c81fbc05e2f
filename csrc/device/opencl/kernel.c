/* A stream's kernel objects, their launches and their times. */
#include <limits.h>

#include "device/opencl/workers.h"

static pthread_mutex_t turn_lock = PTHREAD_MUTEX_INITIALIZER;
static const ocl_stream *turn; /* the latest to launch, of those that take turns */

clr_status ocl_begin_kernel(dev_context *base, dev_kernel *kernel, clr_error *error) {
    const dev_built *built = kernel->built;
    cl_int code = CL_SUCCESS;
    cl_kernel handle =
        OCL_CALL(clCreateKernel, (cl_program)built->handle, built->program.entry, &code);
    CLR_TRY(ocl_check(code, "clCreateKernel", error));
    size_t limit = 0;
    const clr_status status =
        OCL_CHECKED(error, clGetKernelWorkGroupInfo, handle, ocl_context_of(base)->device->id,
                    CL_KERNEL_WORK_GROUP_SIZE, sizeof limit, &limit, NULL);
    if (status != CLR_OK) OCL_CALL(clReleaseKernel, handle);
    kernel->handle = handle;
    kernel->group_limit = limit < INT_MAX ? (int)limit : INT_MAX;
    return status;
}

static clr_status enqueue(ocl_stream *stream, const dev_kernel *kernel, int64_t groups,
                          clr_error *error) {
    if (stream->launch_count == OCL_MAX_UNREVIEWED) CLR_TRY(ocl_review_launches(stream, error));
    const size_t group_items = (size_t)kernel->built->program.group_items,
                 items = (size_t)groups * group_items;
    cl_command_queue queue = ocl_busy_queue(&stream->base);
    cl_event *event = stream->reviewed ? &stream->launches[stream->launch_count] : NULL;
    CLR_TRY(OCL_CHECKED(error, clEnqueueNDRangeKernel, queue, kernel->handle, 1, NULL, &items,
                        &group_items, 0, NULL, event));
    if (event) stream->launch_count++;
    return CLR_OK;
}

clr_status ocl_launch(dev_stream *base, dev_kernel *kernel, int64_t groups,
                      const dev_memory *memories, int memory_count, const void *parameters,
                      size_t parameter_bytes, clr_error *error) {
    ocl_stream *stream = ocl_stream_of(base);
    cl_kernel handle = kernel->handle;
    /* A worker finishes compiling a kernel at its first launch. dev_finish() separates them again.
     */
    if (!kernel->has_run) ocl_unbind_workers(stream->context->device);
    kernel->has_run = true;
    for (int i = 0; i < memory_count; i++)
        CLR_TRY(OCL_CHECKED(error, clSetKernelArg, handle, (cl_uint)i, sizeof(cl_mem),
                            (const void *)&memories[i]));
    CLR_TRY(OCL_CHECKED(error, clSetKernelArg, handle, (cl_uint)memory_count, parameter_bytes,
                        parameters));
    if (!stream->takes_turns) return enqueue(stream, kernel, groups, error);

    clr_status status = CLR_OK;
    pthread_mutex_lock(&turn_lock);
    if (turn && turn != stream) status = OCL_CHECKED(error, clFinish, turn->queue);
    if (status == CLR_OK) {
        turn = stream;
        status = enqueue(stream, kernel, groups, error);
    }
    pthread_mutex_unlock(&turn_lock);
    return status;
}

static clr_status count_time(ocl_stream *stream, cl_event launch, clr_error *error) {
    cl_ulong start_ns = 0;
    cl_ulong end_ns = 0;
    CLR_TRY(OCL_CHECKED(error, clGetEventProfilingInfo, launch, CL_PROFILING_COMMAND_START,
                        sizeof start_ns, &start_ns, NULL));
    CLR_TRY(OCL_CHECKED(error, clGetEventProfilingInfo, launch, CL_PROFILING_COMMAND_END,
                        sizeof end_ns, &end_ns, NULL));
    if (end_ns > start_ns) stream->base.kernel_seconds += 1e-9 * (double)(end_ns - start_ns);
    return CLR_OK;
}

clr_status ocl_review_launches(ocl_stream *stream, clr_error *error) {
    for (; stream->launch_count > 0; stream->launch_count--) {
        cl_event *launch = &stream->launches[stream->launch_count - 1];
        CLR_TRY(ocl_await(*launch, error));
        if (stream->base.timed) CLR_TRY(count_time(stream, *launch, error));
        ocl_release_event(launch);
    }
    return CLR_OK;
}

void ocl_drop_kernels(ocl_stream *stream) {
    pthread_mutex_lock(&turn_lock);
    if (turn == stream) turn = NULL;
    pthread_mutex_unlock(&turn_lock);
    while (stream->launch_count > 0) ocl_release_event(&stream->launches[--stream->launch_count]);
    for (const dev_kernel *kernel = stream->base.kernels; kernel; kernel = kernel->next)
        OCL_CALL(clReleaseKernel, (cl_kernel)kernel->handle);
}

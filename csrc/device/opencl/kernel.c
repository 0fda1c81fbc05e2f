/* A stream's kernel objects, their launches and their times. */
#include <limits.h>
#include <stdlib.h>

#include "device/opencl/stream_parts.h"
#include "device/opencl/workers.h"

enum { REMEMBERED_MEMORIES = 16 };

typedef struct {
    dev_kernel base;
    cl_kernel handle;
    bool has_run;

    /* The first `known` arguments are these, as long as the epoch lasts. */
    int known;
    uint64_t epoch;
    cl_mem memories[REMEMBERED_MEMORIES];
} ocl_kernel;

static pthread_mutex_t turn_lock = PTHREAD_MUTEX_INITIALIZER;
static const ocl_stream *turn; /* the latest to launch, of those that take turns */

static clr_status create(ocl_context *context, const dev_program *program, dev_kernel **created,
                         clr_error *error) {
    dev_built *built = NULL;
    CLR_TRY(dev_build_once(&context->base, program, ocl_compile, &built, error));
    cl_int code = CL_SUCCESS;
    cl_kernel handle = OCL_CALL(clCreateKernel, (cl_program)built->handle, program->entry, &code);
    CLR_TRY(ocl_check(code, "clCreateKernel", error));
    size_t limit = 0;
    clr_status status = OCL_CHECKED(error, clGetKernelWorkGroupInfo, handle, context->device->id,
                                    CL_KERNEL_WORK_GROUP_SIZE, sizeof limit, &limit, NULL);
    ocl_kernel *kernel = status == CLR_OK ? malloc(sizeof *kernel) : NULL;
    if (status == CLR_OK && !kernel) status = clr_no_memory(error);
    if (status != CLR_OK) {
        OCL_CALL(clReleaseKernel, handle);
        return status;
    }
    *kernel = (ocl_kernel){{built, .group_limit = limit < INT_MAX ? (int)limit : INT_MAX},
                           .handle = handle};
    *created = &kernel->base;
    return CLR_OK;
}

clr_status ocl_kernel_create(dev_stream *base, const dev_program *program, dev_kernel **kernel,
                             clr_error *error) {
    CLR_TRY(ocl_enter(error));
    return ocl_leave_with(create(ocl_stream_of(base)->context, program, kernel, error));
}

static clr_status set_memories(ocl_kernel *kernel, const dev_memory *memories, int count,
                               clr_error *error) {
    const uint64_t epoch = ocl_memory_epoch();
    const int known = kernel->epoch == epoch ? kernel->known : 0;
    kernel->known = 0;
    for (int i = 0; i < count; i++) {
        if (i < known && kernel->memories[i] == memories[i]) continue;
        CLR_TRY(OCL_CHECKED(error, clSetKernelArg, kernel->handle, (cl_uint)i, sizeof(cl_mem),
                            (const void *)&memories[i]));
        if (i < REMEMBERED_MEMORIES) kernel->memories[i] = memories[i];
    }
    kernel->known = count < REMEMBERED_MEMORIES ? count : REMEMBERED_MEMORIES;
    kernel->epoch = epoch;
    return CLR_OK;
}

static clr_status enqueue(ocl_stream *stream, const ocl_kernel *kernel, size_t items,
                          size_t group_items, clr_error *error) {
    if (stream->launch_count == OCL_MAX_UNREVIEWED) CLR_TRY(ocl_review_launches(stream, error));
    cl_command_queue queue = ocl_busy_queue(stream);
    cl_event *event = stream->reviewed ? &stream->launches[stream->launch_count] : NULL;
    CLR_TRY(OCL_CHECKED(error, clEnqueueNDRangeKernel, queue, kernel->handle, 1, NULL, &items,
                        &group_items, 0, NULL, event));
    if (event) stream->launch_count++;
    return CLR_OK;
}

static clr_status enqueue_in_turn(ocl_stream *stream, const ocl_kernel *kernel, size_t items,
                                  size_t group_items, clr_error *error) {
    if (!stream->takes_turns) return enqueue(stream, kernel, items, group_items, error);
    clr_status status = CLR_OK;
    pthread_mutex_lock(&turn_lock);
    if (turn && turn != stream) status = OCL_CHECKED(error, clFinish, turn->queue);
    if (status == CLR_OK) {
        turn = stream;
        status = enqueue(stream, kernel, items, group_items, error);
    }
    pthread_mutex_unlock(&turn_lock);
    return status;
}

clr_status ocl_launch(dev_stream *base, dev_kernel *launched, int64_t groups,
                      const dev_memory *memories, int memory_count, const void *parameters,
                      size_t parameter_bytes, clr_error *error) {
    ocl_stream *stream = ocl_stream_of(base);
    ocl_kernel *kernel = (ocl_kernel *)launched;
    const int group_items = launched->built->program.group_items;
    CLR_TRY(ocl_enter(error));
    /* A worker finishes compiling a kernel at its first launch. ocl_settle() separates them again.
     */
    if (!kernel->has_run) ocl_unbind_workers(stream->context->device);
    kernel->has_run = true;
    clr_status status = set_memories(kernel, memories, memory_count, error);
    if (status == CLR_OK) {
        status = OCL_CHECKED(error, clSetKernelArg, kernel->handle, (cl_uint)memory_count,
                             parameter_bytes, parameters);
    }
    if (status == CLR_OK) {
        status = enqueue_in_turn(stream, kernel, (size_t)(groups * group_items),
                                 (size_t)group_items, error);
    }
    return ocl_stream_leave(stream, status);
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
    while (stream->base.kernels) {
        ocl_kernel *kernel = (ocl_kernel *)stream->base.kernels;
        stream->base.kernels = kernel->base.next;
        OCL_CALL(clReleaseKernel, kernel->handle);
        free(kernel);
    }
}

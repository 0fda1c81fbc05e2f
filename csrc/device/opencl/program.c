/* Has the driver build a program. */
#include <stdio.h>
#include <stdlib.h>

#include "device/opencl/address_space.h"
#include "device/opencl/quirks.h"
#include "device/opencl/signal_guard.h"

/* NULL if there is none. The caller frees it. */
static char *build_log(cl_program handle, cl_device_id device) {
    size_t bytes = 0;
    OCL_CALL(clGetProgramBuildInfo, handle, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char *log = bytes ? calloc(bytes + 1, 1) : NULL;
    if (log)
        OCL_CALL(clGetProgramBuildInfo, handle, device, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    return log;
}

static clr_status build(const ocl_device *device, const dev_program *program, cl_program handle,
                        clr_error *error) {
    /* Without -w, some compilers print their count of warnings. */
    char options[2 * sizeof program->options];
    (void)snprintf(options, sizeof options, "-cl-std=CL1.2 -w%s%s -DGROUP=%d%s",
                   ocl_build_options(device),
                   program->flushes_subnormals ? " -cl-denorms-are-zero" : "", program->group_items,
                   program->options);
    clr_error cause;
    ocl_signal_guard guard;
    ocl_guard_signals(&guard);
    const clr_status status =
        OCL_CHECKED(&cause, clBuildProgram, handle, 1, &device->id, options, NULL, NULL);
    ocl_restore_signals(&guard);
    if (status == CLR_OK) return CLR_OK;
    char *log = build_log(handle, device->id);
    clr_fail(error, status, "%s for %s (%s) on %s\n%s", cause.message, program->entry, options,
             device->about.name, log ? log : "");
    free(log);
    return status;
}

clr_status ocl_compile(dev_context *base, const dev_program *program, void **handle,
                       clr_error *error) {
    const ocl_context *context = ocl_context_of(base);
    CLR_TRY(ocl_check_address_space(OCL_TO_BUILD, error));
    cl_int code = CL_SUCCESS;
    cl_uint texts = 0;
    while (program->source[texts]) texts++;
    cl_program created = OCL_CALL(clCreateProgramWithSource, context->handle, texts,
                                  (const char **)program->source, NULL, &code);
    CLR_TRY(ocl_check(code, "clCreateProgramWithSource", error));
    const clr_status status = build(context->device, program, created, error);
    if (status != CLR_OK) OCL_CALL(clReleaseProgram, created);
    *handle = created;
    return status;
}

/* Has NVRTC compile a program behind the prelude, unless the cache has it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/cuda/backend.h"
#include "device/cuda/cache.h"

/* setup.py makes this from kernels/base/cuda_prelude.cuh. */
extern const char *const clr_source_cuda_prelude[];

/* The results rest on these. NVRTC would otherwise fuse products into sums. */
#define FIXED_OPTIONS "--fmad=false --prec-div=true --prec-sqrt=true -std=c++17 -default-device -w"

enum { OPTIONS_BYTES = 2 * sizeof((dev_program *)NULL)->options };

/* Sets `*newest` to NVRTC's latest architecture that is not beyond `limit`, or to 0. */
static clr_status find_newest_within(int limit, int *newest, clr_error *error) {
    int count = 0;
    CLR_TRY(CUDA_CHECKED(error, nvrtcGetNumSupportedArchs, &count));
    int *supported = calloc((size_t)count + 1, sizeof *supported);
    if (!supported) return clr_no_memory(error);
    const clr_status status = CUDA_CHECKED(error, nvrtcGetSupportedArchs, supported);
    *newest = 0;
    for (int k = 0; k < count; k++)
        if (supported[k] <= limit && supported[k] > *newest) *newest = supported[k];
    free(supported);
    return status;
}

/* NVRTC comes with whichever library was installed, and need not suit the GPU. */
clr_status cuda_choose_target(int gpu_architecture, int driver_version, cuda_target *target,
                              clr_error *error) {
    const int driver_major = driver_version / 1000;
    if (cuda.nvrtc_major > driver_major)
        return clr_fail(error, CLR_DRIVER,
                        "NVRTC %s is too new for this driver, which runs code of CUDA %d: update "
                        "the driver, or replace that NVRTC with pip install nvidia-cuda-nvrtc-cu%d",
                        cuda.nvrtc_version, driver_major, driver_major);
    CLR_TRY(find_newest_within(gpu_architecture, &target->architecture, error));
    if (!target->architecture)
        return clr_fail(error, CLR_DRIVER,
                        "NVRTC %s no longer compiles for this GPU, which is an sm_%d: replace that "
                        "NVRTC with pip install nvidia-cuda-nvrtc-cu%d",
                        cuda.nvrtc_version, gpu_architecture, cuda.nvrtc_major - 1);
    target->is_ptx = target->architecture != gpu_architecture;
    return CLR_OK;
}

/* The caller frees it. Null without memory. */
static char *whole_source(const dev_program *program) {
    const char *const *const lists[] = {clr_source_cuda_prelude, program->source};
    size_t bytes = 1;
    for (int k = 0; k < 2; k++)
        for (const char *const *text = lists[k]; *text; text++) bytes += strlen(*text);
    char *source = calloc(bytes, 1), *end = source;
    for (int k = 0; source && k < 2; k++)
        for (const char *const *text = lists[k]; *text; text++) end = stpcpy(end, *text);
    return source;
}

static clr_status explain(void *unit, const dev_program *program, const char *options,
                          const clr_error *cause, clr_error *error) {
    size_t bytes = 0;
    char *log = cuda.nvrtcGetProgramLogSize(unit, &bytes) ? NULL : calloc(bytes + 1, 1);
    if (log) cuda.nvrtcGetProgramLog(unit, log);
    clr_fail(error, cause->status, "%s for %s (%s) with NVRTC %s\n%s", cause->message,
             program->entry, options, cuda.nvrtc_version, log ? log : "");
    free(log);
    return cause->status;
}

static clr_status take_image(void *unit, bool is_ptx, cuda_image *image, clr_error *error) {
    CLR_TRY(is_ptx ? CUDA_CHECKED(error, nvrtcGetPTXSize, unit, &image->bytes)
                   : CUDA_CHECKED(error, nvrtcGetCUBINSize, unit, &image->bytes));
    image->start = malloc(image->bytes);
    if (!image->start) return clr_no_memory(error);
    return is_ptx ? CUDA_CHECKED(error, nvrtcGetPTX, unit, image->start)
                  : CUDA_CHECKED(error, nvrtcGetCUBIN, unit, image->start);
}

static clr_status compile_unit(void *unit, const dev_program *program, const char *options,
                               clr_error *error) {
    char text[OPTIONS_BYTES], *rest = text;
    const char *words[OPTIONS_BYTES / 2];
    int count = 0;
    stpcpy(text, options);
    while ((words[count] = strtok_r(rest, " ", &rest))) count++;
    clr_error cause;
    if (CUDA_CHECKED(&cause, nvrtcCompileProgram, unit, count, words) != CLR_OK)
        return explain(unit, program, options, &cause, error);
    return CLR_OK;
}

static clr_status compile(const dev_program *program, const char *source, const char *options,
                          bool is_ptx, cuda_image *image, clr_error *error) {
    void *unit = NULL;
    CLR_TRY(CUDA_CHECKED(error, nvrtcCreateProgram, &unit, source, program->entry, 0, NULL, NULL));
    clr_status status = compile_unit(unit, program, options, error);
    if (status == CLR_OK) status = take_image(unit, is_ptx, image, error);
    cuda.nvrtcDestroyProgram(&unit);
    return status;
}

clr_status cuda_compile(dev_context *context, const dev_program *program, void **handle,
                        clr_error *error) {
    const cuda_target target = cuda_context_of(context)->target;
    char options[OPTIONS_BYTES];
    (void)snprintf(options, sizeof options, "-arch=%s_%d --ftz=%s " FIXED_OPTIONS " -DGROUP=%d%s",
                   target.is_ptx ? "compute" : "sm", target.architecture,
                   program->flushes_subnormals ? "true" : "false", program->group_items,
                   program->options);
    char *source = whole_source(program);
    if (!source) return clr_no_memory(error);
    const cuda_key key =
        cuda_add_to_key(cuda_add_to_key(cuda_add_to_key(0, cuda.nvrtc_version), options), source);
    cuda_image image = {0};
    clr_status status = CLR_OK;
    if (!cuda_cache_read(cuda.cache, key, &image)) {
        status = compile(program, source, options, target.is_ptx, &image, error);
        if (status == CLR_OK) cuda_cache_write(cuda.cache, key, image);
    }
    if (status == CLR_OK) status = CUDA_CHECKED(error, cuModuleLoadData, handle, image.start);
    free(image.start);
    free(source);
    return status;
}

clr_status cuda_begin_kernel(dev_context *context, dev_kernel *kernel, clr_error *error) {
    (void)context;
    CLR_TRY(CUDA_CHECKED(error, cuModuleGetFunction, &kernel->handle, kernel->built->handle,
                         kernel->built->program.entry));
    return CUDA_CHECKED(error, cuFuncGetAttribute, &kernel->group_limit,
                        CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel->handle);
}

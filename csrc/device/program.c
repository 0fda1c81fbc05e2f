/* Keeps programs, with the verdicts on them, in their context, and kernels in their stream. */
#include <stdlib.h>
#include <string.h>

#include "device/backend.h"

bool dev_same_program(const dev_program *a, const dev_program *b) {
    return a->source == b->source && a->group_items == b->group_items &&
           a->flushes_subnormals == b->flushes_subnormals && strcmp(a->options, b->options) == 0 &&
           strcmp(a->entry, b->entry) == 0;
}

static dev_built *find(const dev_context *context, const dev_program *program) {
    dev_built *built = context->programs;
    while (built && !dev_same_program(&built->program, program)) built = built->next;
    return built;
}

/* Under the build lock. */
static clr_status build_unless_built(dev_context *context, const dev_program *program,
                                     clr_error *error) {
    if (find(context, program)) return CLR_OK;
    dev_built *built = malloc(sizeof *built);
    if (!built) return clr_no_memory(error);
    *built = (dev_built){.program = *program, .next = context->programs};
    const clr_status status =
        context->device->backend->compile(context, program, &built->handle, error);
    if (status == CLR_OK)
        context->programs = built;
    else
        free(built);
    return status;
}

/* Puts the new kernel first in the stream's list. */
static clr_status add_kernel(dev_stream *stream, const dev_program *program, clr_error *error) {
    dev_context *context = stream->context;
    if (!find(context, program)) {
        pthread_mutex_lock(&context->build_lock);
        const clr_status status = build_unless_built(context, program, error);
        pthread_mutex_unlock(&context->build_lock);
        CLR_TRY(status);
    }
    dev_kernel *kernel = malloc(sizeof *kernel);
    if (!kernel) return clr_no_memory(error);
    *kernel = (dev_kernel){find(context, program), .next = stream->kernels};
    const clr_status status = stream->backend->begin_kernel(context, kernel, error);
    if (status == CLR_OK)
        stream->kernels = kernel;
    else
        free(kernel);
    return status;
}

void dev_drop_programs(dev_context *context, void (*release)(void *handle)) {
    while (context->programs) {
        dev_built *built = context->programs;
        context->programs = built->next;
        release(built->handle);
        free(built->fault);
        free(built);
    }
}

clr_status dev_kernel_for(dev_stream *stream, const dev_program *program, dev_kernel **kernel,
                          clr_error *error) {
    dev_kernel **link = &stream->kernels;
    while (*link && !dev_same_program(&(*link)->built->program, program)) link = &(*link)->next;
    if (!*link) {
        CLR_TRY(dev_enter_context(stream->context, error));
        const clr_status status = add_kernel(stream, program, error);
        *kernel = stream->kernels;
        return dev_leave_context(stream->context, status, error);
    }
    *kernel = *link;
    *link = (*link)->next;
    (*kernel)->next = stream->kernels;
    stream->kernels = *kernel;
    return CLR_OK;
}

int dev_kernel_group_limit(const dev_kernel *kernel) { return kernel->group_limit; }

bool dev_needs_trial(const dev_stream *stream, const dev_kernel *kernel) {
    return !kernel->built->passed && !kernel->built->fault &&
           !stream->context->device->is_simulated;
}

clr_status dev_record_verdict(const dev_kernel *kernel, const char *fault, clr_error *error) {
    if (!fault) {
        kernel->built->passed = true;
        return CLR_OK;
    }
    char *copy = strdup(fault), *none = NULL;
    if (!copy) return clr_no_memory(error);
    if (!atomic_compare_exchange_strong(&kernel->built->fault, &none, copy)) free(copy);
    return CLR_OK;
}

clr_status dev_check_kernel(const dev_stream *stream, const dev_kernel *kernel, clr_error *error) {
    const dev_built *built = kernel->built;
    const dev_device *device = stream->context->device;
    if (!built->fault) return CLR_OK;
    return clr_fail(error, CLR_DRIVER,
                    "the driver %s %s computes wrong results on %s: %s. Update the driver, remove "
                    "any build options that it was given, or compute on the host. (Kernel %s%s)",
                    device->platform, device->driver, device->name, built->fault,
                    built->program.entry, built->program.options);
}

#include "device/opencl/context.h"

#include <stdlib.h>

#include "device/opencl/fork_guard.h"
#include "device/opencl/signal_guard.h"

/* An adopted context that nothing uses is kept for its programs, since the next call will probably
 * bring it again. We cannot tell when its owner has dropped it, so only the latest few stay. */
enum { MAX_UNUSED_CONTEXTS = 4 };

static pthread_mutex_t creation_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t adopted_lock = PTHREAD_MUTEX_INITIALIZER;
static ocl_context *adopted;

/* Takes over a reference to `handle`, on failure too. */
static clr_status surround(cl_context handle, ocl_device *device, ocl_context **context,
                           clr_error *error) {
    *context = calloc(1, sizeof **context);
    if (!*context) {
        OCL_CALL(clReleaseContext, handle);
        return clr_no_memory(error);
    }
    (*context)->base.device = &device->about;
    (*context)->handle = handle;
    (*context)->device = device;
    pthread_mutex_init(&(*context)->base.build_lock, NULL);
    pthread_mutex_init(&(*context)->base.pool_lock, NULL);
    return CLR_OK;
}

static void release_program(void *handle) { OCL_CALL(clReleaseProgram, (cl_program)handle); }

static void destroy(ocl_context *context) {
    ocl_drop_streams(context);
    dev_drop_programs(&context->base, release_program);
    OCL_CALL(clReleaseContext, context->handle);
    pthread_mutex_destroy(&context->base.build_lock);
    pthread_mutex_destroy(&context->base.pool_lock);
    free(context);
}

static clr_status create_own(ocl_device *device, clr_error *error) {
    const intptr_t properties[] = {CL_CONTEXT_PLATFORM, (intptr_t)device->platform, 0};
    cl_int code = CL_SUCCESS;
    ocl_signal_guard guard;
    ocl_guard_signals(&guard);
    cl_context handle =
        OCL_ENTRY(clCreateContext, device->id)(properties, 1, &device->id, NULL, NULL, &code);
    ocl_restore_signals(&guard);
    CLR_TRY(ocl_check(code, "clCreateContext", error));
    ocl_context *context = NULL;
    CLR_TRY(surround(handle, device, &context, error));
    device->context = context;
    return CLR_OK;
}

clr_status ocl_own_context(const dev_device *about, dev_context **context, clr_error *error) {
    ocl_device *device = ocl_device_of(about);
    clr_status status = CLR_OK;
    CLR_TRY(ocl_enter(error));
    if (!device->context) {
        pthread_mutex_lock(&creation_lock);
        if (!device->context) status = create_own(device, error);
        pthread_mutex_unlock(&creation_lock);
    }
    *context = (dev_context *)device->context;
    return ocl_leave_with(status);
}

static ocl_context *unlink_adopted(cl_context handle, const ocl_device *device) {
    for (ocl_context **link = &adopted; *link; link = &(*link)->next) {
        ocl_context *context = *link;
        if (context->handle == handle && context->device == device) {
            *link = context->next;
            return context;
        }
    }
    return NULL;
}

static ocl_context *unlink_surplus(void) {
    int unused = 0;
    for (ocl_context *context = adopted; context; context = context->next) {
        if (context->users == 0 && ++unused > MAX_UNUSED_CONTEXTS) {
            return unlink_adopted(context->handle, context->device);
        }
    }
    return NULL;
}

static clr_status adopt(cl_context handle, ocl_device *device, ocl_context **context,
                        clr_error *error) {
    *context = unlink_adopted(handle, device);
    if (!*context) {
        CLR_TRY(OCL_CHECKED(error, clRetainContext, handle));
        CLR_TRY(surround(handle, device, context, error));
        (*context)->base.may_end = true;
    }
    (*context)->users++;
    (*context)->next = adopted;
    adopted = *context;
    return CLR_OK;
}

clr_status ocl_context_adopt(cl_context handle, ocl_device *device, ocl_context **context,
                             clr_error *error) {
    pthread_mutex_lock(&adopted_lock);
    const clr_status status = adopt(handle, device, context, error);
    pthread_mutex_unlock(&adopted_lock);
    return status;
}

void ocl_context_retain(ocl_context *context) {
    if (!context->base.may_end) return;
    pthread_mutex_lock(&adopted_lock);
    context->users++;
    pthread_mutex_unlock(&adopted_lock);
}

void ocl_context_release(ocl_context *context) {
    if (!context->base.may_end) return;
    pthread_mutex_lock(&adopted_lock);
    context->users--;
    ocl_context *surplus = unlink_surplus();
    pthread_mutex_unlock(&adopted_lock);
    if (surplus) destroy(surplus);
}

/* Our own context on each device, and those of other libraries' buffers. */
#include <stdlib.h>

#include "device/opencl/backend.h"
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
    dev_drop_streams(&context->base);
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
    ocl_device *device = (ocl_device *)about;
    clr_status status = CLR_OK;
    CLR_TRY(dev_enter(&ocl_gate, error));
    if (!device->context) {
        pthread_mutex_lock(&creation_lock);
        if (!device->context) status = create_own(device, error);
        pthread_mutex_unlock(&creation_lock);
    }
    *context = (dev_context *)device->context;
    return dev_leave(&ocl_gate, status);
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

/* Under the lock. The caller becomes one of the context's users. */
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

void ocl_count_users(dev_context *base, int change) {
    pthread_mutex_lock(&adopted_lock);
    ocl_context_of(base)->users += change;
    ocl_context *surplus = unlink_surplus();
    pthread_mutex_unlock(&adopted_lock);
    if (surplus) destroy(surplus);
}

static clr_status adopt_memory(cl_mem memory, cl_device_id id, dev_buffer **buffer,
                               clr_error *error) {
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
    pthread_mutex_lock(&adopted_lock);
    clr_status status = adopt(handle, device, &context, error);
    pthread_mutex_unlock(&adopted_lock);
    CLR_TRY(status);
    status = OCL_CHECKED(error, clRetainMemObject, memory);
    if (status == CLR_OK &&
        (status = dev_new_buffer(&context->base, memory, (int64_t)bytes, buffer, error)))
        ocl_release(memory);
    if (status == CLR_OK)
        (*buffer)->forbidden = (flags & CL_MEM_WRITE_ONLY ? DEV_READS : 0) |
                               (flags & CL_MEM_READ_ONLY ? DEV_WRITES : 0);
    ocl_count_users(&context->base, -1);
    return status;
}

clr_status ocl_buffer_adopt(void *memory, void *device, dev_buffer **buffer, clr_error *error) {
    if (!memory || !device) return clr_fail(error, CLR_BAD_VALUE, "an OpenCL handle is null");
    CLR_TRY(dev_enter(&ocl_gate, error));
    return dev_leave(&ocl_gate, adopt_memory(memory, device, buffer, error));
}

/* Contexts, and the buffers that outlive a call. */
#include <stdlib.h>

#include "device/backend.h"

clr_status dev_context_of(const dev_device *device, dev_context **context, clr_error *error) {
    return device->backend->context_of(device, context, error);
}

const dev_device *dev_context_device(const dev_context *context) { return context->device; }

clr_status dev_enter_context(dev_context *context, clr_error *error) {
    const dev_backend *backend = context->device->backend;
    CLR_TRY(dev_enter(backend->gate, error));
    const clr_status status = backend->push ? backend->push(context, error) : CLR_OK;
    return status == CLR_OK ? CLR_OK : dev_leave(backend->gate, status);
}

clr_status dev_leave_context(dev_context *context, clr_status status, clr_error *error) {
    const dev_backend *backend = context->device->backend;
    return dev_leave(backend->gate, backend->pop ? backend->pop(status, error) : status);
}

void dev_count_users(dev_context *context, int change) {
    if (context->may_end) context->device->backend->count_users(context, change);
}

clr_status dev_check_size(const dev_context *context, int64_t bytes, clr_error *error) {
    const dev_device *device = context->device;
    if (bytes >= 0 && bytes <= device->limits.max_allocation_bytes) return CLR_OK;
    return clr_fail(error, CLR_NO_MEMORY,
                    "cannot allocate %lld bytes on %s, whose largest allocation is %lld bytes",
                    (long long)bytes, device->name, (long long)device->limits.max_allocation_bytes);
}

clr_status dev_new_buffer(dev_context *context, dev_memory memory, int64_t bytes,
                          dev_buffer **buffer, clr_error *error) {
    if (!(*buffer = malloc(sizeof **buffer))) return clr_no_memory(error);
    **buffer = (dev_buffer){.references = 1, .context = context, .memory = memory, .bytes = bytes};
    dev_count_users(context, 1);
    return CLR_OK;
}

/* A library that was handed the buffer as a result may have work pending on it. The driver waits
 * for that, or defers the release. This may run at any time, as when Python collects garbage. */
static void destroy(dev_buffer *buffer) {
    if (!buffer) return;
    clr_error ignored;
    dev_context *context = buffer->context;
    const dev_backend *backend = context->device->backend;
    if (buffer->memory && !buffer->is_borrowed && dev_enter_context(context, &ignored) == CLR_OK) {
        backend->release(buffer->memory);
        (void)dev_leave_context(context, CLR_OK, &ignored);
    }
    if (context->may_end && dev_enter_to_release(backend->gate)) {
        dev_count_users(context, -1);
        (void)dev_leave(backend->gate, CLR_OK);
    }
    free(buffer);
}

clr_status dev_buffer_create(dev_context *context, int64_t bytes, dev_buffer **buffer,
                             clr_error *error) {
    CLR_TRY(dev_check_size(context, bytes, error));
    CLR_TRY(dev_enter_context(context, error));
    dev_buffer *made = NULL;
    clr_status status = dev_new_buffer(context, NULL, bytes, &made, error);
    if (status == CLR_OK)
        status =
            context->device->backend->allocate(context, bytes ? bytes : 1, &made->memory, error);
    status = dev_leave_context(context, status, error);
    if (status == CLR_OK)
        *buffer = made;
    else
        destroy(made);
    return status;
}

clr_status dev_buffer_create_temporary(dev_context *context, int64_t bytes, dev_buffer **buffer,
                                       clr_error *error) {
    dev_buffer *spare = atomic_exchange(&context->spare, NULL);
    if (spare && spare->bytes == bytes) {
        spare->references = 1;
        *buffer = spare;
        return CLR_OK;
    }
    destroy(spare);
    CLR_TRY(dev_buffer_create(context, bytes, buffer, error));
    (*buffer)->becomes_spare = bytes <= DEV_SPARE_BYTES && !context->may_end;
    return CLR_OK;
}

void dev_buffer_retain(dev_buffer *buffer) { buffer->references++; }

void dev_buffer_release(dev_buffer *buffer) {
    if (!buffer || --buffer->references > 0) return;
    destroy(buffer->becomes_spare ? atomic_exchange(&buffer->context->spare, buffer) : buffer);
}

dev_context *dev_buffer_context(const dev_buffer *buffer) { return buffer->context; }

dev_memory dev_buffer_memory(const dev_buffer *buffer) { return buffer ? buffer->memory : NULL; }

int64_t dev_buffer_bytes(const dev_buffer *buffer) { return buffer->bytes; }

clr_status dev_buffer_allows(const dev_buffer *buffer, dev_use use, clr_error *error) {
    if (!buffer || !(buffer->forbidden & use)) return CLR_OK;
    return clr_fail(error, CLR_BAD_VALUE, "%s",
                    use == DEV_READS ? "cannot read an array whose buffer is WRITE_ONLY"
                                     : "cannot write to an array whose buffer is READ_ONLY");
}

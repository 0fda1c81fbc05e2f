/* Hands each request to the backend that made its object. */
#include "device/backend.h"

clr_status dev_context_of(const dev_device *device, dev_context **context, clr_error *error) {
    return device->backend->context_of(device, context, error);
}

const dev_device *dev_context_device(const dev_context *context) { return context->device; }

clr_status dev_buffer_create(dev_context *context, int64_t bytes, dev_buffer **buffer,
                             clr_error *error) {
    return context->device->backend->buffer_create(context, bytes, buffer, error);
}

static void destroy(dev_buffer *buffer) {
    if (buffer) buffer->context->device->backend->buffer_destroy(buffer);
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

clr_status dev_stream_open(dev_context *context, bool timed, dev_stream **stream,
                           clr_error *error) {
    CLR_TRY(context->device->backend->stream_open(context, timed, stream, error));
    (*stream)->kernel_seconds = 0;
    return CLR_OK;
}

void dev_stream_close(dev_stream *stream) {
    if (stream) stream->backend->stream_close(stream);
}

clr_status dev_finish(dev_stream *stream, clr_error *error) {
    return stream->backend->finish(stream, error);
}

double dev_kernel_seconds(const dev_stream *stream) { return stream->kernel_seconds; }

clr_status dev_launch(dev_stream *stream, dev_kernel *kernel, int64_t groups,
                      const dev_memory *memories, int memory_count, const void *parameters,
                      size_t parameter_bytes, clr_error *error) {
    if (groups == 0) return CLR_OK;
    return stream->backend->launch(stream, kernel, groups, memories, memory_count, parameters,
                                   parameter_bytes, error);
}

clr_status dev_scratch(dev_stream *stream, int slot, int64_t bytes, dev_memory *memory,
                       clr_error *error) {
    return stream->backend->scratch(stream, slot, bytes, memory, error);
}

clr_status dev_wrap(dev_stream *stream, const void *address, int64_t bytes, dev_memory *memory,
                    int64_t *offset_bytes, clr_error *error) {
    if (!stream->backend->wrap)
        return clr_fail(error, CLR_DRIVER, "the device does not read host memory in place");
    return stream->backend->wrap(stream, address, bytes, memory, offset_bytes, error);
}

clr_status dev_read(dev_stream *stream, dev_memory from, int64_t offset_bytes, int64_t bytes,
                    void *to, clr_error *error) {
    if (bytes == 0) return CLR_OK;
    return stream->backend->read(stream, from, offset_bytes, bytes, to, error);
}

clr_status dev_write(dev_stream *stream, const void *from, int64_t bytes, dev_memory to,
                     int64_t offset_bytes, clr_error *error) {
    if (bytes == 0) return CLR_OK;
    return stream->backend->write(stream, from, bytes, to, offset_bytes, error);
}

clr_status dev_readback(dev_stream *stream, dev_memory *memory, clr_error *error) {
    return stream->backend->readback(stream, memory, error);
}

clr_status dev_readback_read(dev_stream *stream, int64_t bytes, const void **contents,
                             clr_error *error) {
    return stream->backend->readback_read(stream, bytes, contents, error);
}

clr_status dev_stage_begin(dev_stream *stream, int64_t bytes, void **address, clr_error *error) {
    return stream->backend->stage_begin(stream, bytes, address, error);
}

clr_status dev_stage_send(dev_stream *stream, int64_t bytes, dev_memory *memory, clr_error *error) {
    return stream->backend->stage_send(stream, bytes, memory, error);
}

clr_status dev_stage_send_to(dev_stream *stream, int64_t bytes, dev_memory to, int64_t offset_bytes,
                             clr_error *error) {
    return stream->backend->stage_send_to(stream, bytes, to, offset_bytes, error);
}

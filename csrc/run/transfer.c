#include "run/transfer.h"

#include "kernels/tuning.h"
#include "plan/pretend.h"
#include "run/cores.h"
#include "run/device_runner.h"
#include "run/float_mode.h"
#include "run/host_copy.h"
#include "run/progress.h"

/* In the dimensions of a transfer, CLR_X is the source and CLR_Y the target. */
typedef struct {
    const clr_array *to, *from;
    dev_stream *stream;
    dev_limits limits;
    int threads;
    clr_error *error;
} transfer;

static copy_job copy_of(const transfer *t, const clr_box *box) {
    copy_job copy = {
        .from_offset = t->from->at.offset_bytes + box->offset[CLR_X],
        .to_offset = t->to->at.offset_bytes + box->offset[CLR_Y],
        .items = box->items,
        .dimensions = box->count,
        .from_type = t->from->dtype.type,
        .via_type = t->from->dtype.type,
        .to_type = t->to->dtype.type,
        .from_swapped = t->from->dtype.swapped,
        .to_swapped = t->to->dtype.swapped,
    };
    for (int d = 0; d < box->count; d++) {
        copy.extent[d] = box->at[d].extent;
        copy.from_stride[d] = box->at[d].stride[CLR_X];
        copy.to_stride[d] = box->at[d].stride[CLR_Y];
    }
    return copy;
}

/* Whether the source is byte for byte what the dense target is to be. */
static bool is_verbatim(const copy_job *copy) {
    return copy->from_type == copy->to_type && !copy->from_swapped && copy->dimensions == 1 &&
           (copy->items == 1 || copy->from_stride[0] == copy->to_stride[0]);
}

static clr_status upload(transfer *t, copy_job *copy) {
    const i64 bytes = copy->items * TYPE_BYTES(copy->to_type), start = copy->to_offset;
    dev_memory to = dev_buffer_memory(t->to->at.buffer);
    if (t->limits.shares_memory && is_verbatim(copy))
        return dev_write(t->stream, clr_host_address(copy->from_offset), bytes, to, start,
                         t->error);
    void *staging = NULL;
    CLR_TRY(dev_stage_begin(t->stream, bytes, &staging, t->error));
    copy->to_offset = 0;
    clr_copy_for_device(copy, staging, t->threads);
    return dev_stage_send_to(t->stream, bytes, to, start, t->error);
}

static clr_status download(transfer *t, copy_job *copy) {
    const i64 bytes = copy->items * TYPE_BYTES(copy->to_type);
    void *to = clr_host_address(copy->to_offset);
    dev_memory from = dev_buffer_memory(t->from->at.buffer), dense = NULL;
    if (is_verbatim(copy)) return dev_read(t->stream, from, copy->from_offset, bytes, to, t->error);
    CLR_TRY(dev_scratch(t->stream, 0, bytes, &dense, t->error));
    copy->to_offset = 0;
    CLR_TRY(clr_copy_on_device(t->stream, &t->limits, copy, from, dense, t->error));
    return dev_read(t->stream, dense, 0, bytes, to, t->error);
}

static clr_status copy_box(transfer *t, const clr_box *box) {
    copy_job copy = copy_of(t, box);
    if (!t->from->at.buffer) return upload(t, &copy);
    if (!t->to->at.buffer) return download(t, &copy);
    CLR_TRY(clr_copy_on_device(t->stream, &t->limits, &copy, dev_buffer_memory(t->from->at.buffer),
                               dev_buffer_memory(t->to->at.buffer), t->error));
    return dev_finish(t->stream, t->error);
}

static clr_status copy_boxes(transfer *t, const clr_dimensions *dimensions, clr_watcher watcher) {
    const i64 item_bytes = TYPE_BYTES(t->to->dtype.type);
    const i64 bytes = lesser(STAGE_BYTES, t->limits.max_allocation_bytes / 2);
    clr_box_limits limits = {bytes / item_bytes, CLR_BOX_DIMENSIONS, INT64_MAX};
    if (clr_pretence.tile_items > 0) limits.items = lesser(limits.items, clr_pretence.tile_items);
    clr_progress progress = {.watcher = watcher,
                             .total_bytes = dimensions->items * item_bytes,
                             .total = dimensions->items};
    clr_box box;
    for (i64 position = 0; position < dimensions->items; position += box.items) {
        progress.done = position;
        if (position > 0) CLR_TRY(clr_poll(&progress, t->error));
        clr_take_box(dimensions, position, limits, &box);
        CLR_TRY(copy_box(t, &box));
    }
    CLR_TRY(dev_finish(t->stream, t->error));
    return clr_end_progress(&progress, t->error);
}

clr_status clr_transfer(const clr_array *to, const clr_array *from, int axis_count,
                        const i64 *shape, const clr_settings *settings, clr_watcher watcher,
                        clr_error *error) {
    CLR_TRY(dev_buffer_allows(from->at.buffer, DEV_READS, error));
    CLR_TRY(dev_buffer_allows(to->at.buffer, DEV_WRITES, error));
    clr_dimensions dimensions = {0};
    const clr_dimension components = {from->dtype.is_complex ? 2 : 1,
                                      {TYPE_BYTES(from->dtype.type), TYPE_BYTES(to->dtype.type)}};
    clr_append_dimension(&dimensions, &components);
    for (int axis = axis_count - 1; axis >= 0; axis--) {
        const clr_dimension next = {shape[axis],
                                    {from->strides_bytes[axis], to->strides_bytes[axis]}};
        clr_append_dimension(&dimensions, &next);
    }
    if (dimensions.items == 0) return CLR_OK;

    dev_context *context = dev_buffer_context(to->at.buffer ? to->at.buffer : from->at.buffer);
    transfer t = {to, from, .limits = clr_limits_of(dev_context_device(context)),
                  .threads = clr_thread_count(settings), .error = error};
    CLR_TRY(dev_stream_open(context, false, &t.stream, error));
    clr_float_mode mode;
    clr_enter_standard_mode(&mode);
    const clr_status status = copy_boxes(&t, &dimensions, watcher);
    clr_restore_mode(&mode);
    dev_stream_close(t.stream);
    return status;
}

#include "run/transfer.h"

#include <stdlib.h>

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
    dev_stream *stream; /* null if both are on the host */
    dev_limits limits;
    void *bounce; /* host memory for a download whose target has gaps */
    i64 box_bytes;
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
    if (t->from->dtype.is_complex && t->to->dtype.type == TYPE_BOOL) {
        copy.action = COPY_NONZERO;
        copy.via_type = TYPE_BOOL;
    }
    for (int d = 0; d < box->count; d++) {
        copy.extent[d] = box->at[d].extent;
        copy.from_stride[d] = box->at[d].stride[CLR_X];
        copy.to_stride[d] = box->at[d].stride[CLR_Y];
    }
    return copy;
}

/* Whether the source is byte for byte what the dense target is to be. */
static bool is_verbatim(const copy_job *copy) {
    return copy->from_type == copy->to_type && copy->from_swapped == copy->to_swapped &&
           copy->dimensions == 1 &&
           (copy->items == 1 || copy->from_stride[0] == copy->to_stride[0]);
}

/* Only dense bytes cross to or from a device. So if the target has gaps, this makes `copy` end in
 * dense memory at offset 0, and returns true with the copy from there to the target in `scatter`.
 */
static bool split_off_scatter(copy_job *copy, copy_job *scatter) {
    *scatter = *copy;
    scatter->action = COPY_VALUE;
    scatter->from_type = scatter->via_type = copy->to_type;
    scatter->from_swapped = copy->to_swapped;
    scatter->from_offset = copy->to_offset = 0;
    bool has_gaps = false;
    i64 dense = TYPE_BYTES(copy->to_type);
    for (int d = 0; d < copy->dimensions; dense *= copy->extent[d++]) {
        has_gaps |= copy->extent[d] > 1 && copy->to_stride[d] != dense;
        scatter->from_stride[d] = copy->to_stride[d] = dense;
    }
    return has_gaps;
}

static clr_status upload(transfer *t, copy_job *copy) {
    const i64 bytes = copy->items * TYPE_BYTES(copy->to_type);
    dev_memory to = dev_buffer_memory(t->to->at.buffer), dense = NULL;
    copy_job scatter;
    const bool has_gaps = split_off_scatter(copy, &scatter);
    if (!has_gaps && t->limits.shares_memory && is_verbatim(copy))
        return dev_write(t->stream, clr_host_address(copy->from_offset), bytes, to,
                         scatter.to_offset, t->error);
    void *staging = NULL;
    CLR_TRY(dev_stage_begin(t->stream, bytes, &staging, t->error));
    clr_copy_for_device(copy, staging, t->threads);
    if (!has_gaps) return dev_stage_send_to(t->stream, bytes, to, scatter.to_offset, t->error);
    CLR_TRY(dev_stage_send(t->stream, bytes, &dense, t->error));
    return clr_copy_on_device(t->stream, &t->limits, &scatter, dense, to, t->error);
}

static void copy_on_host(copy_job *copy) {
    void *to = clr_host_address(copy->to_offset);
    copy->to_offset = 0;
    clr_copy_on_host(copy, to);
}

static clr_status download(transfer *t, copy_job *copy) {
    const i64 bytes = copy->items * TYPE_BYTES(copy->to_type);
    copy_job scatter;
    const bool has_gaps = split_off_scatter(copy, &scatter);
    if (has_gaps && !t->bounce && !(t->bounce = malloc((size_t)t->box_bytes)))
        return clr_no_memory(t->error);

    dev_memory from = dev_buffer_memory(t->from->at.buffer);
    i64 start = copy->from_offset;
    if (!is_verbatim(copy)) {
        dev_memory source = from;
        CLR_TRY(dev_scratch(t->stream, 0, bytes, &from, t->error));
        CLR_TRY(clr_copy_on_device(t->stream, &t->limits, copy, source, from, t->error));
        start = 0;
    }
    void *to = has_gaps ? t->bounce : clr_host_address(scatter.to_offset);
    CLR_TRY(dev_read(t->stream, from, start, bytes, to, t->error));
    scatter.from_offset = (i64)(uintptr_t)to;
    if (has_gaps) copy_on_host(&scatter);
    return CLR_OK;
}

static clr_status copy_box(transfer *t, const clr_box *box) {
    copy_job copy = copy_of(t, box);
    if (!t->stream) {
        copy_on_host(&copy);
        return CLR_OK;
    }
    if (!t->from->at.buffer) return upload(t, &copy);
    if (!t->to->at.buffer) return download(t, &copy);
    CLR_TRY(clr_copy_on_device(t->stream, &t->limits, &copy, dev_buffer_memory(t->from->at.buffer),
                               dev_buffer_memory(t->to->at.buffer), t->error));
    return dev_finish(t->stream, t->error);
}

static clr_status copy_boxes(transfer *t, const clr_dimensions *dimensions, clr_watcher watcher) {
    const i64 item_bytes = TYPE_BYTES(t->to->dtype.type);
    const i64 bytes =
        t->stream ? lesser(STAGE_BYTES, t->limits.max_allocation_bytes / 2) : STAGE_BYTES;
    clr_box_limits limits = {bytes / item_bytes, CLR_BOX_DIMENSIONS, INT64_MAX};
    if (clr_pretence.tile_items > 0) limits.items = lesser(limits.items, clr_pretence.tile_items);
    t->box_bytes = lesser(limits.items, dimensions->items) * item_bytes;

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
    if (t->stream) CLR_TRY(dev_finish(t->stream, t->error));
    return clr_end_progress(&progress, t->error);
}

/* In the order of the target in memory, so that one without gaps is written as one run. */
static void list_dimensions(const transfer *t, int axis_count, const i64 *shape,
                            clr_dimensions *dimensions) {
    const i64 *pitches = t->to->strides_bytes;
    int order[CLR_MAX_AXES + 1];
    for (int sorted = 0; sorted < axis_count; sorted++) {
        const int axis = axis_count - 1 - sorted;
        int at = sorted;
        for (; at > 0 && llabs(pitches[order[at - 1]]) > llabs(pitches[axis]); at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
    const clr_dimension components = {
        t->to->dtype.is_complex ? 2 : 1,
        {TYPE_BYTES(t->from->dtype.type), TYPE_BYTES(t->to->dtype.type)}};
    dimensions->count = 0;
    clr_append_dimension(dimensions, &components);
    for (int k = 0; k < axis_count; k++) {
        const clr_dimension next = {shape[order[k]],
                                    {t->from->strides_bytes[order[k]], pitches[order[k]]}};
        clr_append_dimension(dimensions, &next);
    }
}

/* The target is complex only if the source is, and they are not in two contexts. */
static clr_status transfer_directly(transfer *t, int axis_count, const i64 *shape,
                                    clr_watcher watcher) {
    clr_dimensions dimensions;
    list_dimensions(t, axis_count, shape, &dimensions);
    dev_context *context = clr_context_of(t->to->at.buffer ? t->to : t->from);
    if (context) {
        t->limits = clr_limits_of(dev_context_device(context));
        CLR_TRY(dev_stream_open(context, false, &t->stream, t->error));
    }
    clr_float_mode mode;
    clr_enter_standard_mode(&mode);
    const clr_status status = copy_boxes(t, &dimensions, watcher);
    clr_restore_mode(&mode);
    if (context) dev_stream_close(t->stream);
    free(t->bounce);
    return status;
}

static clr_status real_to_complex(const clr_array *to, const clr_array *from, int axis_count,
                                  const i64 *shape, const clr_settings *settings,
                                  clr_watcher watcher, clr_error *error) {
    static const i64 nothing[CLR_MAX_AXES + 1]; /* both a zero, and strides that stay on it */
    const clr_array real = clr_component_of(*to, false), imaginary = clr_component_of(*to, true);
    const clr_array zeros = {{NULL, (i64)(uintptr_t)nothing}, nothing, real.dtype};
    CLR_TRY(clr_transfer(&real, from, axis_count, shape, settings, watcher, error));
    return clr_transfer(&imaginary, &zeros, axis_count, shape, settings, watcher, error);
}

static clr_status through_host(const clr_array *to, const clr_array *from, int axis_count,
                               const i64 *shape, const clr_settings *settings, clr_watcher watcher,
                               clr_error *error) {
    i64 strides_bytes[CLR_MAX_AXES + 1], bytes = clr_dtype_bytes(to->dtype);
    for (int axis = axis_count - 1; axis >= 0; bytes *= shape[axis--]) strides_bytes[axis] = bytes;
    void *memory = malloc((size_t)bytes);
    if (!memory) return clr_no_memory(error);
    const clr_array between = {{NULL, (i64)(uintptr_t)memory}, strides_bytes, to->dtype};
    clr_status status = clr_transfer(&between, from, axis_count, shape, settings, watcher, error);
    if (status == CLR_OK)
        status = clr_transfer(to, &between, axis_count, shape, settings, watcher, error);
    free(memory);
    return status;
}

clr_status clr_transfer(const clr_array *to, const clr_array *from, int axis_count,
                        const i64 *shape, const clr_settings *settings, clr_watcher watcher,
                        clr_error *error) {
    CLR_TRY(dev_buffer_allows(from->at.buffer, DEV_READS, error));
    CLR_TRY(dev_buffer_allows(to->at.buffer, DEV_WRITES, error));
    for (int axis = 0; axis < axis_count; axis++)
        if (shape[axis] == 0) return CLR_OK;
    if (to->dtype.is_complex && !from->dtype.is_complex)
        return real_to_complex(to, from, axis_count, shape, settings, watcher, error);
    if (to->at.buffer && from->at.buffer && clr_context_of(to) != clr_context_of(from))
        return through_host(to, from, axis_count, shape, settings, watcher, error);
    const bool uploads = to->at.buffer && !from->at.buffer;
    transfer t = {to, from, .threads = uploads ? clr_thread_count(settings) : 1, .error = error};
    return transfer_directly(&t, axis_count, shape, watcher);
}

#include "run/transfer.h"

#include <stdlib.h>

#include "kernels/tuning.h"
#include "plan/pretend.h"
#include "plan/results.h"
#include "run/device_runner.h"
#include "run/host_copy.h"

/* In the dimensions of a transfer, CLR_X is the source and CLR_Y the target. */
typedef struct {
    clr_runner runner;
    clr_watcher watcher;
    int axis_count;
    const i64 *shape;
    const clr_array *to, *from;
    clr_dimensions dimensions;
    clr_pages bounce; /* for a download whose target has gaps */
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

static clr_status upload(const transfer *t, copy_job *copy) {
    const clr_runner *runner = &t->runner;
    const i64 bytes = copy->items * TYPE_BYTES(copy->to_type);
    dev_memory to = dev_buffer_memory(t->to->at.buffer), dense = NULL;
    copy_job scatter;
    const bool has_gaps = split_off_scatter(copy, &scatter);
    if (!has_gaps && runner->target.limits.shares_memory && is_verbatim(copy))
        return clr_await_upload(runner, clr_host_address(copy->from_offset), bytes, to,
                                scatter.to_offset);
    void *staging = NULL;
    CLR_TRY(dev_stage_begin(runner->stream, bytes, &staging, runner->error));
    clr_copy_for_device(copy, staging, clr_thread_count(runner->settings));
    if (!has_gaps)
        return dev_stage_send(runner->stream, bytes, &to, scatter.to_offset, runner->error);
    CLR_TRY(clr_queue_staged(runner, bytes, &dense));
    return clr_queue_copy(runner, &scatter, dense, to);
}

static clr_status copy_on_host(copy_job *copy) {
    void *to = clr_host_address(copy->to_offset);
    copy->to_offset = 0;
    clr_copy_on_host(copy, to);
    return CLR_OK;
}

static clr_status download(transfer *t, copy_job *copy) {
    const i64 bytes = copy->items * TYPE_BYTES(copy->to_type);
    copy_job scatter;
    const bool has_gaps = split_off_scatter(copy, &scatter), is_dense = is_verbatim(copy);
    if (has_gaps) CLR_TRY(clr_grow(&t->bounce, bytes, t->runner.error));
    dev_memory from = dev_buffer_memory(t->from->at.buffer), dense = from;
    if (!is_dense) {
        CLR_TRY(clr_scratch(&t->runner, CLR_SLOT_STATES, bytes, &dense));
        CLR_TRY(clr_queue_copy(&t->runner, copy, from, dense));
    }
    void *to = has_gaps ? t->bounce.start : clr_host_address(scatter.to_offset);
    CLR_TRY(clr_await_download(&t->runner, dense, is_dense ? copy->from_offset : 0, bytes, to));
    scatter.from_offset = (i64)(uintptr_t)to;
    return has_gaps ? copy_on_host(&scatter) : CLR_OK;
}

static clr_status copy_box(transfer *t, const clr_box *box) {
    copy_job copy = copy_of(t, box);
    const dev_buffer *from = t->from->at.buffer, *to = t->to->at.buffer;
    if (!from) return to ? upload(t, &copy) : copy_on_host(&copy);
    if (!to) return download(t, &copy);
    CLR_TRY(clr_queue_copy(&t->runner, &copy, dev_buffer_memory(from), dev_buffer_memory(to)));
    return clr_await_all(&t->runner);
}

static clr_status copy_boxes(void *argument) {
    transfer *t = argument;
    clr_runner *runner = &t->runner;
    const i64 item_bytes = TYPE_BYTES(t->to->dtype.type), items = t->dimensions.items;
    const i64 bytes = runner->context
                          ? lesser(STAGE_BYTES, runner->target.limits.max_allocation_bytes / 2)
                          : STAGE_BYTES;
    clr_box_limits limits = {bytes / item_bytes, CLR_BOX_DIMENSIONS, INT64_MAX};
    if (clr_pretence.tile_items > 0) limits.items = lesser(limits.items, clr_pretence.tile_items);

    clr_progress progress = {
        .watcher = t->watcher, .total_bytes = items * item_bytes, .total = items};
    clr_box box;
    for (i64 position = 0; position < items; position += box.items) {
        progress.done = position;
        if (position > 0) CLR_TRY(clr_poll(&progress, runner->error));
        clr_take_box(&t->dimensions, position, limits, &box);
        CLR_TRY(copy_box(t, &box));
    }
    if (runner->context) CLR_TRY(clr_await_all(runner));
    return clr_end_progress(&progress, runner->error);
}

/* The target is complex only if the source is, and they are not in two contexts. */
static clr_status transfer_directly(transfer *t, const clr_array *to, const clr_array *from) {
    /* The dimensions follow the target in memory, so that one without gaps is written as one run.
     */
    const clr_request target = {.shape = t->shape, .arrays[CLR_X] = *to};
    int axes[CLR_RESULT_AXES];
    for (int axis = 0; axis < t->axis_count; axis++) axes[axis] = axis;
    clr_sort_by_pitch(&target, axes, t->axis_count);
    const clr_dimension components = {1 + to->dtype.is_complex,
                                      {TYPE_BYTES(from->dtype.type), TYPE_BYTES(to->dtype.type)}};
    t->dimensions.count = 0;
    clr_append_dimension(&t->dimensions, &components);
    for (int k = t->axis_count - 1; k >= 0; k--) {
        const clr_dimension next =
            clr_dimension_of((clr_array[]){*from, *to}, 2, t->shape, axes[k]);
        clr_append_dimension(&t->dimensions, &next);
    }

    dev_context *context = t->runner.context = clr_context_of(to->at.buffer ? to : from);
    if (context) t->runner.target.limits = clr_limits_of(dev_context_device(context));
    t->to = to;
    t->from = from;
    return clr_run_step(&t->runner, copy_boxes, t);
}

/* From one context to another, the way leads through the host. */
static clr_status transfer_anywhere(transfer *t, const clr_array *to, const clr_array *from) {
    if (!to->at.buffer || !from->at.buffer || clr_context_of(to) == clr_context_of(from))
        return transfer_directly(t, to, from);
    i64 strides_bytes[CLR_RESULT_AXES], bytes = clr_dtype_bytes(to->dtype);
    for (int axis = t->axis_count - 1; axis >= 0; bytes *= t->shape[axis--])
        strides_bytes[axis] = bytes;
    void *memory = malloc((size_t)bytes);
    if (!memory) return clr_no_memory(t->runner.error);
    const clr_array between = {{NULL, (i64)(uintptr_t)memory}, strides_bytes, to->dtype, NULL};
    clr_status status = transfer_directly(t, &between, from);
    if (status == CLR_OK) status = transfer_directly(t, to, &between);
    free(memory);
    return status;
}

static clr_status real_to_complex(transfer *t, const clr_array *to, const clr_array *from) {
    static const i64 nothing[CLR_RESULT_AXES]; /* both a zero, and strides that stay on it */
    const clr_array real = clr_component_of(*to, false), imaginary = clr_component_of(*to, true);
    const clr_array zeros = {{NULL, (i64)(uintptr_t)nothing}, nothing, real.dtype, NULL};
    CLR_TRY(transfer_anywhere(t, &real, from));
    return transfer_directly(t, &imaginary, &zeros);
}

clr_status clr_transfer(const clr_array *to, const clr_array *from, int axis_count,
                        const i64 *shape, const clr_settings *settings, clr_watcher watcher,
                        clr_error *error) {
    CLR_TRY(dev_buffer_allows(from->at.buffer, DEV_READS, error));
    CLR_TRY(dev_buffer_allows(to->at.buffer, DEV_WRITES, error));
    for (int axis = 0; axis < axis_count; axis++)
        if (shape[axis] == 0) return CLR_OK;
    clr_report unseen = {0};
    transfer t = {{.report = &unseen, .error = error, .settings = settings},
                  watcher,
                  axis_count,
                  .shape = shape};
    const bool adds_zeros = to->dtype.is_complex && !from->dtype.is_complex;
    const clr_status status = (adds_zeros ? real_to_complex : transfer_anywhere)(&t, to, from);
    clr_release(&t.bounce);
    return status;
}

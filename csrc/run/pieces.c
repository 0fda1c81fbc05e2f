#include "run/pieces.h"

#include <stdlib.h>
#include <string.h>

#include "run/runner.h"
#include "run/transfer.h"

/* The size of a temporary. A device keeps one of this size for the next call. A scan has up to five
 * at a time, and so takes half. */
enum { PIECE_BYTES = DEV_SPARE_BYTES };

enum { RESULT_ALIGNMENT_BYTES = 64 };

static i64 room_for(const clr_call *call, const clr_destination *destination) {
    /* A result that may overwrite the operands of later pieces leaves only one piece. */
    if (destination->overlap == CLR_TANGLED) return INT64_MAX;
    if (clr_pretence.piece_items > 0) return clr_pretence.piece_items;
    const i64 bytes = call->family == CLR_SCAN_LOOPS ? PIECE_BYTES / 2 : PIECE_BYTES;
    i64 element_bytes = 0, item_bytes = 0;
    for (int k = 0; k < (call->family == CLR_SCAN_LOOPS ? clr_operand_count(call->request) : 1);
         k++)
        element_bytes += clr_dtype_bytes(call->request->arrays[k].dtype);
    for (int k = 0; k < call->results.count; k++)
        item_bytes += clr_dtype_bytes(call->results.dtypes[k]);
    return bytes / greater(greater(item_bytes, element_bytes), 1);
}

void clr_begin_pieces(clr_pieces *pieces, const clr_call *call, const clr_destination *destination,
                      clr_report *report, clr_error *error) {
    pieces->call = call;
    pieces->destination = destination;
    pieces->error = error;
    pieces->room_items = room_for(call, destination);
    for (int k = 0; k < CLR_TEMPORARIES; k++) {
        pieces->temporaries[k].at = (clr_location){0};
        pieces->temporaries[k].bytes = 0;
    }
    clr_begin_series(&pieces->series, call->request, call->results.items, report);
}

static void release(clr_temporary *temporary) {
    if (temporary->at.buffer)
        dev_buffer_release(temporary->at.buffer);
    else
        free(clr_host_address(temporary->at.offset_bytes));
    temporary->at = (clr_location){0};
    temporary->bytes = 0;
}

clr_status clr_end_pieces(clr_pieces *pieces, clr_status status) {
    for (int k = 0; k < CLR_TEMPORARIES; k++) release(&pieces->temporaries[k]);
    return status == CLR_OK ? clr_end_progress(&pieces->series.progress, pieces->error) : status;
}

void clr_limit_axes(clr_pieces *pieces, bool reduced, i64 most_places) {
    const clr_request *request = pieces->call->request;
    for (int axis = request->axis_count - 1; axis >= 0; axis--) {
        if (clr_is_reduced(request, axis) != reduced) continue;
        const i64 length = request->shape[axis];
        pieces->start[axis] = 0;
        pieces->step[axis] = pieces->extent[axis] = lesser(greater(most_places, 1), length);
        most_places /= greater(length, 1);
    }
}

static bool move_along(clr_pieces *pieces, bool reduced) {
    const clr_request *request = pieces->call->request;
    for (int axis = request->axis_count - 1; axis >= 0; axis--) {
        if (clr_is_reduced(request, axis) != reduced) continue;
        const i64 length = request->shape[axis], next = pieces->start[axis] + pieces->step[axis];
        pieces->start[axis] = next < length ? next : 0;
        pieces->extent[axis] = lesser(pieces->step[axis], length - pieces->start[axis]);
        if (next < length) return true;
    }
    return false;
}

bool clr_next_piece(clr_pieces *pieces) {
    return move_along(pieces, true) || move_along(pieces, false);
}

static void move_to(clr_array *array, const i64 *start, int axis_count) {
    for (int axis = 0; array->strides_bytes && axis < axis_count; axis++)
        array->at.offset_bytes += start[axis] * array->strides_bytes[axis];
}

void clr_take_piece(clr_pieces *pieces, const i64 *start, const i64 *extent, clr_piece *piece) {
    clr_request *request = &piece->request;
    *request = *pieces->call->request;
    memcpy(piece->shape, extent, (size_t)request->axis_count * sizeof *extent);
    request->shape = piece->shape;
    request->watcher = clr_series_watcher(&pieces->series);
    for (int k = 0; k < CLR_ARRAYS; k++) move_to(&request->arrays[k], start, request->axis_count);
    move_to(&request->groups.labels, start, request->axis_count);
    move_to(&request->windows.coordinates, start, request->axis_count);
}

static clr_status grow(clr_temporary *temporary, dev_context *context, i64 bytes,
                       clr_error *error) {
    if (bytes <= temporary->bytes && !context == !temporary->at.buffer) return CLR_OK;
    release(temporary);
    if (context) {
        CLR_TRY(dev_buffer_create_temporary(context, bytes, &temporary->at.buffer, error));
    } else {
        temporary->at.offset_bytes = (i64)(uintptr_t)clr_allocate(bytes);
        if (!temporary->at.offset_bytes) return clr_no_memory(error);
    }
    temporary->bytes = bytes;
    return CLR_OK;
}

clr_status clr_hold_results(clr_temporary *temporary, dev_context *context,
                            const clr_result_form *form, clr_error *error) {
    i64 starts_bytes[CLR_MOST_RESULTS], bytes = 0;
    for (int k = 0; k < form->count; k++) {
        starts_bytes[k] = divide_up(bytes, RESULT_ALIGNMENT_BYTES) * RESULT_ALIGNMENT_BYTES;
        bytes = starts_bytes[k] + form->items * clr_dtype_bytes(form->dtypes[k]);
    }
    CLR_TRY(grow(temporary, context, bytes, error));
    temporary->form = *form;
    for (int k = 0; k < form->count; k++) {
        const clr_location at = {temporary->at.buffer,
                                 temporary->at.offset_bytes + starts_bytes[k]};
        temporary->results[k] =
            clr_dense_result(form, form->dtypes[k], at, temporary->strides_bytes[k]);
    }
    return CLR_OK;
}

clr_status clr_run_piece(clr_pieces *pieces, const clr_call *call, clr_temporary *temporary) {
    clr_report report;
    memcpy(temporary->start, pieces->start, sizeof temporary->start);
    CLR_TRY(clr_next_run(&pieces->series, temporary->form.items, pieces->error));
    CLR_TRY(clr_run_call(call, temporary->results, &report, pieces->error));
    clr_add_report(&pieces->series, &report);
    return clr_next_run(&pieces->series, 0, pieces->error); /* for the copies that follow */
}

clr_status clr_copy_for_piece(clr_pieces *pieces, const clr_array *to, const clr_array *from,
                              int axis_count, const i64 *shape) {
    i64 bytes = clr_dtype_bytes(to->dtype);
    for (int axis = 0; axis < axis_count; axis++) bytes *= shape[axis];
    if (clr_context_of(to) != clr_context_of(from)) pieces->series.report->bytes_copied += bytes;
    return clr_transfer(to, from, axis_count, shape, &pieces->call->request->settings,
                        clr_series_watcher(&pieces->series), pieces->error);
}

clr_status clr_deliver(clr_pieces *pieces, const clr_temporary *temporary) {
    const clr_result_form *form = &temporary->form;
    for (int k = 0; k < form->count; k++) {
        clr_array to = pieces->destination->arrays[k], from = temporary->results[k];
        move_to(&to, temporary->start, pieces->call->request->axis_count);
        if (pieces->destination->drops_imaginary) from.dtype.is_complex = false;
        CLR_TRY(clr_copy_for_piece(pieces, &to, &from, form->axis_count, form->shape));
    }
    return CLR_OK;
}

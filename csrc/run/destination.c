#include "run/destination.h"

#include <stdlib.h>

#include "plan/pretend.h"
#include "plan/scan/plan.h"
#include "run/pieces.h"
#include "run/placement.h"
#include "run/reduce/reduce.h"

/* Pieces of a reduction have whole slices, all groups and all q. */
static void cut_reduction(clr_pieces *pieces) {
    const clr_call *call = pieces->call;
    i64 each = 1;
    for (int axis = call->request->axis_count; axis < call->results.axis_count; axis++)
        each *= call->results.shape[axis];
    clr_limit_axes(pieces, true, INT64_MAX);
    clr_limit_axes(pieces, false, pieces->room_items / greater(each, 1));
}

static clr_status reduce_piece(clr_pieces *pieces, bool delivers, bool stays_if_empty) {
    clr_piece piece;
    clr_call *call = &pieces->call_in_hand;
    clr_take_piece(pieces, pieces->start, pieces->extent, &piece);
    CLR_TRY(clr_begin_call(&piece.request, call, pieces->error));

    /* Results that are bound for the operands' device stay on it, if the loops allow. */
    clr_temporary *temporary = pieces->temporaries;
    dev_context *context = clr_context_of(pieces->destination->arrays);
    if (!clr_can_write_on(call, context)) context = NULL;
    CLR_TRY(clr_hold_results(temporary, context, &call->results, pieces->error));
    CLR_TRY(clr_run_piece(pieces, call, temporary));
    const bool is_refused = stays_if_empty && pieces->series.report->notes >> NOTE_EMPTY & 1;
    return delivers && !is_refused ? clr_deliver(pieces, temporary) : CLR_OK;
}

static clr_status reduce_in_pieces(clr_pieces *pieces) {
    const bool stays_if_empty = pieces->destination->stays_if_empty;
    cut_reduction(pieces);
    const bool has_several = clr_next_piece(pieces);
    cut_reduction(pieces);

    /* The last piece may forbid writing the first, so the data is then read twice. */
    if ((stays_if_empty || pieces->destination->may_overflow) && has_several) {
        pieces->series.progress.total *= 2;
        do CLR_TRY(reduce_piece(pieces, false, false));
        while (clr_next_piece(pieces));
        if (stays_if_empty && pieces->series.report->notes >> NOTE_EMPTY & 1) return CLR_OK;
    }
    do CLR_TRY(reduce_piece(pieces, true, stays_if_empty));
    while (clr_next_piece(pieces));
    return CLR_OK;
}

/* `context` is for scans. The pieces are on the heap, since the loops need most of a small stack.
 */
static clr_status compute_in_pieces(const clr_call *call, const clr_destination *destination,
                                    dev_context *context, clr_report *report, clr_error *error) {
    clr_pieces *pieces = malloc(sizeof *pieces);
    if (!pieces) return clr_no_memory(error);
    clr_begin_pieces(pieces, call, destination, report, error);
    clr_status status = CLR_OK;
    if (call->results.items > 0)
        status = call->family == CLR_SCAN_LOOPS ? clr_scan_in_pieces(pieces, context)
                                                : reduce_in_pieces(pieces);
    status = clr_end_pieces(pieces, status);
    free(pieces);
    return status;
}

bool clr_is_brief_call(const clr_call *call) {
    return call->family == CLR_PLAIN_LOOPS && clr_is_brief(&call->problem);
}

static bool takes_results_as_they_are(const clr_call *call, const clr_destination *destination) {
    const bool is_changed = destination->drops_imaginary && call->results.dtypes[0].is_complex;
    return destination->overlap == CLR_APART && !destination->stays_if_empty &&
           !destination->may_overflow && !is_changed && clr_can_write(call, destination->arrays);
}

/* Pieces would wait. The grouped loops that can be queued write any strides. */
static clr_status queue_call(const clr_call *call, const clr_array *out, clr_report *report,
                             clr_error *error) {
    const clr_request *request = call->request;
    const dev_context *context = clr_context_of(out);
    const clr_result_form *form = &call->results;
    const int type = form->dtypes[0].type;
    bool fits = context && context == clr_context_of(&request->arrays[CLR_X]);
    if (call->family == CLR_GROUPED_LOOPS)
        fits = fits && out->dtype.type == type && !out->dtype.swapped &&
               clr_is_aligned(out, form->axis_count, form->shape, TYPE_BYTES(type));
    else
        fits = fits && clr_can_write(call, out) && clr_slice_items(request) > 0;
    if (!fits || (call->family == CLR_SCAN_LOOPS && !clr_scans_in_one_piece(request, context)))
        return clr_fail(error, CLR_BAD_VALUE, "cannot queue this call");
    return clr_run_call(call, out, report, error);
}

/* The other loops choose their device themselves, and bring host data there. */
static clr_status scan(const clr_call *call, const clr_destination *destination, clr_report *report,
                       clr_error *error) {
    dev_context *context = NULL;
    const char *reason = NULL;
    CLR_TRY(clr_place(call->request, &context, &reason, error));
    if (context && !clr_limits_of(dev_context_device(context)).fp64 &&
        !clr_redoes_on_device(call->request)) {
        context = NULL;
        reason = "this statistic needs fp64 on a device";
    }
    const bool is_direct = takes_results_as_they_are(call, destination) &&
                           clr_scans_in_one_piece(call->request, context);
    if (is_direct) CLR_TRY(clr_run_call(call, destination->arrays, report, error));
    /* Pieces keep small what the host has to make anew. */
    if (!is_direct || report->notes >> NOTE_UNPROVEN & 1)
        CLR_TRY(compute_in_pieces(call, destination, context, report, error));
    report->reason = reason;
    return CLR_OK;
}

clr_status clr_compute(const clr_call *call, const clr_destination *destination, clr_report *report,
                       clr_error *error) {
    if (call->request->lender) return queue_call(call, destination->arrays, report, error);
    if (call->family == CLR_SCAN_LOOPS) return scan(call, destination, report, error);
    return takes_results_as_they_are(call, destination)
               ? clr_run_call(call, destination->arrays, report, error)
               : compute_in_pieces(call, destination, NULL, report, error);
}

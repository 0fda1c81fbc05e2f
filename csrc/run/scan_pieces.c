/* A scan in pieces. A piece of windows reads some elements of its neighbours too, and a piece of a
 * running sum starts from the exact totals of the pieces before it. */
#include <math.h>
#include <string.h>

#include "run/drain_sink.h"
#include "run/pieces.h"
#include "run/scan/lineup/lineup.h"

/* The results of two pieces take turns. The operands have copies where the loops need those. */
enum { OPERAND_COPIES = 2 };

enum {
    MOST_CARRIED_LINES = 1 << 15, /* The loops take 600 bytes for each line that has a carry. */
    WIDEST_ROW_ITEMS = 4096       /* Lines side by side; wider rows would be read no faster. */
};

typedef struct {
    clr_pieces *pieces;
    dev_context *context;
    clr_margins reach;
    const clr_partial *carry; /* null, the call's own, or `totals` */
    clr_partial totals;       /* with the pieces so far of the lines in hand */
    i64 first_line;           /* of those, in C order */
} scan;

static bool flattens(const clr_request *request) {
    return __builtin_popcountll(request->reduced_axes) > 1;
}

static i64 count_lines(const clr_request *request, const i64 *shape) {
    i64 lines = 1;
    for (int axis = 0; axis < request->axis_count; axis++)
        if (!clr_is_reduced(request, axis)) lines *= shape[axis];
    return lines;
}

bool clr_scans_in_one_piece(const clr_request *request, const dev_context *context) {
    return context == clr_context_of(&request->arrays[CLR_X]) && !flattens(request) &&
           (!request->windows.carry || count_lines(request, request->shape) <= MOST_CARRIED_LINES);
}

/* A piece is as long as it can be, while it keeps lines that are neighbours in memory together. It
 * is never shorter than a window. */
static void cut(clr_pieces *pieces, clr_margins reach) {
    const clr_request *request = pieces->call->request;
    const i64 *strides = request->arrays[CLR_X].strides_bytes;
    const i64 pitch = __builtin_llabs(strides[clr_scan_axis(request)]);
    i64 row_items = 1;
    for (int axis = 0; axis < request->axis_count && !flattens(request); axis++)
        if (__builtin_llabs(strides[axis]) < pitch) row_items *= request->shape[axis];
    i64 length = pieces->room_items / lesser(row_items, WIDEST_ROW_ITEMS);
    length = lesser(greater(length, reach.behind + 1 + reach.ahead), clr_slice_items(request));
    i64 lines = pieces->room_items / length;
    if (request->windows.carry && pieces->destination->overlap != CLR_TANGLED)
        lines = lesser(lines, MOST_CARRIED_LINES);
    clr_limit_axes(pieces, true, length);
    clr_limit_axes(pieces, false, lines);
}

/* The piece in hand, with the elements around it that its windows reach. Where bounds are listed,
 * those get entries too. Returns how many of them come first. */
static i64 take_elements(clr_pieces *pieces, clr_margins reach, clr_piece *piece) {
    const clr_request *request = pieces->call->request;
    const int axis = clr_scan_axis(request);
    const i64 first_entry = pieces->start[axis], entries = pieces->extent[axis];
    i64 start[CLR_MAX_AXES], extent[CLR_MAX_AXES];
    memcpy(start, pieces->start, sizeof start);
    memcpy(extent, pieces->extent, sizeof extent);
    start[axis] = greater(first_entry - reach.behind, 0);
    extent[axis] = lesser(first_entry + entries + reach.ahead, request->shape[axis]) - start[axis];
    clr_take_piece(pieces, start, extent, piece);
    clr_windows *windows = &piece->request.windows;
    const i64 before = first_entry - start[axis];
    const bool lists = clr_lists_bounds(request);
    windows->first_row += start[axis];
    windows->lead += lists ? 0 : before;
    windows->entries = lists ? extent[axis] : entries;
    return lists ? before : 0;
}

/* The form of one dense array in C order. */
static void dense_form(const clr_request *request, const i64 *shape, clr_dtype dtype,
                       clr_result_form *form) {
    *form = (clr_result_form){1, {dtype}, request->axis_count + 1, .items = 1};
    form->dtypes[0].swapped = false;
    for (int axis = request->axis_count; axis >= 0; axis--) {
        form->shape[axis] = axis < request->axis_count ? shape[axis] : 1;
        form->strides[axis] = form->items;
        form->items *= form->shape[axis];
    }
}

static clr_status copy_operands(scan *s, dev_context *context, clr_request *request) {
    clr_temporary *copy = &s->pieces->temporaries[OPERAND_COPIES];
    for (int k = 0; k < CLR_ARRAYS; k++) {
        clr_array *operand = &request->arrays[k];
        if (!operand->strides_bytes) continue;
        clr_result_form form;
        dense_form(request, request->shape, operand->dtype, &form);
        CLR_TRY(clr_hold_results(copy, context, &form, s->pieces->error));
        CLR_TRY(clr_copy_for_piece(s->pieces, copy->results, operand, request->axis_count,
                                   request->shape));
        *operand = (copy++)->results[0];
    }
    return CLR_OK;
}

/* Dense operands, all of whose axes are reduced, become one line along the last. */
static void flatten(clr_piece *piece) {
    clr_request *request = &piece->request;
    const int last = request->axis_count - 1;
    request->windows.entries = clr_slice_items(request);
    for (int axis = 0; axis < last; axis++) piece->shape[axis] = 1;
    piece->shape[last] = request->windows.entries;
    request->reduced_axes = (u64)1 << last;
}

static clr_status compute(scan *s, dev_context *context, clr_piece piece,
                          clr_temporary *temporary) {
    clr_pieces *pieces = s->pieces;
    clr_request *request = &piece.request;
    request->shape = piece.shape; /* of this copy */
    request->windows.carry = s->carry;
    request->windows.first_line = s->first_line;
    const bool is_elsewhere = context != clr_context_of(&request->arrays[CLR_X]);
    if (is_elsewhere || flattens(request)) CLR_TRY(copy_operands(s, context, request));

    clr_call call;
    CLR_TRY(clr_begin_call(request, &call, pieces->error));
    CLR_TRY(clr_hold_results(temporary, context, &call.results, pieces->error));
    if (flattens(request)) flatten(&piece);
    return clr_run_piece(pieces, &call, temporary);
}

/* The host makes a piece anew if a device has left it entries. The report stays the device's. */
static clr_status complete(scan *s, const clr_piece *piece, clr_temporary *temporary) {
    clr_series *series = &s->pieces->series;
    if (!(series->report->notes >> NOTE_UNPROVEN & 1)) return CLR_OK;
    series->report->notes &= ~(1U << NOTE_UNPROVEN);
    const double longest_seconds = series->longest_seconds;
    series->longest_seconds = INFINITY;
    series->progress.total += temporary->form.items;
    const clr_status status = compute(s, NULL, *piece, temporary);
    series->longest_seconds = longest_seconds;
    return status;
}

/* Leaves only the entries of the piece in hand, which follow so many others. */
static void trim(const clr_pieces *pieces, i64 others, clr_temporary *temporary) {
    const int axis = clr_scan_axis(pieces->call->request);
    temporary->results->at.offset_bytes += others * temporary->results->strides_bytes[axis];
    temporary->form.shape[axis] = pieces->extent[axis];
}

/* A reduction of the piece, where its operands lie. */
static clr_status sum_lines(clr_request request, clr_sink *sink, clr_error *error) {
    request.domain = CLR_OVER_AXES;
    request.sink = sink;
    request.vector = -1;
    request.device = request.arrays[CLR_X].at.buffer ? NULL : "host";
    clr_call call;
    clr_report unseen;
    CLR_TRY(clr_begin_call(&request, &call, error));
    return clr_run_call(&call, NULL, &unseen, error);
}

static clr_status add_to_carry(scan *s, const clr_request *request) {
    clr_error *error = s->pieces->error;
    clr_sink sink = {.earlier = s->carry ? s->carry : &s->totals, .first_column = s->first_line};
    clr_partial totals = {0};
    clr_status status = clr_open_sink(&sink, error);
    if (status == CLR_OK) status = sum_lines(*request, &sink, error);
    if (status == CLR_OK) status = clr_drain_sink(&sink, &request->settings, NULL, &totals, error);
    clr_close_sink(&sink);
    clr_clear_partial(&s->totals);
    s->totals = totals;
    s->carry = &s->totals;
    return status;
}

/* Whether the piece in hand has the last elements of its lines. */
static bool is_at_end(const clr_pieces *pieces) {
    const clr_request *request = pieces->call->request;
    for (int axis = 0; axis < request->axis_count; axis++)
        if (clr_is_reduced(request, axis) &&
            pieces->start[axis] + pieces->extent[axis] < request->shape[axis])
            return false;
    return true;
}

static clr_status scan_piece(scan *s, clr_temporary *temporary) {
    clr_pieces *pieces = s->pieces;
    const clr_request *whole = pieces->call->request;
    clr_piece piece;
    const i64 others = take_elements(pieces, s->reach, &piece);
    CLR_TRY(compute(s, s->context, piece, temporary));
    CLR_TRY(complete(s, &piece, temporary));
    trim(pieces, others, temporary);
    if (whole->windows.length || clr_lists_bounds(whole)) return CLR_OK;
    if (!is_at_end(pieces)) return add_to_carry(s, &piece.request);
    clr_clear_partial(&s->totals);
    s->carry = whole->windows.carry;
    s->first_line += count_lines(whole, pieces->extent);
    return CLR_OK;
}

/* A piece is delivered only once the next has been computed, since its entries may replace elements
 * that the windows of the next one need. */
static clr_status scan_pieces(scan *s) {
    clr_temporary *fresh = &s->pieces->temporaries[0], *waiting = &s->pieces->temporaries[1];
    CLR_TRY(scan_piece(s, waiting));
    while (clr_next_piece(s->pieces)) {
        CLR_TRY(scan_piece(s, fresh));
        CLR_TRY(clr_deliver(s->pieces, waiting));
        clr_temporary *delivered = waiting;
        waiting = fresh;
        fresh = delivered;
    }
    return clr_deliver(s->pieces, waiting);
}

clr_status clr_scan_in_pieces(clr_pieces *pieces, dev_context *context) {
    clr_request whole = *pieces->call->request;
    const clr_windows *windows = &whole.windows;
    scan s = {pieces,
              context,
              {greater(windows->length - 1 - windows->lead, 0), windows->lead},
              .carry = windows->carry};
    whole.watcher = clr_series_watcher(&pieces->series);
    if (clr_lists_bounds(&whole)) CLR_TRY(clr_window_reach(&whole, &s.reach, pieces->error));
    cut(pieces, s.reach);
    const clr_status status = scan_pieces(&s);
    clr_clear_partial(&s.totals);
    return status;
}

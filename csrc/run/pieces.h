/* A call in pieces: boxes of its operands, whose results pass through temporary memory. */
#ifndef CLR_RUN_PIECES_H
#define CLR_RUN_PIECES_H

#include "run/destination.h"
#include "run/series.h"

/* Memory on the host or in a context, which is used again for each piece. */
typedef struct {
    clr_location at;
    i64 bytes;

    /* The results in it, and where in the destination they belong. */
    clr_result_form form;
    clr_array results[CLR_MOST_RESULTS];
    i64 strides_bytes[CLR_MOST_RESULTS][CLR_RESULT_AXES];
    i64 start[CLR_MAX_AXES];
} clr_temporary;

enum { CLR_TEMPORARIES = 5 };

typedef struct {
    const clr_call *call;
    const clr_destination *destination;
    clr_series series;
    clr_error *error;
    clr_temporary temporaries[CLR_TEMPORARIES];

    i64 room_items;         /* for the results of a piece */
    i64 step[CLR_MAX_AXES]; /* the length of a piece along each axis, but for the last piece */
    i64 start[CLR_MAX_AXES], extent[CLR_MAX_AXES]; /* of the piece in hand */
    clr_call call_in_hand;                         /* of a reduction */
} clr_pieces;

/* A request for a box of the operands. It refers to its own `shape`. */
typedef struct {
    clr_request request;
    i64 shape[CLR_MAX_AXES];
} clr_piece;

/* ---- pieces.c ---- */

void clr_begin_pieces(clr_pieces *pieces, const clr_call *call, const clr_destination *destination,
                      clr_report *report, clr_error *error);

/* Frees the temporaries, and returns `status` unless the caller then interrupts. */
clr_status clr_end_pieces(clr_pieces *pieces, clr_status status);

/* Gives a piece at most so many places along the reduced axes, or along the kept ones. Those of
 * consecutive pieces follow each other in C order. Both are due before the first piece. */
void clr_limit_axes(clr_pieces *pieces, bool reduced, i64 most_places);

/* Moves on, along the reduced axes first. After the last piece it is false, and back at the first.
 */
bool clr_next_piece(clr_pieces *pieces);

void clr_take_piece(clr_pieces *pieces, const i64 *start, const i64 *extent, clr_piece *piece);

/* Makes room for results of this form, on the host for a null context. */
clr_status clr_hold_results(clr_temporary *temporary, dev_context *context,
                            const clr_result_form *form, clr_error *error);

/* Computes the results of the piece in hand, by a call of its own. */
clr_status clr_run_piece(clr_pieces *pieces, const clr_call *call, clr_temporary *temporary);

/* Copies between arrays as a step of the call, and counts what crosses to or from a device. */
clr_status clr_copy_for_piece(clr_pieces *pieces, const clr_array *to, const clr_array *from,
                              int axis_count, const i64 *shape);

/* Copies the results of clr_run_piece() to the destination. */
clr_status clr_deliver(clr_pieces *pieces, const clr_temporary *temporary);

/* ---- scan_pieces.c: a scan runs in `context`, or on the host for null ---- */

/* Whether the loops can take the operands as they are. */
bool clr_scans_in_one_piece(const clr_request *request, const dev_context *context);

clr_status clr_scan_in_pieces(clr_pieces *pieces, dev_context *context);

#endif

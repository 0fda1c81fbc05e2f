/* The one way into the arrays that take a call's results, whatever their dtypes, strides and
 * places.
 *
 * Where the loops cannot write there, the call is cut into pieces. Each is computed in temporary
 * memory and then copied, so the memory that a call needs does not grow with its results. */
#ifndef CLR_RUN_DESTINATION_H
#define CLR_RUN_DESTINATION_H

#include "run/call.h"

typedef enum {
    CLR_APART,         /* the results share no memory with the operands */
    CLR_IN_PLACE_OF_X, /* each entry of a scan replaces its own element */
    CLR_TANGLED        /* they may overlap in any way */
} clr_overlap;

typedef struct {
    clr_array arrays[CLR_MOST_RESULTS]; /* with the axes of the call's results */
    clr_overlap overlap;
    bool drops_imaginary; /* of a complex result, on its way there */
    bool may_overflow;    /* nothing is written unless all results are in range */
    bool stays_if_empty;  /* nothing is written if the notes have NOTE_EMPTY */
} clr_destination;

/* Whether clr_compute() is sure to be over in microseconds, without a device. */
bool clr_is_brief_call(const clr_call *call);

/* Computes the results, and casts them into the destination as NumPy would. */
clr_status clr_compute(const clr_call *call, const clr_destination *destination, clr_report *report,
                       clr_error *error);

#endif

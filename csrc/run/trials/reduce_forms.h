/* Small reductions of hard data, among which every program finds some that are planned for it. */
#ifndef CLR_RUN_TRIALS_REDUCE_FORMS_H
#define CLR_RUN_TRIALS_REDUCE_FORMS_H

#include "plan/request.h"
#include "run/trials/hard_data.h"

enum { CLR_CASE_AXES = 3, CLR_CASE_BYTES = 2 << 20 };

/* The middle axis is reduced, and for rows the last one too. */
typedef struct {
    i64 extents[CLR_CASE_AXES];
    bool rows;
    i64 alignment_items; /* columns, and y against x, are aligned to this and to no more */
} clr_case_shape;

typedef struct {
    clr_case_shape shape;
    const char *name;
    clr_request request; /* its arrays have offsets from the start of the case's memory */
    i64 strides_bytes[CLR_ARRAYS][CLR_CASE_AXES];
    i64 bytes;
} clr_case;

/* A form is a reduction with its options, on dense or on spread elements. */
extern const int clr_case_forms;

/* False if the form does not suit that type of element, or would need over CLR_CASE_BYTES. */
bool clr_make_case(const clr_case_shape *shape, int form, int type, clr_case *made);

void clr_fill_case(const clr_case *filled, clr_flavour flavour, u64 seed, u8 *memory);

#endif

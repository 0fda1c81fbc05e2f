/* The shape and dtypes of a request's results, and the order in which the loops write them. Pure.
 *
 * Results have the axes of the request, so that one index picks the same part of an operand and of
 * a result, and then one more axis for the groups. A reduced axis has length 1, unless windows move
 * along it. For example, a sum over axis 0 of 5 x 3 elements in 4 groups has the shape 1 x 3 x 4.
 * Quantiles have the axes of q after those.
 */
#ifndef CLR_PLAN_RESULTS_H
#define CLR_PLAN_RESULTS_H

#include "plan/statistics.h"

enum { CLR_RESULT_AXES = CLR_MAX_AXES + 1 + CLR_AXES_OF_Q };

/* Beyond any memory, and small enough that the bytes of as many of the widest cells fit an i64. */
#define CLR_MOST_RESULT_ITEMS ((i64)1 << 49)

typedef struct {
    int count;
    clr_dtype dtypes[CLR_MOST_RESULTS];
    int axis_count;
    i64 shape[CLR_RESULT_AXES];
    i64 strides[CLR_RESULT_AXES]; /* in items */
    i64 items;
    bool groups_first; /* their axis has a larger stride than the kept ones, and not a lesser */
} clr_result_form;

/* All but the strides. */
clr_status clr_shape_results(const clr_request *request, clr_result_form *form, clr_error *error);

/* Dense strides for an order of all the form's axes, outermost first. */
void clr_order_results(clr_result_form *form, const int *order);

/* Sorts some axes of the request as x lies in memory, outermost first. */
void clr_sort_by_pitch(const clr_request *request, int *axes, int count);

/* An array of the form at `at`. It refers to `strides_bytes`, which this fills. */
clr_array clr_dense_result(const clr_result_form *form, clr_dtype dtype, clr_location at,
                           i64 *strides_bytes);

/* Whether `array` has the form's strides. */
bool clr_has_strides_of(const clr_result_form *form, const clr_array *array);

#endif

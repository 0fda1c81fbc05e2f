/* How the loops of kernels/grouped compute a request: the order of its axes, the fields of its
 * cells, and the outputs that are made of them. Pure. */
#ifndef CLR_PLAN_GROUPED_RECIPE_H
#define CLR_PLAN_GROUPED_RECIPE_H

#include "plan/grouped/problem.h"
#include "plan/results.h"

/* It refers to itself, and so must stay where it was made. */
typedef struct {
    clr_grouping grouping; /* whose outputs have no places yet */
    clr_request request;   /* with real operands, and its axes in the order of the loops */
    i64 shape[CLR_MAX_AXES];
    i64 strides_bytes[CLR_OPERANDS][CLR_MAX_AXES];
} clr_grouped_recipe;

/* Gives the results the strides that the loops write. */
void clr_order_grouped_results(const clr_request *request, clr_result_form *form);

/* The results are real: a complex one takes a request for each of its parts. */
void clr_make_grouped_recipe(const clr_request *request, const clr_result_form *form,
                             clr_grouped_recipe *recipe);

#endif

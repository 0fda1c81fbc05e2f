/* How the loops of kernels/reduce compute a request: their states, and what they take in. */
#ifndef CLR_PLAN_RECIPE_H
#define CLR_PLAN_RECIPE_H

#include "plan/kernel_set.h"
#include "plan/statistics.h"

/* How a complex element is taken apart. */
typedef enum {
    CLR_WHOLE,              /* it is not, or it is real */
    CLR_COMPONENTS_KEPT,    /* each component has its own state */
    CLR_COMPONENTS_REDUCED, /* both go into one state */
    CLR_COMPONENTS_CROSSED  /* both go into each of the two states of a complex product */
} clr_components;

typedef struct {
    /* `first` serves unless a device lacks what it needs; `exact` takes what it cannot prove.
     * Either may be null, not both. */
    const clr_kernel_set *first, *exact;
    clr_dtype elements; /* as they are reduced */
    clr_components components;
    int x_action, y_action; /* COPY_ */
    bool hides_complex_nan;
    bool truths; /* the kernels take a byte for each element, which is nonzero if that is */
    bool indexed;
    int states_to_result;
    bool complex_results;
    u8 formulas[CLR_MOST_RESULTS]; /* that deliver the request's results */
    reduction_terms terms;
} clr_recipe;

/* Whether one of the states has all that the request needs. */
bool clr_has_plain_state(const clr_request *request);

clr_status clr_make_recipe(const clr_request *request, clr_recipe *recipe, clr_error *error);

#endif

/* The reductions, and how each is computed for a dtype. */
#ifndef CLR_PLAN_RECIPE_H
#define CLR_PLAN_RECIPE_H

#include "plan/kernel_set.h"
#include "plan/request.h"

/* Null if there is none. Sets `skip_nan` for the prefix "nan". */
const clr_reduction *clr_find_reduction(const char *name, bool *skip_nan);

bool clr_gives_position(const clr_reduction *reduction);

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
    reduction_terms terms;
} clr_recipe;

/* Whether the request has just the operands that its reduction takes. */
clr_status clr_check_operands(const clr_request *request, clr_error *error);

clr_status clr_make_recipe(const clr_request *request, clr_recipe *recipe, clr_error *error);

#endif

/* A grouped, weighted or paired reduction as rows times columns, and the form of its cells. Pure.
 * kernels/grouped/job.h explains those words. */
#ifndef CLR_PLAN_GROUPED_PROBLEM_H
#define CLR_PLAN_GROUPED_PROBLEM_H

#include "kernels/grouped/survey.h"
#include "plan/layout.h"
#include "plan/results.h"

/* In dimensions and boxes, the labels have the strides of the index. */
enum { CLR_LABELS = CLR_INDEX };

typedef struct {
    const clr_request *request;
    clr_array arrays[CLR_OPERANDS]; /* all real, and with any weights as z */
    int via_types[OPERANDS];        /* that the elements of each operand count in */
    i64 groups;
    clr_dimensions rows, columns;
    bool rows_inner; /* in a tile */
    cell_form form;

    /* Each result is dense, as groups times columns or else as columns times groups. */
    bool groups_first;
    int output_count;
    output_form outputs[MOST_OUTPUTS];
    dev_buffer *results_buffer; /* that the outputs' offsets count in; null if they are addresses */
} clr_grouped_problem;

/* Whether it is a histogram without weights. No element of x matters then, so the labels stand in
 * for them, as float32. */
INLINE bool clr_counts_bins(const clr_request *request) {
    return request->groups.bins.count && clr_fields_of(request) == FIELD_COUNT &&
           !request->skip_nan;
}

/* Gives the results the strides that the loops write. */
void clr_order_grouped_results(const clr_request *request, clr_result_form *form);

/* The results are real: a complex one takes a request for each of its parts, unless a sink takes
 * the cells. The outputs have no places yet. */
void clr_make_grouped_problem(const clr_request *request, const clr_result_form *form,
                              clr_grouped_problem *problem);

/* Its last step: sets the rows, the columns and the form. The cells have limbs for every
 * exponent. */
void clr_lay_out_cells(clr_grouped_problem *problem, int fields);

/* Leaves only the limbs for the exponents that a survey has found in each operand. */
void clr_narrow_cells(cell_form *form, const extent found[OPERANDS]);

/* Whether a survey could make the cells smaller. */
bool clr_can_narrow(const clr_grouped_problem *problem);

#endif

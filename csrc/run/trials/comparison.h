/* One case of a reduction's trial: the program against the host engine. */
#ifndef CLR_RUN_TRIALS_COMPARISON_H
#define CLR_RUN_TRIALS_COMPARISON_H

#include "plan/plan.h"
#include "run/trials/cases.h"

enum {
    CLR_TRIAL_RESULT_BYTES = 1 << 20,
    CLR_MERGED_PARTS = 37 /* that a merge is given: several rounds, or an uneven team */
};

typedef enum { CLR_OF_TRAVERSAL, CLR_OF_MERGE, CLR_OF_REDO } clr_trial_kind;

typedef struct {
    dev_context *context;
    const dev_program *program;
    const clr_kernel_set *kernels;
    clr_trial_kind kind;
    int stored; /* the type that the program loads */
    clr_target target;
    dev_buffer *buffer; /* a copy of `elements` */
    bool *agrees;
    clr_error *error;
    int next_form, cases_run;

    /* The case in hand, where its arrays lie in host memory and on the device. */
    clr_case in_hand;
    clr_request requests[2];
    clr_problem on_host, on_device;
    const clr_problem *problem; /* the one that the plan is for */
    clr_plan plan;
    unsigned expected_notes;

    _Alignas(u64) u8 elements[CLR_CASE_BYTES], expected[CLR_TRIAL_RESULT_BYTES],
        found[CLR_TRIAL_RESULT_BYTES];
} clr_trial;

/* For all outputs at once, with their elements in `tiles` tiles. */
void clr_plan_trial(const clr_trial *t, const clr_problem *problem, const clr_target *target,
                    i64 tiles, clr_plan *plan);

/* The most parts of the case in hand that a traversal may leave. */
i64 clr_trial_parts(const clr_trial *t, bool finishes);

/* Has the host engine reduce `elements`. */
clr_status clr_expect(clr_trial *t);

/* Has the program reduce them. It `finishes` the results, or leaves records for the host to. */
clr_status clr_compare(clr_trial *t, bool finishes);

#endif

/* No program is trusted until it has agreed with the host on small hard cases. This is the harness;
 * the files beside it have each family's cases. Cases need no program that the call itself does
 * not, so a trial makes the driver build nothing more. */
#ifndef CLR_RUN_TRIALS_TRIAL_H
#define CLR_RUN_TRIALS_TRIAL_H

#include "plan/launch.h"
#include "run/device_runner.h"

/* Where one result of a case lies, in both `expected` and `found`. */
typedef struct {
    int type;
    i64 offset_bytes, bytes;
} clr_trial_result;

typedef struct {
    /* The harness provides these. */
    const dev_program *program;
    const void *subject;
    clr_runner runner; /* for cases to copy: the device of the call, untimed and unwatched */
    u8 *inputs, *found, *expected; /* `found` follows `inputs` directly */
    dev_buffer *buffer;            /* has room for those two, at the same offsets */

    /* The case in hand. */
    const char *name;
    i64 sent_bytes; /* from the start of `inputs`, that it needs in `buffer` */
    int result_count;
    clr_trial_result results[FORMULAS];
    unsigned expected_notes, found_notes;
    /* For a pass that redoes: it starts from the right results, but entry k is marked as unproven
     * if bit k % 7 is set here. With 0, all results start as rubbish. */
    unsigned marks;

    /* The harness's own. */
    clr_progress progress;
    clr_report report;
    clr_step *step; /* of the latest comparison */
    const clr_runner *step_runner;
    bool differs;
} clr_trial;

struct clr_cases {
    size_t trial_bytes; /* of a struct that starts with the clr_trial, and is zeros beyond it */
    i64 input_bytes, result_bytes; /* the most of any case. The first is a multiple of 256 */
    /* For each case: fills `inputs`, has the host fill `expected`, and calls clr_compare(). */
    clr_status (*run)(clr_trial *);
};

/* Has `step(t)`, as a step of `runner`, fill `found` and `found_notes`. Fails unless they are as
 * expected. A kernel may leave any result to the exact tier, provided that its notes say so. */
clr_status clr_compare(clr_trial *t, clr_runner *runner, clr_step *step);

/* Call before a launch. Runs the cases unless the context has a verdict: see dev_check_kernel(). */
clr_status clr_try_kernel(const clr_runner *runner, const dev_program *program,
                          const dev_kernel *kernel, const clr_cases *cases, const void *subject);

/* The subject of a plain reduction's cases. Only a traversal has a launch. */
typedef struct {
    enum { CLR_TRAVERSAL_KERNEL, CLR_MERGE_KERNEL, CLR_REDO_KERNEL } kind;
    const clr_plan *plan;
    const clr_launch *launch;
} clr_reduce_subject;

extern const clr_cases clr_reduce_cases;
extern const clr_cases clr_grouped_cases; /* the subject is the clr_grouped_run */
extern const clr_cases clr_scatter_cases; /* the clr_scatter_run */
extern const clr_cases clr_scan_cases;    /* the clr_scan_run */
extern const clr_cases clr_series_cases;  /* the same */
extern const clr_cases clr_wavelet_cases; /* the same */
extern const clr_cases clr_select_cases;  /* the clr_device_selection */
extern const clr_cases clr_copy_cases;    /* none */
extern const clr_cases clr_bins_cases;    /* none */

#endif

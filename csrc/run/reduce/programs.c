#include "run/reduce/programs.h"

#include <string.h>

#include "kernels/tuning.h"
#include "plan/pretend.h"
#include "run/trials/trials.h"

/* setup.py makes these from the .cl files, with their includes in place. */
extern const char *const clr_source_reduction_scalar[],
    *const clr_source_reduction_vector[], *const clr_source_merge[], *const clr_source_redo[],
                                                                         *const clr_source_copy[];

static const char *const traversal_names[] = {
    [TRAVERSAL_SLICE_ROWS] = "slice_rows", [TRAVERSAL_SLICE_COLUMNS] = "slice_columns",
    [TRAVERSAL_GROUP_ROWS] = "group_rows", [TRAVERSAL_GROUP_COLUMNS] = "group_columns",
    [TRAVERSAL_GROUP_BINS] = "group_bins", [TRAVERSAL_GROUP_SHORT] = "group_short",
};

/* Options are made on every call, where snprintf() would cost a twentieth of a small one. */
static char *define(char *at, const char *name, int value) {
    at = stpcpy(stpcpy(at, " -D"), name);
    *at++ = '=';
    if (value >= 1000) *at++ = (char)('0' + value / 1000);
    if (value >= 100) *at++ = (char)('0' + value / 100 % 10);
    if (value >= 10) *at++ = (char)('0' + value / 10 % 10);
    *at++ = (char)('0' + value % 10);
    *at = '\0';
    return at;
}

static char *begin(dev_program *program, const char *const *source, const char *entry,
                   int group_items) {
    program->source = source;
    stpcpy(program->entry, entry);
    program->flushes_subnormals = clr_pretence.flush_subnormals > 0;
    return define(program->options, "GROUP", group_items);
}

static char *define_state(char *at, const clr_plan *plan) {
    return define(define(at, "STATE", plan->kernels->state), "ELEMENT", plan->kernels->element);
}

void clr_traversal_program(const clr_plan *plan, const clr_launch *launch, dev_program *program) {
    const bool vector = plan->target->vector;
    const char *name = traversal_names[launch->traversal];
    char *at = begin(program, vector ? clr_source_reduction_vector : clr_source_reduction_scalar,
                     vector ? "reduction_vector_" : "reduction_scalar_", plan->group_items);
    stpcpy(program->entry + strlen(program->entry), name);
    at = define(define_state(at, plan), "STORED", plan->stored);
    at = define(define(at, "WIDTH", launch->width), "TRAVERSAL", launch->traversal);
    at = define(define(at, "FEATURES", launch->features), "ROWS", launch->rows);

    stpcpy(stpcpy(at, " -DTRAVERSAL_NAME="), name);
}

void clr_merge_program(const clr_plan *plan, int group_items, dev_program *program) {
    define_state(begin(program, clr_source_merge, "merge", group_items), plan);
}

int clr_redo_program(const clr_plan *plan, const clr_launch *launch, dev_program *program) {
    const int group_items = clr_fit_group(&plan->target->limits, REDO_SEARCH_OUTPUTS * sizeof(u16));
    /* One program serves every layout, and every filter. */
    const int features = FEATURE_FILTERS | FEATURE_SPREAD | (launch->features & FEATURE_SQUARES);
    char *at = define_state(begin(program, clr_source_redo, "redo", group_items), plan);
    define(define(at, "STORED", plan->stored), "FEATURES", features);
    return group_items;
}

clr_status clr_copy_on_device(dev_stream *stream, const dev_limits *limits, const copy_job *copy,
                              dev_memory from, dev_memory to, clr_error *error) {
    int group_items = 2 * clr_fit_group(limits, 0);
    const dev_memory memories[] = {from, to};
    dev_program program;
    dev_kernel *kernel = NULL;
    do { /* only a built kernel can tell how large its groups may be */
        group_items /= 2;
        begin(&program, clr_source_copy, "copy", group_items);
        CLR_TRY(dev_kernel_for(stream, &program, &kernel, error));
    } while (group_items > 1 && dev_kernel_group_limit(kernel) < group_items);
    CLR_TRY(dev_check_kernel(stream, kernel, clr_try_copy, &group_items, error));
    return dev_launch(stream, kernel, divide_up(copy->items, group_items), group_items, memories, 2,
                      copy, sizeof *copy, error);
}

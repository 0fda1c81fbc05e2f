#include "run/trials/trial.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/base/number.h"

static void prepare_result(const clr_trial *t, clr_trial_result result) {
    const int type = result.type;
    u8 *found = t->found + result.offset_bytes;
    if (!t->marks) {
        memset(found, 0x7b, (size_t)result.bytes);
        return;
    }
    memcpy(found, t->expected + result.offset_bytes, (size_t)result.bytes);
    for (i64 k = 0; TYPE_IS_FLOAT(type) && k < result.bytes / TYPE_BYTES(type); k++)
        if (t->marks >> k % 7 & 1)
            store_bits(found + k * TYPE_BYTES(type), type, UNPROVEN_BITS(type));
}

static bool result_agrees(const clr_trial *t, clr_trial_result result) {
    const int type = result.type;
    const bool may_be_marked = t->found_notes >> NOTE_UNPROVEN & 1 && TYPE_IS_FLOAT(type);
    const i64 end = result.offset_bytes + result.bytes;
    for (i64 at = result.offset_bytes; at < end; at += TYPE_BYTES(type)) {
        const u64 bits = load_bits(t->found + at, type);
        if (may_be_marked && bits == UNPROVEN_BITS(type)) continue;
        if (bits != load_bits(t->expected + at, type)) return false;
    }
    return true;
}

static bool case_agrees(const clr_trial *t) {
    if (t->found_notes >> NOTE_ODD_MODE & 1) return true;
    for (int k = 0; k < t->result_count; k++)
        if (!result_agrees(t, t->results[k])) return false;
    return t->found_notes >> NOTE_UNPROVEN & 1 ||
           ((t->found_notes ^ t->expected_notes) & CALLERS_NOTES) == 0;
}

typedef struct {
    clr_trial *trial;
    const clr_runner *runner;
    clr_step *step;
} comparison;

static clr_status send_and_run(void *argument) {
    const comparison *c = argument;
    clr_trial *t = c->trial;
    CLR_TRY(clr_await_upload(c->runner, t->inputs, t->sent_bytes, dev_buffer_memory(t->buffer), 0));
    return c->step(t);
}

clr_status clr_compare(clr_trial *t, clr_runner *runner, clr_step *step) {
    t->comparisons++;
    t->found_notes = 0;
    for (int k = 0; k < t->result_count; k++) prepare_result(t, t->results[k]);
    CLR_TRY(clr_run_step(runner, send_and_run, &(comparison){t, runner, step}));
    *t->agrees = case_agrees(t);
    if (*t->agrees) return CLR_OK;
    return clr_fail(runner->error, CLR_DRIVER, "%s of a test array differs from the host's",
                    t->name);
}

/* What a call hands to its trial. */
typedef struct {
    const clr_runner *runner;
    const clr_cases *cases;
    const void *subject;
} applicant;

static clr_status run_cases(clr_trial *t, const clr_cases *cases) {
    clr_error *error = t->runner.error;
    CLR_TRY(dev_buffer_create(t->runner.context, cases->input_bytes + cases->result_bytes,
                              &t->buffer, error));
    CLR_TRY(cases->run(t));
    if (t->comparisons > 0) return CLR_OK;
    return clr_fail(error, CLR_DRIVER, "clreduce has no test for its kernel %s%s",
                    t->program->entry, t->program->options);
}

static clr_status hold_trial(dev_context *context, const dev_program *program, const void *argument,
                             bool *agrees, clr_error *error) {
    static const clr_settings one_thread = {.threads = 1};
    const applicant *a = argument;
    const clr_cases *cases = a->cases;
    clr_pages memory = {0};
    CLR_TRY(clr_grow(&memory, cases->input_bytes + 2 * cases->result_bytes, error));
    clr_trial *t = calloc(1, cases->trial_bytes);
    clr_status status = CLR_OK;
    if (t) {
        t->program = program;
        t->subject = a->subject;
        t->runner = (clr_runner){&t->progress, &t->report,        error,
                                 context,      a->runner->target, .settings = &one_thread};
        t->inputs = memory.start;
        t->found = t->inputs + cases->input_bytes;
        t->expected = t->found + cases->result_bytes;
        t->agrees = agrees;
        status = run_cases(t, cases);
        dev_buffer_release(t->buffer);
    } else {
        status = clr_no_memory(error);
    }
    free(t);
    free(memory.start);
    return status;
}

clr_status clr_try_kernel(const clr_runner *runner, const dev_kernel *kernel,
                          const clr_cases *cases, const void *subject) {
    const applicant a = {runner, cases, subject};
    return dev_check_kernel(runner->stream, kernel, hold_trial, &a, runner->error);
}

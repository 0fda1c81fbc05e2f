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

static clr_status send_and_run(void *argument) {
    clr_trial *t = argument;
    dev_memory memory = dev_buffer_memory(t->buffer);
    CLR_TRY(clr_await_upload(t->step_runner, t->inputs, t->sent_bytes, memory, 0));
    return t->step(t);
}

clr_status clr_compare(clr_trial *t, clr_runner *runner, clr_step *step) {
    t->step = step;
    t->step_runner = runner;
    t->found_notes = 0;
    for (int k = 0; k < t->result_count; k++) prepare_result(t, t->results[k]);
    CLR_TRY(clr_run_step(runner, send_and_run, t));
    t->differs = !case_agrees(t);
    if (!t->differs) return CLR_OK;
    return clr_fail(runner->error, CLR_DRIVER, "%s of a test array differs from the host's",
                    t->name);
}

/* A trial's own launches are let through. */
static _Thread_local bool in_trial;

/* A trial that fails for any reason but a wrong answer gives no verdict. */
static clr_status judge(clr_trial *t, const clr_cases *cases, const dev_kernel *kernel) {
    clr_error *error = t->runner.error;
    CLR_TRY(dev_buffer_create(t->runner.context, cases->input_bytes + cases->result_bytes,
                              &t->buffer, error));
    in_trial = true;
    const clr_status status = cases->run(t);
    in_trial = false;
    dev_buffer_release(t->buffer);
    if (t->differs) return dev_record_verdict(kernel, error->message, error);
    if (status != CLR_OK) return status;
    if (t->step) return dev_record_verdict(kernel, NULL, error);
    return clr_fail(error, CLR_DRIVER, "clreduce has no test for its kernel %s%s",
                    t->program->entry, t->program->options);
}

clr_status clr_try_kernel(const clr_runner *runner, const dev_program *program,
                          const dev_kernel *kernel, const clr_cases *cases, const void *subject) {
    if (in_trial || !dev_needs_trial(runner->stream, kernel))
        return dev_check_kernel(runner->stream, kernel, runner->error);

    static const clr_settings one_thread = {.threads = 1};
    const i64 pages = divide_up(cases->input_bytes + 2 * cases->result_bytes, CLR_PAGE_BYTES);
    clr_trial *t = calloc(1, cases->trial_bytes);
    u8 *memory = aligned_alloc(CLR_PAGE_BYTES, (size_t)pages * CLR_PAGE_BYTES);
    clr_status status = t && memory ? CLR_OK : clr_no_memory(runner->error);
    if (status == CLR_OK) {
        *t = (clr_trial){program, subject, .inputs = memory, .found = memory + cases->input_bytes};
        t->expected = t->found + cases->result_bytes;
        t->runner = (clr_runner){&t->progress,    &t->report,     runner->error,
                                 runner->context, runner->target, .settings = &one_thread};
        status = judge(t, cases, kernel);
    }
    free(t);
    free(memory);
    return status == CLR_OK ? dev_check_kernel(runner->stream, kernel, runner->error) : status;
}

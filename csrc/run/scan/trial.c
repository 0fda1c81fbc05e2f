/* A scan program, tried on small hard cases against the host engine. */
#include <stdlib.h>
#include <string.h>

#include "run/scan/engine.h"
#include "run/trials/hard_data.h"

/* Each flavour is a line, long enough for two levels of the shortest segments. */
enum { LINES = CLR_FLAVOURS, LENGTH = 300, ITEMS = LINES * LENGTH, CASES = 12 };

typedef struct {
    dev_context *context;
    const clr_scan_run *subject;
    dev_buffer *input, *output;
    clr_stored_sums *carry;
    bool *agrees;
    clr_error *error;

    clr_request request;
    clr_array out;
    i64 shape[2], strides[3][2];
    _Alignas(u64) u8 elements[9 * ITEMS]; /* and then their mask */
    _Alignas(u64) u8 expected[8 * ITEMS], found[8 * ITEMS];
} trial;

static void set_formula(clr_request *r, int formula) {
    const clr_statistic *row = clr_statistics;
    while (row->formula != formula) row++;
    r->statistics[0] = row;
}

static void choose_any_scan(clr_request *r, clr_array *out, int state, int number) {
    static const int types[] = {TYPE_F32, TYPE_F64, TYPE_I64, TYPE_F32, TYPE_F64, TYPE_I16};
    static const int integers[] = {TYPE_I64, TYPE_I32, TYPE_U8};
    static const i64 windows[] = {0, 4, 290, 41};
    const bool wraps = STATE_HAS(state, WRAPS), second = number % 3 == 1;
    const bool must_move = STATE_HAS(state, SPREADS) || state == STATE_RANGE;
    r->convert.type = r->arrays[CLR_X].dtype.type =
        wraps ? integers[number % 3] : types[number / 2];
    out->dtype.type = wraps ? TYPE_I64 : r->convert.type == TYPE_F32 ? TYPE_F32 : TYPE_F64;
    r->windows.length = wraps ? 0 : greater(windows[number % 4], must_move ? 3 : 0);
    set_formula(r, state == STATE_RANGE           ? (second ? FORMULA_MIN : FORMULA_MAX)
                   : STATE_HAS(state, SPREADS)    ? (second ? FORMULA_VAR : FORMULA_STD)
                   : r->windows.length && !second ? FORMULA_MEAN
                                                  : FORMULA_SUM);
}

/* The cases of a common job's program are common too. */
static void choose_scan(clr_request *r, clr_array *out, const clr_scan_run *subject, int number) {
    static const i64 windows[] = {3, 4, 290, 41};
    const scan_job *job = &subject->job;
    choose_any_scan(r, out, subject->kernel->state, number);
    const int program = clr_scan_program(job, subject->kernel->state);
    if (program == SCAN_COMMON) {
        r->convert.type = r->arrays[CLR_X].dtype.type = out->dtype.type = job->type;
        set_formula(r, job->statistic);
        r->windows.length = job->window ? windows[number % 4] : 0;
    }
    if (program == SCAN_RESCALED && job->window && !r->windows.length) r->windows.length = 3;
    if (program == SCAN_RESCALED && !job->window) {
        r->convert.type = r->arrays[CLR_X].dtype.type = out->dtype.type = TYPE_F64;
        set_formula(r, FORMULA_SUM);
        r->windows.length = 0;
    }
    r->skip_nan = r->windows.length > 0 || number % 6 == 3;
    r->windows.min_count = lesser(r->windows.length, 2);
    r->ddof = number % 2;
    r->windows.lead = number % 5 == 2 ? r->windows.length / 2 : 0;
    r->vector = number % 4 != 3;
}

static clr_array array_of(trial *t, int which, const u8 *at, int type, bool columns) {
    t->strides[which][0] = (i64)TYPE_BYTES(type) * (columns ? 1 : LENGTH);
    t->strides[which][1] = (i64)TYPE_BYTES(type) * (columns ? LINES : 1);
    return (clr_array){{NULL, (i64)(uintptr_t)at}, t->strides[which], {.type = type}};
}

/* A mask keeps a case that would be common with the general program. */
static bool wants_mask(const trial *t, int number) {
    const int state = t->subject->kernel->state;
    const int program = clr_scan_program(&t->subject->job, state);
    if (program == SCAN_COMMON) return false;
    if (program == SCAN_RESCALED) return number % 3 == 2;
    return number % 3 == 2 ||
           (STATE_HAS(state, FAST_TIER) && TYPE_IS_FLOAT(t->request.convert.type));
}

static void make_case(trial *t, int number) {
    clr_request *r = &t->request;
    const bool columns = number % 5 == 3;
    u8 *mask = t->elements + sizeof(u64) * ITEMS;
    *r = (clr_request){
        .axis_count = 2, .reduced_axes = 2, .shape = t->shape, .windows.entries = LENGTH};
    r->settings.threads = 1;
    choose_scan(r, &t->out, t->subject, number);
    r->arrays[CLR_X] = array_of(t, 0, t->elements, r->convert.type, columns);
    t->out = array_of(t, 1, t->expected, t->out.dtype.type, columns);
    if (wants_mask(t, number)) r->arrays[CLR_MASK] = array_of(t, 2, mask, TYPE_BOOL, columns);
    if (!r->windows.length && number % 8 == 4) r->windows.carry = t->carry;
    for (i64 line = 0; line < LINES; line++) {
        const clr_hard_row row = {(clr_flavour)line, r->convert.type, (u64)number, LENGTH};
        for (i64 k = 0; k < LENGTH; k++) {
            const i64 at = columns ? k * LINES + line : line * LENGTH + k;
            store_bits(t->elements + at * TYPE_BYTES(row.type), row.type,
                       clr_hard_element(&row, k));
            mask[at] = !clr_hard_mask(&row, k);
        }
    }
}

/* A later tier is also given entries to redo, among others that it must leave. */
static clr_status run_program(trial *t, clr_scan_run *run, bool redoes) {
    const int type = t->out.dtype.type;
    dev_memory input = dev_buffer_memory(t->input), output = dev_buffer_memory(t->output);
    memcpy(t->found, t->expected, sizeof t->found);
    for (i64 k = 0; k < ITEMS; k += redoes ? 7 : 1)
        store_bits(t->found + k * TYPE_BYTES(type), type, UNPROVEN_BITS(type) + !redoes);
    CLR_TRY(dev_write(run->stream, t->elements, sizeof t->elements, input, 0, t->error));
    CLR_TRY(dev_write(run->stream, t->found, sizeof t->found, output, 0, t->error));
    if (run->request->windows.carry) CLR_TRY(clr_upload_carries(run, LINES * sizeof(scan_carry)));

    clr_scan_lines lines;
    clr_plan_scan(run->request, &run->out, &lines, &run->job);
    run->job.redoes = redoes;
    CLR_TRY(clr_run_scan_tier(run, t->subject->kernel->state, 1));
    return dev_read(run->stream, output, 0, sizeof t->found, t->found, t->error);
}

static clr_status compare(trial *t, const clr_scan_run *run, int number) {
    const int type = t->out.dtype.type;
    const bool may_mark = STATE_HAS(run->kernel->state, FAST_TIER) && run->marks;
    for (i64 k = 0; k < ITEMS && !run->odd_mode; k++) {
        const u64 found = load_bits(t->found + k * TYPE_BYTES(type), type);
        if (found == load_bits(t->expected + k * TYPE_BYTES(type), type) ||
            (may_mark && found == UNPROVEN_BITS(type)))
            continue;
        *t->agrees = false;
        return clr_fail(t->error, CLR_DRIVER, "entry %d of scan %d differs from the host's", (int)k,
                        number);
    }
    return CLR_OK;
}

static bool never_stop(void *context, i64 done_bytes, i64 total_bytes) {
    (void)context, (void)done_bytes, (void)total_bytes;
    return true;
}

static clr_status try_case(trial *t, const scan_carry *carries, int number) {
    clr_report report;
    make_case(t, number);
    t->request.watcher.poll = never_stop;
    CLR_TRY(clr_scan(&t->request, &t->out, &report, t->error));

    clr_request request = t->request;
    request.arrays[CLR_X].at = (clr_location){t->input, 0};
    request.arrays[CLR_MASK].at = (clr_location){t->input, sizeof(u64) * ITEMS};
    clr_scan_run run = {.request = &request,
                        .out = {{t->output, 0}, t->out.strides_bytes, t->out.dtype},
                        .units = t->subject->units,
                        .on_gpu = t->subject->on_gpu,
                        .progress = {.watcher = request.watcher},
                        .report = &report,
                        .error = t->error,
                        .host = {.carries = carries},
                        .limits = t->subject->limits};
    CLR_TRY(dev_stream_open(t->context, false, &run.stream, t->error));
    const int state = t->subject->kernel->state;
    const bool redoes = STATE_HAS(state, EXACT_TIER)
                            ? number % 3 == 0
                            : clr_scan_program(&t->subject->job, state) == SCAN_RESCALED;
    const clr_status status = run_program(t, &run, redoes);
    dev_stream_close(run.stream);
    return status == CLR_OK ? compare(t, &run, number) : status;
}

static scan_carry *make_carries(trial *t) {
    t->carry = clr_stored_sums_create((clr_stored_sums_form){LINES, TYPE_I64, 1, false});
    for (int line = 0; t->carry && line < LINES; line++) {
        clr_exact total = {.count = 1};
        clr_big_set(&total.sum, line % 2, clr_scramble((u64)line) >> (12 * line + 1), 0);
        if (!clr_stored_sums_put(t->carry, line, &total)) return NULL;
    }
    return t->carry ? clr_make_carries(t->carry) : NULL;
}

clr_status clr_try_scan(dev_context *context, const dev_program *program, const void *subject,
                        bool *agrees, clr_error *error) {
    (void)program; /* the subject's state and limits lead to it again */
    trial *t = calloc(1, sizeof *t);
    if (!t) return clr_fail(error, CLR_NO_MEMORY, "cannot allocate scratch memory");
    t->context = context, t->subject = subject, t->agrees = agrees, t->error = error;
    t->shape[0] = LINES, t->shape[1] = LENGTH;
    scan_carry *carries = make_carries(t);
    clr_status status = carries ? dev_buffer_create(context, sizeof t->elements, &t->input, error)
                                : clr_fail(error, CLR_NO_MEMORY, "cannot allocate scratch memory");
    if (status == CLR_OK) status = dev_buffer_create(context, sizeof t->found, &t->output, error);
    for (int number = 0; status == CLR_OK && number < CASES; number++)
        status = try_case(t, carries, number);
    if (t->input) dev_buffer_release(t->input);
    if (t->output) dev_buffer_release(t->output);
    if (t->carry) clr_stored_sums_free(t->carry);
    free(carries);
    free(t);
    return status;
}

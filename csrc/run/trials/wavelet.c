/* The cases of the programs for moving quantiles: a line of each flavour, which together make more
 * than one block of words. */
#include "run/scan/engine.h"
#include "run/trials/hard_data.h"
#include "run/trials/trial.h"

enum { LINES = CLR_FLAVOURS, LENGTH = 700, ITEMS = LINES * LENGTH };

/* The mask follows the elements. */
enum { MASK_OFFSET_BYTES = 8 * ITEMS, INPUT_BYTES = (9 * ITEMS + 255) / 256 * 256 };

typedef struct {
    clr_trial base;
    clr_scan_run run;
} trial;

typedef struct {
    int type, result_type;
    i64 window, lead;
    fraction q;
    bool has_groups;
} example;

static clr_status run_program(void *argument) {
    trial *t = argument;
    clr_scan_run *run = &t->run;
    CLR_TRY(clr_prepare_scan(run));
    clr_plan_scan(run->request, &run->out, 0, &run->job);
    CLR_TRY(clr_bound_scan_job(run));
    CLR_TRY(clr_quantiles_on_device(run, 1));
    return clr_await_download(&run->runner, dev_buffer_memory(t->base.buffer), INPUT_BYTES,
                              t->base.results[0].bytes, t->base.found);
}

static clr_status run_case(trial *t, const example *e) {
    clr_trial *base = &t->base;
    const clr_request *subject = ((const clr_scan_run *)base->subject)->request;
    const i64 in = TYPE_BYTES(e->type), each = TYPE_BYTES(e->result_type);
    u8 *mask = base->inputs + MASK_OFFSET_BYTES;
    for (i64 k = 0; k < ITEMS; k++) {
        const clr_hard_row row = {(clr_flavour)(k / LENGTH), e->type, 1, LENGTH};
        store_bits(base->inputs + k * in, e->type, clr_hard_element(&row, k % LENGTH));
        mask[k] = !clr_hard_mask(&row, k % LENGTH);
    }
    const i64 shape[] = {LINES, LENGTH}, mask_strides[] = {LENGTH, 1};
    const i64 strides[] = {LENGTH * in, in}, out_strides[] = {LENGTH * each, each};
    clr_request request = {
        .statistics = {subject->statistics[0]},
        .skip_nan = true,
        .quantiles = {subject->quantiles.method, &e->q, .count = 1},
        .axis_count = 2,
        .shape = shape,
        .arrays = {{{NULL, (i64)(uintptr_t)base->inputs}, strides, .dtype.type = e->type},
                   [CLR_MASK] = {{NULL, (i64)(uintptr_t)mask}, mask_strides}},
        .convert.type = e->type,
        .reduced_axes = 2,
        .windows = {e->window, 2, e->lead, .entries = LENGTH},
        .settings.threads = 1};
    const i64 label_strides[] = {0, 1};
    if (e->has_groups) /* The mask of a line serves as labels. */
        request.groups.labels =
            (clr_array){{NULL, (i64)(uintptr_t)mask}, label_strides, .dtype.type = TYPE_U8};
    clr_array out = {
        {NULL, (i64)(uintptr_t)base->expected}, out_strides, .dtype.type = e->result_type};
    CLR_TRY(clr_scan(&request, &out, &(clr_report){0}, base->runner.error));

    request.arrays[CLR_X].at = (clr_location){base->buffer, 0};
    request.arrays[CLR_MASK].at = (clr_location){base->buffer, MASK_OFFSET_BYTES};
    out.at = (clr_location){base->buffer, INPUT_BYTES};
    t->run = (clr_scan_run){base->runner, &request, .out = out};
    base->results[0] = (clr_trial_result){e->result_type, 0, ITEMS * each};
    const clr_status status = clr_compare(base, &t->run.runner, run_program);
    clr_end_scan(&t->run);
    return status;
}

static clr_status run_cases(clr_trial *base) {
    static const example examples[] = {{TYPE_F64, TYPE_F64, 4, 0, {29, 25, 2, 0}, false},
                                       {TYPE_F32, TYPE_F32, 290, 144, {1, 1, 1, 0}, false},
                                       {TYPE_I16, TYPE_F64, 41, 0, {1, 1, 70, 0}, true}};
    base->name = "a moving quantile";
    base->sent_bytes = INPUT_BYTES;
    base->result_count = 1;
    for (size_t k = 0; k < sizeof examples / sizeof *examples; k++)
        CLR_TRY(run_case((trial *)base, &examples[k]));
    return CLR_OK;
}

const clr_cases clr_wavelet_cases = {sizeof(trial), INPUT_BYTES, 8 * ITEMS, run_cases};

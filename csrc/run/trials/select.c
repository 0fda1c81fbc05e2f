/* The cases of the programs of selection: a slice of each flavour, by the subject's own plan. */
#include "kernels/base/number.h"
#include "run/select/device.h"
#include "run/trials/hard_data.h"
#include "run/trials/trial.h"

enum { COLUMNS = CLR_FLAVOURS, MOST_ROWS = 320, GROUPS = 3 };

/* Of each: elements, a mask, and labels. */
enum { MASK_OFFSET = COLUMNS * MOST_ROWS * 8, LABELS_OFFSET = MASK_OFFSET + COLUMNS * MOST_ROWS };
enum { INPUT_BYTES = (LABELS_OFFSET + MOST_ROWS + 255) / 256 * 256 };

/* 2^-70, a third, a half and all, of which the first leaves a tail. */
static const fraction FRACTIONS[] = {{1, 1, 70, 3}, {1, 3, 0, 0}, {1, 1, 1, 1}, {1, 1, 0, 2}};
enum { COUNT = sizeof FRACTIONS / sizeof *FRACTIONS, RESULT_BYTES = COUNT * COLUMNS * GROUPS * 8 };

typedef struct {
    clr_trial base;
    clr_request request;
    clr_result_form form;
    clr_selection selection;
    clr_device_selection run;
} trial;

static clr_status run_programs(void *argument) {
    trial *t = argument;
    t->base.report.notes = 0;
    CLR_TRY(clr_run_device_selection(&t->run));
    t->base.found_notes = t->base.report.notes;
    return CLR_OK;
}

static void fill_inputs(u8 *inputs, int type, i64 rows) {
    for (i64 k = 0; k < COLUMNS * rows; k++) {
        const clr_hard_row row = {(clr_flavour)(k / rows), type, 1, rows};
        store_bits(inputs + k * TYPE_BYTES(type), type, clr_hard_element(&row, k % rows));
        inputs[MASK_OFFSET + k] = clr_hard_mask(&row, k % rows);
    }
    for (i64 row = 0; row < rows; row++)
        inputs[LABELS_OFFSET + row] = clr_scramble(row) % (GROUPS + 1);
}

static clr_status run_case(trial *t, bool skip_nan) {
    clr_trial *base = &t->base;
    const clr_device_selection *subject = base->subject;
    const clr_select_plan *plan = &subject->plan;
    const ranking *wanted = &subject->selection->wanted;
    const clr_dtype dtype = {subject->selection->arrays[CLR_X].dtype.type,
                             .time = subject->selection->arrays[CLR_X].dtype.time};
    const i64 held = (i64)HELD_KEYS * plan->programs[SELECT_TEAMS].group_items;
    const i64 rows = (plan->by_teams ? lesser(held, MOST_ROWS) : MOST_ROWS) - 3;
    fill_inputs(base->inputs, dtype.type, rows);

    const i64 shape[] = {COLUMNS, rows}, bytes = TYPE_BYTES(dtype.type);
    const i64 strides[] = {rows * bytes, bytes}, mask_strides[] = {rows, 1},
              label_strides[] = {0, 1};
    const i64 start = (i64)(uintptr_t)base->inputs;
    clr_request *request = &t->request;
    *request = (clr_request){
        .skip_nan = skip_nan,
        .quantiles = {{1, -1, 0, TAKE_BETWEEN}, FRACTIONS, COUNT, 1, .shape = {COUNT}},
        .axis_count = 2,
        .shape = shape,
        .arrays = {{{NULL, start}, strides, .dtype = dtype}},
        .mask_keeps = {true},
        .convert.type = CLR_NO_TYPE,
        .reduced_axes = 2,
        .result.type = CLR_NO_TYPE,
        .vector = -1,
        .settings.threads = 1};
    clr_ask_for("quantile", request);
    if (TYPE_IS_FLOAT(wanted->result_type)) request->result.type = wanted->result_type;
    if (!plan->is_simple)
        request->arrays[CLR_MASK] =
            (clr_array){{NULL, start + MASK_OFFSET}, mask_strides, .dtype.type = TYPE_BOOL};
    if (!plan->is_simple && !plan->by_teams) {
        request->domain = CLR_BY_GROUPS;
        request->groups = (clr_groups){
            GROUPS,
            .labels = {{NULL, start + LABELS_OFFSET}, label_strides, .dtype.type = TYPE_U8}};
    }
    clr_error *error = base->runner.error;
    CLR_TRY(clr_shape_results(request, &t->form, error));
    CLR_TRY(clr_shape_quantiles(request, &t->form, error));
    clr_report report;
    clr_array results = {.at.offset_bytes = (i64)(uintptr_t)base->expected};
    CLR_TRY(clr_select(request, &t->form, &results, &report, error));

    results.at.offset_bytes = (i64)(uintptr_t)base->found;
    clr_make_selection(request, &t->form, &results, &t->selection);
    for (clr_array *array = t->selection.arrays; array < t->selection.arrays + CLR_ARRAYS; array++)
        if (array->strides_bytes)
            array->at = (clr_location){base->buffer, array->at.offset_bytes - start};
    t->run = (clr_device_selection){&base->runner, &t->selection, .plan = *plan};
    t->run.plan.is_staged = false;
    t->run.plan.tile_items = COUNT * COLUMNS * MOST_ROWS;
    base->name = "a quantile";
    base->sent_bytes = INPUT_BYTES;
    base->expected_notes = report.notes;
    base->result_count = 1;
    base->results[0] = (clr_trial_result){t->form.dtypes[0].type, 0, t->selection.results_bytes};
    return clr_compare(base, &base->runner, run_programs);
}

static clr_status run_cases(clr_trial *base) {
    CLR_TRY(run_case((trial *)base, true));
    return run_case((trial *)base, false);
}

const clr_cases clr_select_cases = {sizeof(trial), INPUT_BYTES, RESULT_BYTES, run_cases};

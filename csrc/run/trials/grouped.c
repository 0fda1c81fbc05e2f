/* The cases of the grouped programs: the statistics of the call that wants one, on small hard
 * data. */
#include <string.h>

#include "run/grouped/grouped.h"
#include "run/trials/hard_data.h"
#include "run/trials/trial.h"

enum { ITEMS = 1236, MOST_GROUPS = 7, COLUMNS = 12, ROW_ITEMS = ITEMS / MOST_GROUPS + 1 };

enum { RESULT_BYTES = MOST_GROUPS * COLUMNS * 8 * MOST_OUTPUTS };

typedef struct {
    _Alignas(256) u64 operands[OPERANDS][ITEMS];
    _Alignas(16) u64 labels[ITEMS];
    i64 offsets[MOST_GROUPS + 1];
    u8 mask[ITEMS];
} case_data;

/* All cases have columns if the program needs them. */
enum { DENSE, DENSE_SKIPPING_NANS, WITH_MASK_AND_OFFSETS, WITH_COLUMNS, CASES };

typedef struct {
    clr_trial base;
    const clr_grouped_run *wanted;
    bool only_surveys; /* then the data lies on the device, and the result is the cells' form */
    bool tries_strips;

    int number; /* of the case in hand */
    i64 shape[2], strides[2], label_strides[2];
    clr_request request;
    clr_grouped_run run;
    u8 *results;
} trial;

static int label_type(int number) { return number % 2 ? TYPE_I32 : TYPE_I64; }

static bool has_labels(const trial *t) {
    return t->wanted->problem.request->domain == CLR_BY_GROUPS;
}

static int stored_type(const trial *t, int operand) {
    const int type = t->wanted->problem.form.types[operand];
    return type == TYPE_TIME ? TYPE_I64 : type;
}

/* Weights are positive, or most variances would be NaN. Integers are as long as the row's own. */
static u64 hard_operand(clr_hard_row row, int operand, i64 position) {
    row.seed += (u64)operand * MOST_GROUPS;
    if (operand == OPERAND_X) return clr_hard_element(&row, position);
    const u64 bits = TYPE_IS_FLOAT(row.type) ? clr_hard_factor(&row, position)
                                             : clr_hard_element(&row, position);
    if (operand == OPERAND_Y || !(bits & SIGN_BIT(row.type))) return bits;
    return TYPE_IS_FLOAT(row.type) ? bits ^ SIGN_BIT(row.type) : ~bits;
}

/* Each group is a hard row, and its elements take turns with those of the others. Without labels,
 * the rows have one flavour in each case, or the worst would hide the rest. */
static void make_data(const trial *t, case_data *data) {
    const int labels = label_type(t->number);
    const bool has_room = clr_host_finishes(t->wanted) ||
                          clr_big_digits_of(t->wanted) >=
                              CLR_DIGITS_OF_DEGREE(clr_degree_to_finish(&t->wanted->problem));
    for (i64 k = 0; k < ITEMS; k++) {
        const i64 group = k % MOST_GROUPS, position = k / MOST_GROUPS;
        const clr_flavour flavour =
            (clr_flavour)((has_labels(t) ? group : t->number * 5 / 3) % CLR_FLAVOURS);
        clr_hard_row row = {.seed = (u64)(t->number + group), .length = ROW_ITEMS};
        for (int operand = 0; operand < OPERANDS; operand++) {
            row.type = stored_type(t, operand);
            row.flavour =
                flavour == CLR_WILD && row.type == TYPE_F64 && !has_room ? CLR_WIDE : flavour;
            store_bits((u8 *)data->operands[operand] + k * TYPE_BYTES(row.type), row.type,
                       hard_operand(row, operand, position));
        }
        store_bits((u8 *)data->labels + k * TYPE_BYTES(labels), labels,
                   (u64)(k % 101 ? group : -1));
        data->mask[k] = clr_hard_mask(&row, position);
    }
    for (int group = 0; group <= MOST_GROUPS; group++)
        data->offsets[group] = 3 + group / 2 * group * 50;
}

static clr_array array_at(clr_location data, size_t offset_bytes, int type, const i64 *strides) {
    data.offset_bytes += (i64)offset_bytes;
    return (clr_array){data, strides, {.type = type}, NULL};
}

/* The wanted request, of the case's `data`. */
static void make_request(trial *t, clr_location data) {
    static const i64 mask_strides[] = {1, 0};
    const clr_request *wanted = t->wanted->problem.request;
    clr_request *request = &t->request;
    const int type = t->wanted->problem.form.element, labels = label_type(t->number);
    t->shape[1] = t->number == WITH_COLUMNS || t->tries_strips ? COLUMNS : 1;
    t->shape[0] = ITEMS / t->shape[1];
    t->strides[1] = TYPE_BYTES(type);
    t->strides[0] = t->shape[1] * t->strides[1];
    t->label_strides[0] = TYPE_BYTES(labels);
    *request = (clr_request){.skip_nan = t->number == DENSE_SKIPPING_NANS,
                             .axis_count = 2,
                             .shape = t->shape,
                             .reduced_axes = 1,
                             .domain = wanted->domain,
                             .ddof = 1,
                             .vector = wanted->vector,
                             .settings = wanted->settings};
    for (int k = 0; k < OPERANDS; k++)
        request->arrays[k] =
            array_at(data, offsetof(case_data, operands) + (size_t)k * ITEMS * sizeof(u64),
                     stored_type(t, k), t->strides);
    if (t->number == WITH_MASK_AND_OFFSETS) {
        request->arrays[CLR_MASK] =
            array_at(data, offsetof(case_data, mask), TYPE_BOOL, mask_strides);
        request->mask_keeps[0] = true;
    }
    if (has_labels(t) && t->number == WITH_MASK_AND_OFFSETS)
        request->groups.offsets =
            array_at(data, offsetof(case_data, offsets), TYPE_I64, t->label_strides);
    else if (has_labels(t))
        request->groups.labels =
            array_at(data, offsetof(case_data, labels), labels, t->label_strides);
}

/* Starts a run of the case that takes the same programs as the wanted one. */
static clr_status start_case(trial *t, dev_context *context, u8 *results) {
    clr_grouped_run *run = &t->run;
    const clr_location data = context && t->only_surveys
                                  ? (clr_location){t->base.buffer, 0}
                                  : (clr_location){NULL, (i64)(uintptr_t)t->base.inputs};
    make_request(t, data);
    clr_grouped_problem *problem = &run->problem;
    *problem = t->wanted->problem;
    memcpy(problem->arrays, t->request.arrays, sizeof t->request.arrays);
    problem->arrays[CLR_LABELS] = t->request.groups.labels;
    problem->request = &t->request;
    for (int k = 0; k < OPERANDS; k++) problem->via_types[k] = problem->form.types[k];
    problem->groups = has_labels(t) ? MOST_GROUPS : 1;
    problem->results_buffer = NULL;
    for (int k = 0; k < problem->output_count; k++)
        problem->outputs[k].offset_bytes =
            (i64)(uintptr_t)(results + k * MOST_GROUPS * COLUMNS * 8);
    clr_lay_out_cells(problem, problem->form.fields);
    CLR_TRY(clr_start_grouped(run, context, t->base.runner.error));
    run->most_digits = t->wanted->most_digits;
    run->least_digits = clr_big_digits_of(t->wanted);
    run->tries_strips = run->keeps_marks = t->tries_strips && context;
    t->results = results;
    return CLR_OK;
}

/* The fast tier marks only the first output of a cell that it cannot prove. */
static void fill_in_marks(const clr_trial *base) {
    const clr_trial_result *results = base->results;
    const int type = results[0].type;
    for (i64 cell = 0; cell < results[0].bytes / TYPE_BYTES(type); cell++) {
        if (load_bits(base->found + cell * TYPE_BYTES(type), type) != UNPROVEN_BITS(type)) continue;
        for (int k = 0; k < base->result_count; k++) {
            const i64 bytes = TYPE_BYTES(results[k].type),
                      at = results[k].offset_bytes + cell * bytes;
            memcpy(base->found + at, base->expected + at, (size_t)bytes);
        }
    }
}

static clr_status compute(void *argument) {
    trial *t = argument;
    if (clr_can_narrow(&t->run.problem)) CLR_TRY(clr_survey(&t->run));
    if (t->only_surveys) {
        memcpy(t->results, &t->run.problem.form, sizeof t->run.problem.form);
        return CLR_OK;
    }
    CLR_TRY(clr_tabulate(&t->run));
    if (t->run.keeps_marks) fill_in_marks(&t->base);
    return CLR_OK;
}

/* Those that the host's run has made. */
static void list_results(trial *t) {
    const clr_grouped_problem *problem = &t->run.problem;
    const i64 cells = problem->groups * problem->columns.items;
    t->base.result_count = t->only_surveys ? 1 : problem->output_count;
    for (int k = 0; k < t->base.result_count; k++) {
        const output_form *output = &problem->outputs[k];
        t->base.results[k] = (clr_trial_result){
            output->type, output->offset_bytes - (i64)(uintptr_t)t->base.expected,
            cells * TYPE_BYTES(output->type)};
    }
    if (t->only_surveys) t->base.results[0] = (clr_trial_result){TYPE_U8, 0, sizeof(cell_form)};
}

static clr_status run_cases(clr_trial *base) {
    trial *t = (trial *)base;
    t->wanted = base->subject;
    t->only_surveys = t->wanted->kernel == CLR_SURVEY;
    t->tries_strips = t->wanted->kernel == CLR_STRIP;
    base->name = "a result by groups";
    base->sent_bytes = t->only_surveys ? sizeof(case_data) : 0;
    for (t->number = 0; t->number < CASES; t->number++) {
        make_data(t, (case_data *)base->inputs);
        CLR_TRY(start_case(t, NULL, base->expected));
        CLR_TRY(compute(t));
        list_results(t);
        CLR_TRY(start_case(t, base->runner.context, base->found));
        CLR_TRY(clr_compare(base, &t->run.runner, compute));
    }
    return CLR_OK;
}

const clr_cases clr_grouped_cases = {sizeof(trial), sizeof(case_data), RESULT_BYTES, run_cases};

/* The trial of a grouped program: small hard cases of the call that wants it, against the host.
 * They need no program that the call itself does not. */
#include <stdlib.h>
#include <string.h>

#include "run/grouped/programs.h"
#include "run/trials/hard_data.h"

enum { ITEMS = 1236, MOST_GROUPS = 7, COLUMNS = 12, ROW_ITEMS = ITEMS / MOST_GROUPS + 1 };

typedef struct {
    _Alignas(16) u64 x[ITEMS], y[ITEMS], labels[ITEMS];
    i64 offsets[MOST_GROUPS + 1];
    u8 mask[ITEMS];
} case_data;

typedef struct {
    const clr_grouped_run *wanted;
    dev_context *context;
    dev_buffer *buffer; /* a copy of `data`, in the trial of a survey, which goes no further */
    clr_error *error;
    bool orders_rows, tries_strips;
    int number; /* of the case */
    clr_grouped_run run;
    case_data data;
} trial;

static int label_type(int number) { return number % 2 ? TYPE_I32 : TYPE_I64; }

static bool has_labels(const trial *t) {
    const clr_grouping *wanted = &t->wanted->problem.grouping;
    return wanted->labels.strides_bytes || wanted->offsets.strides_bytes;
}

/* Each group is a hard row, and its elements take turns with those of the others. Without labels,
 * they have one flavour in each case, or the worst would hide the rest. */
static void make_data(trial *t) {
    const int type = t->wanted->problem.form.element, bytes = TYPE_BYTES(type);
    const bool narrow = type == TYPE_F64 && !clr_needs_widest_numbers(t->wanted);
    for (i64 k = 0; k < ITEMS; k++) {
        const i64 group = k % MOST_GROUPS, position = k / MOST_GROUPS;
        const clr_flavour flavour =
            (clr_flavour)((has_labels(t) ? group : t->number * 5 / 3) % CLR_FLAVOURS);
        const clr_hard_row row = {narrow && flavour == CLR_WILD ? CLR_WIDE : flavour, type,
                                  (u64)(t->number + group), ROW_ITEMS};
        store_bits((u8 *)t->data.x + k * bytes, type, clr_hard_element(&row, position));
        store_bits((u8 *)t->data.y + k * bytes, type, clr_hard_factor(&row, position));
        store_bits((u8 *)t->data.labels + k * TYPE_BYTES(label_type(t->number)),
                   label_type(t->number), (u64)(k % 101 ? group : -1));
        t->data.mask[k] = clr_hard_mask(&row, position);
    }
    for (int group = 0; group <= MOST_GROUPS; group++)
        t->data.offsets[group] = 3 + group / 2 * group * 50;
}

static clr_array array_of(const trial *t, bool resident, const void *first, int type,
                          const i64 *strides_bytes) {
    const i64 start = resident ? (i64)(uintptr_t)&t->data : 0;
    return (clr_array){{resident ? t->buffer : NULL, (i64)(uintptr_t)first - start},
                       strides_bytes,
                       {type, false, false}};
}

/* Cases 0 and 1 are dense, 2 has a mask and offsets, and 3 has columns. All have those if the
 * program needs them. */
static clr_status compute(trial *t, dev_context *context, u8 *results, i64 output_bytes) {
    const clr_grouping *wanted = &t->wanted->problem.grouping;
    const int type = t->wanted->problem.form.element, labels = label_type(t->number);
    const bool resident = context && t->buffer;
    const i64 columns = t->number == 3 || t->orders_rows || t->tries_strips ? COLUMNS : 1,
              shape[] = {ITEMS / columns, columns};
    const i64 strides[] = {columns * TYPE_BYTES(type), TYPE_BYTES(type)};
    const i64 label_strides[] = {TYPE_BYTES(labels), 0}, mask_strides[] = {1, 0};
    clr_request request = {.skip_nan = t->number == 1,
                           .axis_count = 2,
                           .shape = shape,
                           .reduced_axes = 1,
                           .convert.type = type,
                           .ddof = 1,
                           .vector = wanted->request->vector,
                           .settings = wanted->request->settings};
    request.arrays[CLR_X] = array_of(t, resident, t->data.x, type, strides);
    request.arrays[CLR_Y] = array_of(t, resident, t->data.y, type, strides);
    clr_grouping grouping = *wanted;
    grouping.request = &request;
    grouping.groups = MOST_GROUPS;
    grouping.labels = array_of(t, resident, t->data.labels, labels, label_strides);
    grouping.offsets = array_of(t, resident, t->data.offsets, TYPE_I64, NULL);
    if (t->number == 2) {
        request.arrays[CLR_MASK] = array_of(t, resident, t->data.mask, TYPE_BOOL, mask_strides);
        request.mask_keeps[0] = true;
        grouping.offsets.strides_bytes = label_strides;
        grouping.labels.strides_bytes = NULL;
    }
    if (!has_labels(t)) {
        grouping.groups = 1;
        grouping.labels.strides_bytes = grouping.offsets.strides_bytes = NULL;
    }
    grouping.results_buffer = NULL;
    for (int k = 0; k < grouping.output_count; k++)
        grouping.outputs[k].offset_bytes = (i64)(uintptr_t)(results + k * output_bytes);

    clr_start_grouped(&grouping, context, &t->run, t->error);
    t->run.progress.due_seconds = 1e300; /* nobody watches */
    t->run.host_finishes = t->wanted->host_finishes;
    t->run.orders_rows = t->orders_rows;
    t->run.tries_strips = t->run.keeps_marks = t->tries_strips && context;
    t->run.widest_numbers = clr_needs_widest_numbers(t->wanted);
    if (clr_can_narrow(&t->run.problem)) CLR_TRY(clr_survey(&t->run));
    if (!t->buffer) return clr_complete_grouped(&t->run);
    memcpy(results, &t->run.problem.form, sizeof t->run.problem.form);
    return CLR_OK;
}

static clr_status upload(trial *t) {
    dev_stream *stream = NULL;
    CLR_TRY(dev_stream_open(t->context, false, &stream, t->error));
    const clr_status status =
        dev_write(stream, &t->data, sizeof t->data, dev_buffer_memory(t->buffer), 0, t->error);
    dev_stream_close(stream);
    return status;
}

/* What the fast tier has marked is as good as right. */
static void fill_in_marks(const trial *t, const u8 *expected, u8 *found, i64 output_bytes) {
    const clr_grouping *grouping = &t->wanted->problem.grouping;
    const int type = grouping->outputs[0].type;
    for (i64 cell = 0; cell < (i64)MOST_GROUPS * COLUMNS; cell++) {
        if (load_bits(found + cell * TYPE_BYTES(type), type) != UNPROVEN_BITS(type)) continue;
        for (int k = 0; k < grouping->output_count; k++) {
            const i64 bytes = TYPE_BYTES(grouping->outputs[k].type),
                      at = k * output_bytes + cell * bytes;
            memcpy(found + at, expected + at, (size_t)bytes);
        }
    }
}

static clr_status try_cases(trial *t, u8 *expected, i64 output_bytes, bool *agrees) {
    const i64 bytes = output_bytes * t->wanted->problem.grouping.output_count;
    for (t->number = 0; t->number < 4; t->number++) {
        make_data(t);
        if (t->buffer) CLR_TRY(upload(t));
        CLR_TRY(compute(t, NULL, expected, output_bytes));
        CLR_TRY(compute(t, t->context, expected + bytes, output_bytes));
        if (t->tries_strips) fill_in_marks(t, expected, expected + bytes, output_bytes);
        *agrees = memcmp(expected, expected + bytes, (size_t)bytes) == 0;
        if (!*agrees)
            return clr_fail(t->error, CLR_DRIVER, "a result by groups differs from the host's");
    }
    return CLR_OK;
}

clr_status clr_try_grouped(dev_context *context, const dev_program *program, const void *subject,
                           bool *agrees, clr_error *error) {
    const clr_grouped_run *wanted = subject;
    const bool of_survey = program->source == clr_source_grouped_survey;
    const bool gives_cells = wanted->problem.grouping.outputs[0].formula == FORMULA_CELL;
    const i64 output_bytes = (i64)MOST_GROUPS * COLUMNS * 8 * (gives_cells ? MOST_CELL_WORDS : 1);
    trial *t = malloc(sizeof *t);
    u8 *results = calloc((size_t)wanted->problem.grouping.output_count * 2, (size_t)output_bytes);
    clr_status status = CLR_OK;
    if (t && results) {
        *t = (trial){wanted, context, .error = error, .orders_rows = clr_needs_order(program),
                     .tries_strips = program->source == clr_source_grouped_strip};
        if (of_survey) status = dev_buffer_create(context, sizeof t->data, &t->buffer, error);
        if (status == CLR_OK) status = try_cases(t, results, output_bytes, agrees);
        if (t->buffer) dev_buffer_release(t->buffer);
    } else {
        status = clr_fail(error, CLR_NO_MEMORY, "cannot allocate scratch memory");
    }
    free(results);
    free(t);
    return status;
}

/* The cases of the program that labels values with their bins: each type of value and of bound, on
 * hard data of which some is the bounds. */
#include <stdlib.h>

#include "run/grouped/grouped.h"
#include "run/trials/hard_data.h"
#include "run/trials/trial.h"

static const int TYPES[][2] = {{TYPE_F32, TYPE_F64}, {TYPE_F64, TYPE_F64}, {TYPE_I32, TYPE_F64},
                               {TYPE_I64, TYPE_F64}, {TYPE_I64, TYPE_I64}, {TYPE_U64, TYPE_U64}};

enum { CASES = sizeof TYPES / sizeof *TYPES, ITEMS = 301, BINS = 21 };
enum { LABEL_BYTES = CASES * ITEMS * sizeof(i32) };

typedef struct {
    _Alignas(256) u64 values[CASES][ITEMS];
    u64 bounds[CASES][BINS + 1];
} case_data;

static bins_job job_of(int number) {
    return (bins_job){
        .values_offset_bytes = (i64)(offsetof(case_data, values) + sizeof(u64[ITEMS]) * number),
        .value_step_bytes = sizeof(u64),
        .bounds_offset_bytes = (i64)(offsetof(case_data, bounds) + sizeof(u64[BINS + 1]) * number),
        .labels_offset_bytes = (i64)sizeof(i32[ITEMS]) * number,
        .items = ITEMS,
        .value_type = TYPES[number][0],
        .bound_type = TYPES[number][1],
        .bins = BINS,
        .first_bin = number % 3};
}

static int compare_keys(const void *a, const void *b) {
    return (*(const i64 *)a > *(const i64 *)b) - (*(const i64 *)a < *(const i64 *)b);
}

/* The first values, but for NaNs, are the bounds. */
static void make_data(const bins_job *j, u64 *values, u64 *bounds) {
    for (int k = 0; k < ITEMS; k++) {
        const clr_hard_row row = {(clr_flavour)(k % CLR_FLAVOURS), j->value_type, 0, ITEMS};
        values[k] = clr_hard_element(&row, k);
    }
    for (int k = 0; k <= BINS; k++) {
        const u64 bound = convert_bits(values[k], j->value_type, j->bound_type);
        bounds[k] = (u64)order_key(is_nan_bits(bound, j->bound_type) ? 0 : bound, j->bound_type);
    }
    qsort(bounds, BINS + 1, sizeof *bounds, compare_keys);
    for (int k = 0; k <= BINS; k++) bounds[k] = bits_of_key((i64)bounds[k], j->bound_type);
}

static clr_status label_on_device(void *argument) {
    const clr_trial *t = argument;
    dev_memory memory = dev_buffer_memory(t->buffer);
    for (int number = 0; number < CASES; number++) {
        bins_job j = job_of(number);
        j.labels_offset_bytes += (i64)sizeof(case_data);
        CLR_TRY(clr_queue_binning(&t->runner, j, memory, memory, memory));
    }
    return clr_await_download(&t->runner, memory, sizeof(case_data), LABEL_BYTES, t->found);
}

static clr_status run_cases(clr_trial *t) {
    case_data *data = (case_data *)t->inputs;
    for (int number = 0; number < CASES; number++) {
        const bins_job j = job_of(number);
        make_data(&j, data->values[number], data->bounds[number]);
        label_values(&j, t->inputs, t->inputs, t->expected, 0, ITEMS);
    }
    t->name = "a histogram";
    t->sent_bytes = sizeof(case_data);
    t->results[t->result_count++] = (clr_trial_result){TYPE_I32, 0, LABEL_BYTES};
    return clr_compare(t, &t->runner, label_on_device);
}

const clr_cases clr_bins_cases = {sizeof(clr_trial), sizeof(case_data), LABEL_BYTES, run_cases};

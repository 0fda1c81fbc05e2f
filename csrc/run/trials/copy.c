/* The cases of the copy program: random bytes, with every type and every action. */
#include <string.h>

#include "run/trials/hard_data.h"
#include "run/trials/trial.h"

static const int TYPES[] = {TYPE_F32, TYPE_U8,   TYPE_F64, TYPE_I16, TYPE_U64, TYPE_F16,
                            TYPE_I32, TYPE_BOOL, TYPE_I64, TYPE_U16, TYPE_I8,  TYPE_U32};

/* The source is the first area, and each copy has one more as its target. */
enum {
    TYPE_COUNT = sizeof TYPES / sizeof *TYPES,
    COPIES = 3 * TYPE_COUNT,
    AREA_BYTES = 2048,
    ALL_BYTES = (1 + COPIES) * AREA_BYTES
};

/* Each type is copied as it is, then converted, and then floats take the other actions. */
static copy_job copy_number(int number) {
    const int round = number / TYPE_COUNT, k = number % TYPE_COUNT;
    const int from = round < 2 ? TYPES[k] : k % 2 ? TYPE_F32 : TYPE_F64;
    const int action = round < 2 ? COPY_VALUE : 1 + k / 2 % COPY_KEEP_NUMBER;
    const int to = action >= COPY_KEEP_TRUE ? TYPE_BOOL
                   : round == 1             ? TYPES[(k + 2) % TYPE_COUNT]
                                            : from;
    const i64 in = TYPE_BYTES(from), out = TYPE_BYTES(to), odd = number % 5 == 1;
    return (copy_job){
        .extent = {2, 7, 5},
        .from_stride = {in, -2 * in, 30 * in},
        .to_stride = {out, 10 * out, 2 * out},
        .twist_stride = {(i8)(round == 2)},
        .from_offset = 16 * in + odd,
        .to_offset = (i64)(1 + number) * AREA_BYTES + odd,
        .items = 70,
        .dimensions = 3,
        .action = action,
        .refine = k % 2,
        .from_type = from,
        .via_type = action == COPY_VALUE ? to : from,
        .to_type = to,
        .from_swapped = number % 4 == 1,
        .to_swapped = number % 7 == 1,
    };
}

static void copy_plainly(const copy_job *copy, u8 *memory) {
    for (i64 item = 0; item < copy->items; item++) {
        i64 from = copy->from_offset, to = copy->to_offset, rest = item, twist = 0;
        for (int d = 0; d < copy->dimensions; rest /= copy->extent[d++]) {
            from += rest % copy->extent[d] * copy->from_stride[d];
            to += rest % copy->extent[d] * copy->to_stride[d];
            twist += rest % copy->extent[d] * copy->twist_stride[d];
        }
        copy_element(copy, memory + from, memory + to, (int)twist);
    }
}

static clr_status copy_on_device(void *argument) {
    const clr_trial *t = argument;
    dev_memory memory = dev_buffer_memory(t->buffer);
    for (int number = 0; number < COPIES; number++) {
        const copy_job copy = copy_number(number);
        CLR_TRY(clr_queue_copy(&t->runner, &copy, memory, memory));
    }
    return clr_await_download(&t->runner, memory, 0, ALL_BYTES, t->found);
}

static clr_status run_cases(clr_trial *t) {
    for (int k = 0; k < ALL_BYTES; k++) t->inputs[k] = k % 64 < 16 ? 0 : clr_scramble(k) >> 56;
    memcpy(t->expected, t->inputs, ALL_BYTES);
    for (int number = 0; number < COPIES; number++) {
        const copy_job copy = copy_number(number);
        copy_plainly(&copy, t->expected);
    }
    t->name = "a copy";
    t->sent_bytes = ALL_BYTES;
    t->results[t->result_count++] = (clr_trial_result){TYPE_U64, 0, ALL_BYTES};
    return clr_compare(t, &t->runner, copy_on_device);
}

const clr_cases clr_copy_cases = {sizeof(clr_trial), ALL_BYTES, ALL_BYTES, run_cases};

/* The copy program, tried on random bytes with every type and every action. */
#include <stdlib.h>
#include <string.h>

#include "run/trials/hard_data.h"
#include "run/trials/trials.h"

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

static clr_status copy_on_both(dev_stream *stream, const dev_program *program, int group_items,
                               u8 *expected, u8 *found, clr_error *error) {
    dev_kernel *kernel = NULL;
    dev_memory memory = NULL;
    for (int k = 0; k < ALL_BYTES; k++) expected[k] = k % 64 < 16 ? 0 : clr_scramble(k) >> 56;
    CLR_TRY(dev_kernel_for(stream, program, &kernel, error));
    CLR_TRY(dev_scratch(stream, 0, ALL_BYTES, &memory, error));
    CLR_TRY(dev_write(stream, expected, ALL_BYTES, memory, 0, error));
    for (int number = 0; number < COPIES; number++) {
        const copy_job copy = copy_number(number);
        const dev_memory memories[] = {memory, memory};
        CLR_TRY(dev_launch(stream, kernel, divide_up(copy.items, group_items), group_items,
                           memories, 2, &copy, sizeof copy, error));
        copy_plainly(&copy, expected);
    }
    return dev_read(stream, memory, 0, ALL_BYTES, found, error);
}

clr_status clr_try_copy(dev_context *context, const dev_program *program, const void *subject,
                        bool *agrees, clr_error *error) {
    u8 *expected = malloc(2 * ALL_BYTES);
    if (!expected) return clr_fail(error, CLR_NO_MEMORY, "cannot allocate scratch memory");
    u8 *found = expected + ALL_BYTES;
    dev_stream *stream = NULL;
    clr_status status = dev_stream_open(context, false, &stream, error);
    if (status == CLR_OK)
        status = copy_on_both(stream, program, *(const int *)subject, expected, found, error);
    dev_stream_close(stream);
    if (status == CLR_OK && memcmp(expected, found, ALL_BYTES) != 0) {
        *agrees = false;
        status = clr_fail(error, CLR_DRIVER, "a copy differs from the host's");
    }
    free(expected);
    return status;
}

#include "run/trials/reduce_forms.h"

#include <string.h>

#include "kernels/base/number.h"
#include "plan/recipe.h"

enum { MASKED = 1, INITIAL = 2, AS_FLOAT64 = 4, COMPLEX = 8, TWO_OPERANDS = 16 };

/* A program is tried once, and then serves every reduction of its state. So every result that a
 * state can deliver is here, without a filter and with one. */
static const struct {
    const char *name;
    unsigned options;
} REDUCTIONS[] = {
    {"sum", 0},
    {"mean", 0},
    {"sum", INITIAL},
    {"sum", AS_FLOAT64},
    {"nansum", 0},
    {"mean", MASKED},
    {"sum", MASKED | INITIAL},
    {"norm1", 0},
    {"nansum", COMPLEX},
    {"nanmean", COMPLEX},
    {"var", 0},
    {"describe", 0},
    {"std", COMPLEX},
    {"nanstd", 0},
    {"nanvar", COMPLEX},
    {"describe", MASKED},
    {"max", 0},
    {"min", INITIAL},
    {"norminf", 0},
    {"nanmin", 0},
    {"max", MASKED | INITIAL},
    {"norminf", MASKED},
    {"argmax", 0},
    {"argmin", 0},
    {"nanargmax", 0},
    {"argmin", MASKED},
    {"count_nonzero", 0},
    {"any", 0},
    {"all", 0},
    {"nancount", 0},
    {"count_nonzero", MASKED},
    {"all", MASKED},
    {"dot", TWO_OPERANDS},
    {"dot", TWO_OPERANDS | AS_FLOAT64},
    {"dot", TWO_OPERANDS | MASKED},
    {"dot", TWO_OPERANDS | MASKED | AS_FLOAT64},
    {"dot", TWO_OPERANDS | COMPLEX},
    {"vdot", TWO_OPERANDS | COMPLEX},
    {"norm2", 0},
    {"norm2", MASKED},
};

enum { REDUCTION_COUNT = sizeof REDUCTIONS / sizeof *REDUCTIONS, WIDEST_LOAD_ITEMS = 64 };

const int clr_case_forms = 2 * REDUCTION_COUNT;

/* Adds an array after the others, `lead_items` past a place that suits any load. Rows have a gap
 * between them, which also gives each another alignment. */
static void add_array(clr_case *c, int operand, clr_dtype dtype, i64 step, i64 lead_items) {
    const i64 item_bytes = clr_dtype_bytes(dtype), unit_bytes = WIDEST_LOAD_ITEMS * item_bytes;
    const i64 start = divide_up(c->bytes, unit_bytes) * unit_bytes + lead_items * item_bytes;
    i64 stride = step * item_bytes;
    for (int axis = CLR_CASE_AXES - 1; axis >= 0; axis--) {
        const i64 extent = c->shape.extents[axis];
        c->strides_bytes[operand][axis] = extent > 1 ? stride : 0;
        stride = stride * extent + (c->shape.rows && extent > 1 ? 2 * item_bytes : 0);
    }
    c->request.arrays[operand] = (clr_array){{NULL, start}, c->strides_bytes[operand], dtype, NULL};
    c->bytes = start + stride;
}

static void ask_for(const char *name, clr_request *request) {
    static const char *const described[] = {"count", "sum", "mean", "var", "std", "min", "max"};
    if (clr_ask_for(name, request)) return;
    for (size_t k = 0; k < sizeof described / sizeof *described; k++)
        (void)clr_ask_for(described[k], request);
}

bool clr_make_case(const clr_case_shape *shape, int form, int type, clr_case *made) {
    static const double initial = 3;
    const unsigned options = REDUCTIONS[form / 2].options;
    const i64 step = 1 + form % 2, lead = shape->alignment_items;
    const clr_dtype dtype = {type, .is_complex = options & COMPLEX};
    if (dtype.is_complex && (!TYPE_IS_FLOAT(type) || TYPE_BYTES(type) < 4)) return false;

    *made = (clr_case){.shape = *shape, .name = REDUCTIONS[form / 2].name};
    clr_request *request = &made->request;
    *request = (clr_request){
        .axis_count = CLR_CASE_AXES,
        .shape = made->shape.extents,
        .reduced_axes = shape->rows ? 6 : 2,
        .mask_keeps = {true},
        .convert.type = CLR_NO_TYPE,
        .result.type = options & AS_FLOAT64 ? TYPE_F64 : CLR_NO_TYPE,
        .initial = options & INITIAL ? &initial : NULL,
        .initial_dtype.type = TYPE_F64,
        .ddof = (double)(step - 1),
        .vector = -1,
        .device = "host",
        .settings.threads = 1,
    };
    ask_for(made->name, request);
    add_array(made, CLR_X, dtype, step, lead);
    if (options & TWO_OPERANDS) add_array(made, CLR_Y, dtype, step, 2 * lead);
    if (options & MASKED) add_array(made, CLR_MASK, (clr_dtype){.type = TYPE_BOOL}, step, 2 * lead);
    return made->bytes <= CLR_CASE_BYTES;
}

/* The elements of one output, in one of the arrays. */
static void fill_row(const clr_case *c, int operand, const clr_hard_row *row, u8 *first) {
    const i64 *strides = c->strides_bytes[operand];
    const i64 inner = c->shape.rows ? c->shape.extents[2] : 1;
    for (i64 position = 0, middle = 0; position < row->length; middle++) {
        for (i64 k = 0; k < inner; k++, position++) {
            const u64 bits = operand == CLR_X   ? clr_hard_element(row, position)
                             : operand == CLR_Y ? clr_hard_factor(row, position)
                                                : clr_hard_mask(row, position);
            store_bits(first + middle * strides[1] + k * strides[2],
                       c->request.arrays[operand].dtype.type, bits);
        }
    }
}

void clr_fill_case(const clr_case *filled, clr_flavour flavour, u64 seed, u8 *memory) {
    const i64 *extents = filled->shape.extents;
    const i64 columns = filled->shape.rows ? 1 : extents[2];
    const int type = filled->request.arrays[CLR_X].dtype.type;
    memset(memory, 0x7b, (size_t)filled->bytes); /* huge numbers, for a kernel that reads a gap */
    for (int operand = 0; operand < CLR_ARRAYS; operand++) {
        const clr_array *array = &filled->request.arrays[operand];
        clr_hard_row row = {flavour, type, seed, extents[1] * extents[2] / columns};
        for (int component = 0; array->strides_bytes && component <= array->dtype.is_complex;
             component++) {
            u8 *start = memory + array->at.offset_bytes + component * TYPE_BYTES(type);
            for (i64 k = 0; k < extents[0] * columns; k++, row.seed++)
                fill_row(filled, operand, &row,
                         start + k / columns * array->strides_bytes[0] +
                             k % columns * array->strides_bytes[2]);
        }
    }
}

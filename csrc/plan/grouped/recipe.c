#include "plan/grouped/recipe.h"

STATIC_ASSERT((int)CLR_MOST_RESULTS <= (int)MOST_OUTPUTS, "each result has an output");

/* The kept axes and then the reduced ones, each outermost first. */
typedef struct {
    int axes[CLR_RESULT_AXES];
    int kept;
    bool groups_first; /* in the results, so that these lie as the elements of x do */
} axis_order;

static void order_axes(const clr_request *request, axis_order *order) {
    const int count = request->axis_count;
    int by_pitch[CLR_MAX_AXES];
    for (int axis = 0; axis < count; axis++) by_pitch[axis] = axis;
    clr_sort_by_pitch(request, by_pitch, count);

    int placed = 0;
    for (int k = 0; k < count; k++)
        if (!clr_is_reduced(request, by_pitch[k])) order->axes[placed++] = by_pitch[k];
    order->kept = placed;
    order->groups_first = placed == 0 || !clr_is_reduced(request, by_pitch[count - 1]);

    /* Offsets and positions count the rows in C order. */
    const bool in_c_order =
        request->groups.offsets.strides_bytes || clr_fields_of(request) & FIELD_POSITION;
    for (int k = 0; k < count; k++) {
        const int axis = in_c_order ? k : by_pitch[k];
        if (clr_is_reduced(request, axis)) order->axes[placed++] = axis;
    }
}

void clr_order_grouped_results(const clr_request *request, clr_result_form *form) {
    axis_order order;
    order_axes(request, &order);
    int at = request->axis_count;
    for (; order.groups_first && at > 0; at--) order.axes[at] = order.axes[at - 1];
    order.axes[at] = request->axis_count;
    clr_order_results(form, order.axes);
}

static void permute(clr_array *array, const axis_order *order, int count, i64 *strides_bytes) {
    if (!array->strides_bytes) return;
    for (int k = 0; k < count; k++) strides_bytes[k] = array->strides_bytes[order->axes[k]];
    array->strides_bytes = strides_bytes;
}

static void reorder(const axis_order *order, clr_grouped_recipe *recipe) {
    clr_request *request = &recipe->request;
    const int count = request->axis_count;
    request->reduced_axes = 0;
    for (int k = 0; k < count; k++) {
        recipe->shape[k] = request->shape[order->axes[k]];
        if (k >= order->kept) request->reduced_axes |= (u64)1 << k;
    }
    request->shape = recipe->shape;
    for (int k = 0; k < CLR_ARRAYS; k++)
        permute(&request->arrays[k], order, count, recipe->strides_bytes[k]);
    permute(&request->groups.labels, order, count, recipe->strides_bytes[CLR_LABELS]);
}

/* The loops take real numbers, so x becomes one component. The other becomes y where the result
 * depends on it, since the loops leave out a pair if either number is NaN. Weights take the place
 * of y, and then the complex x itself is a mask that leaves out its NaNs. Returns the fields. */
static int take_complex_apart(clr_request *request, int fields) {
    const clr_array whole = request->arrays[CLR_X];
    const bool imaginary = request->part == CLR_IMAGINARY_PART;
    request->arrays[CLR_X] = clr_component_of(whole, imaginary);
    if (request->arrays[CLR_Y].strides_bytes) {
        const int free_mask = request->arrays[CLR_MASK].strides_bytes != NULL;
        if (request->skip_nan) request->arrays[CLR_MASK + free_mask] = whole;
        return fields;
    }
    if (request->part == CLR_BOTH_PARTS || request->skip_nan)
        request->arrays[CLR_Y] = clr_component_of(whole, !imaginary);
    if (request->part != CLR_BOTH_PARTS) return fields;
    return fields | (fields & FIELD_X ? FIELD_Y : 0) | (fields & FIELD_XX ? FIELD_YY : 0);
}

/* Floats that a conversion would only widen are added as they are, in narrower cells. */
static int element_type(const clr_request *request) {
    const int own = request->arrays[CLR_X].dtype.type, type = clr_element_dtype(request).type;
    const clr_array *y = &request->arrays[CLR_Y];
    const bool widens =
        TYPE_IS_FLOAT(own) && TYPE_IS_FLOAT(type) && TYPE_BYTES(own) < TYPE_BYTES(type);
    return widens && (!y->strides_bytes || y->dtype.type == own) ? own : type;
}

static void make_outputs(const clr_request *request, const clr_result_form *form,
                         clr_grouping *grouping) {
    const bool imaginary = request->part == CLR_IMAGINARY_PART;
    grouping->output_count = form->count;
    for (int k = 0; k < form->count; k++)
        grouping->outputs[k] = (output_form){.formula = request->statistics[k]->formula,
                                             .of = clr_sum_of(request->statistics[k]),
                                             .type = form->dtypes[k].type};
    output_form *first = grouping->outputs;
    /* The imaginary parts of real elements are zeros, as is a sum that the cells lack. */
    if (imaginary && !request->arrays[CLR_X].dtype.is_complex) first->of = OF_Y;
    first->has_initial = request->initial != NULL;
    if (request->initial) first->initial = clr_initial_bits(request, imaginary, first->type);
}

void clr_make_grouped_recipe(const clr_request *request, const clr_result_form *form,
                             clr_grouped_recipe *recipe) {
    clr_request *own = &recipe->request;
    *own = *request;
    own->convert = (clr_dtype){.type = element_type(request)};

    /* The count tells an extreme from an empty cell. Without labels most calls ask for it anyway,
     * and giving it to all of them lets a device build one program. */
    int fields = clr_fields_of(request);
    if (fields & FIELDS_OF_KEYS || request->domain == CLR_OVER_AXES) fields |= FIELD_COUNT;
    if (request->arrays[CLR_X].dtype.is_complex) fields = take_complex_apart(own, fields);
    if (own->arrays[CLR_Y].strides_bytes) fields |= FIELD_PAIRS;

    axis_order order;
    order_axes(request, &order);
    reorder(&order, recipe);
    recipe->grouping = (clr_grouping){.request = own,
                                      .fields = fields,
                                      .groups = form->shape[request->axis_count],
                                      .labels = own->groups.labels,
                                      .offsets = own->groups.offsets,
                                      .groups_first = order.groups_first};
    make_outputs(request, form, &recipe->grouping);
}

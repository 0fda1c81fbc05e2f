#include "plan/layout.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/tuning.h"
#include "plan/results.h"

i64 clr_pitch(const clr_dimension *dimension) {
    const i64 stride = dimension->stride[CLR_X];
    return stride == 0 || dimension->extent < 2 ? INT64_MAX : llabs(stride);
}

static bool continues(const clr_dimension *inner, const clr_dimension *outer) {
    for (int k = 0; k < CLR_OPERANDS; k++) {
        i64 next = 0;
        if (__builtin_mul_overflow(inner->stride[k], inner->extent, &next) ||
            next != outer->stride[k])
            return false;
    }
    return true;
}

void clr_append_dimension(clr_dimensions *dimensions, const clr_dimension *outer) {
    if (dimensions->count == 0) {
        dimensions->items = 1;
        memset((void *)dimensions->seams, 0, sizeof dimensions->seams);
    }
    clr_dimension *last = dimensions->count ? &dimensions->at[dimensions->count - 1] : NULL;
    if (last && outer->extent == 1) return;
    dimensions->items *= outer->extent;
    if (last && last->extent == 1)
        *last = *outer;
    else if (last && continues(last, outer))
        last->extent *= outer->extent;
    else
        dimensions->at[dimensions->count++] = *outer;
}

clr_dimension clr_dimension_of(const clr_array *arrays, int array_count, const i64 *shape,
                               int axis) {
    clr_dimension dimension = {.extent = shape[axis]};
    for (int k = 0; k < array_count; k++)
        if (arrays[k].strides_bytes) dimension.stride[k] = arrays[k].strides_bytes[axis];
    return dimension;
}

int clr_list_axes(const clr_request *request, bool reduced, bool sorted, int *axes) {
    int count = 0;
    for (int axis = 0; axis < request->axis_count; axis++)
        if (clr_is_reduced(request, axis) == reduced) axes[count++] = axis;
    if (sorted && count > 1) clr_sort_by_pitch(request, axes, count);
    return count;
}

/* The innermost dimension: the components of a complex number where `reduced` has them, else 1. */
static clr_dimension component_dimension(const clr_request *request, const clr_recipe *recipe,
                                         bool reduced) {
    const clr_components how = recipe->components;
    if (how == CLR_COMPONENTS_CROSSED && !reduced)
        return (clr_dimension){.extent = 2, .stride[CLR_INDEX] = 2};
    if (how == CLR_WHOLE || (how == CLR_COMPONENTS_KEPT) == reduced)
        return (clr_dimension){.extent = 1};

    const clr_dtype x = request->arrays[CLR_X].dtype;
    clr_dimension dimension = {.extent = 2};
    dimension.stride[CLR_X] = x.is_complex ? TYPE_BYTES(x.type) : 0;
    dimension.stride[CLR_INDEX] =
        how == CLR_COMPONENTS_CROSSED || recipe->hides_complex_nan || !x.is_complex;
    return dimension;
}

static void lay_out_kept(const clr_request *request, const clr_recipe *recipe, clr_layout *layout) {
    int axes[CLR_MAX_AXES];
    const int count =
        clr_list_axes(request, false, !request->sink && !request->results_in_c_order, axes);
    const clr_dimension components = component_dimension(request, recipe, false);
    layout->kept.count = 0;
    clr_append_dimension(&layout->kept, &components);
    i64 results = 1;
    for (int k = count - 1; k >= 0; k--) {
        const clr_dimension dimension =
            clr_dimension_of(request->arrays, CLR_ARRAYS, request->shape, axes[k]);
        clr_append_dimension(&layout->kept, &dimension);
        layout->result_strides[axes[k]] = results;
        results *= dimension.extent;
    }
}

/* With `sorted`, the dimensions follow memory, and run forwards through it. */
static void lay_out_reduced(const clr_request *request, const clr_recipe *recipe, bool sorted,
                            clr_layout *layout) {
    i64 index_strides[CLR_MAX_AXES], positions = recipe->indexed;
    for (int axis = request->axis_count - 1; axis >= 0; axis--) {
        index_strides[axis] = positions;
        if (clr_is_reduced(request, axis)) positions *= request->shape[axis];
    }
    for (int k = 0; k < CLR_OPERANDS; k++)
        layout->offset[k] = k < CLR_ARRAYS ? request->arrays[k].at.offset_bytes : 0;

    int axes[CLR_MAX_AXES];
    const int count = clr_list_axes(request, true, sorted, axes);
    const clr_dimension components = component_dimension(request, recipe, true);
    layout->reduced.count = 0;
    clr_append_dimension(&layout->reduced, &components);
    for (int k = count - 1; k >= 0; k--) {
        clr_dimension dimension =
            clr_dimension_of(request->arrays, CLR_ARRAYS, request->shape, axes[k]);
        dimension.stride[CLR_INDEX] = index_strides[axes[k]];
        if (sorted && dimension.stride[CLR_X] < 0 && dimension.extent > 1) {
            for (int operand = 0; operand < CLR_OPERANDS; operand++) {
                layout->offset[operand] += (dimension.extent - 1) * dimension.stride[operand];
                dimension.stride[operand] = -dimension.stride[operand];
            }
        }
        clr_append_dimension(&layout->reduced, &dimension);
        layout->result_strides[axes[k]] = 0;
    }
    for (int k = 0; k < CLR_ARRAYS; k++) layout->reduced.seams[k] = request->arrays[k].seams;
}

clr_status clr_make_layout(const clr_request *request, const clr_recipe *recipe, clr_layout *layout,
                           clr_error *error) {
    /* No later product of extents can then overflow. A complex product has four terms. */
    i64 terms = recipe->components == CLR_WHOLE ? 1 : 4;
    for (int axis = 0; axis < request->axis_count; axis++)
        if (__builtin_mul_overflow(terms, greater(request->shape[axis], 1), &terms))
            return clr_fail(error, CLR_BAD_VALUE, "the array has too many elements to count");

    lay_out_kept(request, recipe, layout);
    lay_out_reduced(request, recipe, !clr_has_seams(request), layout);
    /* A kernel can follow the index through two dimensions. In C order it needs only one. */
    if (recipe->indexed && layout->reduced.count > 2)
        lay_out_reduced(request, recipe, false, layout);
    return CLR_OK;
}

i64 clr_items_within_pages(const clr_layout *layout) {
    const clr_dimensions *kept = &layout->kept, *reduced = &layout->reduced;
    i64 items = 1;
    for (int d = 0; d < kept->count + reduced->count; d++) {
        const clr_dimension *at = d < kept->count ? &kept->at[d] : &reduced->at[d - kept->count];
        const i64 step = greater(llabs(at->stride[CLR_X]), 1);
        items = lesser(items * lesser(at->extent, divide_up(CLR_PAGE_BYTES, step)), CLR_PAGE_BYTES);
    }
    return items * TILE_PAGES_PER_UNIT;
}

static const clr_seam *piece_at(const clr_seams *seams, i64 position) {
    i64 low = 0, high = seams->count - 1;
    while (low < high) {
        const i64 middle = (low + high) / 2;
        if (seams->pieces[middle].end <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return &seams->pieces[low];
}

void clr_take_box(const clr_dimensions *from, i64 position, clr_box_limits limits, clr_box *box) {
    *box = (clr_box){.items = 1};
    for (int d = 0; d < CLR_BOX_DIMENSIONS; d++) box->at[d].extent = 1;
    for (int k = 0; k < CLR_OPERANDS; k++) {
        if (!from->seams[k]) continue;
        const clr_seam *piece = piece_at(from->seams[k], position);
        box->offset[k] = piece->shift_bytes;
        limits.items = lesser(limits.items, piece->end - position);
    }

    bool growing = true;
    for (int d = 0; d < from->count; d++) {
        const clr_dimension *dimension = &from->at[d];
        const i64 start = position ? position % dimension->extent : 0;
        if (position) position /= dimension->extent;
        for (int k = 0; k < CLR_OPERANDS; k++) box->offset[k] += start * dimension->stride[k];
        if (!growing || d >= limits.dimensions) continue;

        const i64 step =
            greater(llabs(dimension->stride[CLR_X]),
                    greater(llabs(dimension->stride[CLR_Y]), llabs(dimension->stride[CLR_MASK])));
        i64 extent =
            lesser(dimension->extent - start, greater(limits.items / greater(box->items, 1), 1));
        if ((extent - 1) * step > limits.span_bytes) extent = limits.span_bytes / step + 1;
        limits.span_bytes -= (extent - 1) * step;
        box->at[box->count] = *dimension;
        box->at[box->count++].extent = extent;
        box->items *= extent;
        growing = extent == dimension->extent;
    }
}

#include "plan/results.h"

#include <stdlib.h>

clr_status clr_shape_results(const clr_request *request, clr_result_form *form, clr_error *error) {
    CLR_TRY(clr_result_dtypes(request, form->dtypes, error));
    form->count = request->sink ? 0 : request->statistic_count;
    form->axis_count = request->axis_count + 1;
    for (int axis = 0; axis < request->axis_count; axis++)
        form->shape[axis] = clr_is_reduced(request, axis) && request->domain != CLR_IN_WINDOWS
                                ? 1
                                : request->shape[axis];
    if (request->domain == CLR_IN_WINDOWS && request->windows.length)
        form->shape[clr_scan_axis(request)] = request->windows.entries;
    form->shape[request->axis_count] = request->domain == CLR_BY_GROUPS ? request->groups.count : 1;

    /* The strides of an empty result must not overflow either. */
    i64 span_bytes = 2 * sizeof(double);
    bool fits = true;
    form->items = 1;
    for (int axis = 0; axis < form->axis_count && fits; axis++) {
        fits = !__builtin_mul_overflow(span_bytes, greater(form->shape[axis], 1), &span_bytes);
        if (fits) form->items *= form->shape[axis];
    }
    if (fits && form->items <= CLR_MOST_RESULT_ITEMS) return CLR_OK;
    return clr_fail(error, CLR_NO_MEMORY, "the result is too large for any memory");
}

void clr_order_results(clr_result_form *form, const int *order) {
    i64 stride = 1;
    for (int k = form->axis_count - 1; k >= 0; k--) {
        form->strides[order[k]] = stride;
        stride *= greater(form->shape[order[k]], 1);
    }
}

/* An axis that is broadcast, or has one element, has no step and counts as the outermost. */
static i64 pitch_of(const clr_request *request, int axis) {
    const i64 stride = request->arrays[CLR_X].strides_bytes[axis];
    return stride && request->shape[axis] > 1 ? llabs(stride) : INT64_MAX;
}

void clr_sort_by_pitch(const clr_request *request, int *axes, int count) {
    for (int sorted = 1; sorted < count; sorted++) {
        const int axis = axes[sorted];
        int at = sorted;
        for (; at > 0 && pitch_of(request, axes[at - 1]) < pitch_of(request, axis); at--)
            axes[at] = axes[at - 1];
        axes[at] = axis;
    }
}

clr_array clr_dense_result(const clr_result_form *form, clr_dtype dtype, clr_location at,
                           i64 *strides_bytes) {
    for (int axis = 0; axis < form->axis_count; axis++)
        strides_bytes[axis] = form->strides[axis] * clr_dtype_bytes(dtype);
    return (clr_array){at, strides_bytes, dtype, NULL};
}

bool clr_has_strides_of(const clr_result_form *form, const clr_array *array) {
    for (int axis = 0; axis < form->axis_count; axis++)
        if (form->shape[axis] > 1 &&
            array->strides_bytes[axis] != form->strides[axis] * clr_dtype_bytes(array->dtype))
            return form->items == 0;
    return true;
}

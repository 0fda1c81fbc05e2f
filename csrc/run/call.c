#include "run/call.h"

#include "kernels/tuning.h"
#include "plan/grouped/problem.h"
#include "run/grouped_call.h"
#include "run/placement.h"
#include "run/reduce/reduce.h"
#include "run/scan/scan.h"
#include "run/select/select.h"

static bool has_sound_operands(const clr_request *request) {
    bool takes_y = false;
    for (int k = 0; k < request->statistic_count; k++)
        takes_y |= clr_takes_y(request->statistics[k]);
    const int count = 1 + takes_y + is_weighted(clr_fields_of(request));
    const clr_dtype x = request->arrays[CLR_X].dtype;
    for (int k = CLR_Y; k <= CLR_Z; k++) {
        const clr_array *other = &request->arrays[k];
        if ((other->strides_bytes != NULL) != (k < count)) return false;
        if (k < count && request->convert.type == CLR_NO_TYPE &&
            (other->dtype.type != x.type || other->dtype.is_complex != x.is_complex))
            return false;
    }
    return true;
}

static bool can_move(const clr_request *request) {
    const int axes = __builtin_popcountll(request->reduced_axes);
    return request->statistic_count == 1 && request->statistics[0]->traits & MOVABLE &&
           (axes == 1 || (axes == request->axis_count && !request->windows.length &&
                          !clr_lists_bounds(request))) &&
           !(request->windows.carry && clr_lists_bounds(request)) &&
           !request->arrays[CLR_SECOND_MASK].strides_bytes && !request->sink;
}

/* Fractions go with a statistic of ranks, and that with no other. */
static bool has_sound_quantiles(const clr_request *request) {
    const clr_quantiles *quantiles = &request->quantiles;
    if (!(clr_fields_of(request) & FIELD_RANKS))
        return !quantiles->fractions && !quantiles->reading;
    if (request->domain == CLR_IN_WINDOWS)
        return quantiles->fractions && quantiles->axis_count == 0 && !quantiles->reading;
    return quantiles->fractions && request->statistic_count == 1 && !request->sink &&
           !request->lender && request->convert.type == CLR_NO_TYPE;
}

static bool suits_seams(const clr_request *request) {
    bool suits = clr_stays_on_host(request) && request->domain != CLR_IN_WINDOWS &&
                 clr_is_reduced(request, 0) && !request->convert.is_complex;
    for (int k = 0; k < CLR_ARRAYS; k++) suits &= !request->arrays[k].dtype.is_complex;
    for (int axis = 1; axis < request->axis_count; axis++) suits &= request->shape[axis] == 1;
    return suits;
}

static clr_status begin_plain(clr_call *call, clr_error *error) {
    const clr_request *request = call->request;
    CLR_TRY(clr_prepare(request, &call->problem, error));
    CLR_TRY(clr_shape_results(request, &call->results, error));
    for (int axis = 0; axis < request->axis_count; axis++)
        call->results.strides[axis] = call->problem.layout.result_strides[axis];
    call->results.strides[request->axis_count] = 0;
    return CLR_OK;
}

/* A scan writes any strides, and is quickest with those of x. */
static void order_scan_results(const clr_request *request, clr_result_form *form) {
    int order[CLR_RESULT_AXES];
    for (int axis = 0; axis < form->axis_count; axis++) order[axis] = axis;
    if (!request->results_in_c_order && __builtin_popcountll(request->reduced_axes) == 1)
        clr_sort_by_pitch(request, order, request->axis_count);
    clr_order_results(form, order);
}

static clr_family family_for(const clr_request *request) {
    if (request->domain == CLR_IN_WINDOWS) return CLR_SCAN_LOOPS;
    if (request->quantiles.fractions) return CLR_SELECT_LOOPS;
    const bool is_plain =
        request->domain == CLR_OVER_AXES && !request->in_cells && clr_has_plain_state(request);
    return is_plain ? CLR_PLAIN_LOOPS : CLR_GROUPED_LOOPS;
}

clr_status clr_begin_call(const clr_request *request, clr_call *call, clr_error *error) {
    call->request = request;
    call->family = family_for(request);
    if (!has_sound_operands(request) || !has_sound_quantiles(request) ||
        (call->family == CLR_SCAN_LOOPS && !can_move(request)) ||
        (call->family == CLR_GROUPED_LOOPS && !clr_suits_cells(request)) ||
        (clr_has_seams(request) && !suits_seams(request)))
        return clr_fail(error, CLR_BAD_VALUE, "wrong operands for %s",
                        request->statistics[0]->name);
    if (request->ddof - request->ddof != 0)
        return clr_fail(error, CLR_BAD_VALUE, "ddof must be finite");

    if (call->family == CLR_PLAIN_LOOPS) return begin_plain(call, error);
    CLR_TRY(clr_shape_results(request, &call->results, error));
    if (call->family == CLR_SELECT_LOOPS)
        return clr_shape_quantiles(request, &call->results, error);
    if (call->family == CLR_SCAN_LOOPS)
        order_scan_results(request, &call->results);
    else
        clr_order_grouped_results(request, &call->results);
    return CLR_OK;
}

/* Reductions bring results to the host from anywhere, and leave only a lone one on their device. */
bool clr_can_write_on(const clr_call *call, const dev_context *context) {
    const bool is_beside_x = context == clr_context_of(&call->request->arrays[CLR_X]);
    if (call->family == CLR_SCAN_LOOPS) return is_beside_x;
    if (!context) return true;
    return is_beside_x && call->results.count == 1 &&
           (call->family != CLR_GROUPED_LOOPS || clr_cells_finish_on_device(call));
}

bool clr_can_write(const clr_call *call, const clr_array *results) {
    const clr_result_form *form = &call->results;
    /* A device keeps its quantiles for the host until it has them all. */
    if (call->family == CLR_SELECT_LOOPS && form->count && !results->at.buffer &&
        !clr_stays_on_host(call->request) && form->items > RESULT_TILE_BYTES / (i64)sizeof(u64))
        return false;
    for (int k = 0; k < form->count; k++) {
        const clr_array *result = &results[k];
        const clr_dtype has = result->dtype;
        if (has.type != form->dtypes[k].type || has.is_complex != form->dtypes[k].is_complex ||
            has.swapped ||
            !clr_is_aligned(result, form->axis_count, form->shape, TYPE_BYTES(has.type)) ||
            !clr_can_write_on(call, clr_context_of(result)) ||
            (call->family != CLR_SCAN_LOOPS && !clr_has_strides_of(form, result)))
            return false;
    }
    return true;
}

clr_status clr_run_call(const clr_call *call, const clr_array *results, clr_report *report,
                        clr_error *error) {
    if (call->family == CLR_GROUPED_LOOPS) return clr_run_cells(call, results, report, error);
    if (call->family == CLR_SCAN_LOOPS) return clr_scan(call->request, results, report, error);
    if (call->family == CLR_SELECT_LOOPS)
        return clr_select(call->request, &call->results, results, report, error);
    clr_location by_formula[PLAIN_FORMULAS] = {{0}};
    for (int k = 0; k < call->results.count; k++)
        by_formula[call->problem.recipe.formulas[k]] = results[k].at;
    return clr_reduce(&call->problem, by_formula, report, error);
}

/* The arrays and scalars that take the results of compute(). */
#include "python/call.h"

static bool is_flattened(const clr_request *request) {
    return request->domain == CLR_IN_WINDOWS && __builtin_popcountll(request->reduced_axes) > 1;
}

static void add_axis(py_axes *axes, int source, i64 length) {
    axes->shape[axes->count] = length;
    axes->source[axes->count++] = source;
}

/* The axes of any q come first. The groups stand where the first reduced axis stood. */
void py_result_axes(const py_call *call, const clr_result_form *form, py_axes *axes) {
    const clr_request *request = &call->request;
    const int groups = request->axis_count;
    axes->count = 0;
    if (is_flattened(request)) {
        add_axis(axes, request->axis_count - 1, form->items);
        return;
    }
    for (int axis = groups + 1; axis < form->axis_count; axis++)
        add_axis(axes, axis, form->shape[axis]);
    const int first_reduced = request->reduced_axes ? __builtin_ctzll(request->reduced_axes) : 0;
    const bool keeps_all = call->keepdims || request->domain == CLR_IN_WINDOWS;
    for (int axis = 0; axis <= request->axis_count; axis++) {
        if (request->domain == CLR_BY_GROUPS && axis == first_reduced)
            add_axis(axes, groups, form->shape[groups]);
        if (axis < request->axis_count && (keeps_all || !clr_is_reduced(request, axis)))
            add_axis(axes, axis, form->shape[axis]);
    }
}

/* Result k goes to an array that Python holds. */
static bool aim_at(const py_call *call, const clr_result_form *form, const py_axes *axes,
                   const py_operand *operand, int k, py_results *results) {
    if (!py_same_unit(operand->array.dtype, form->dtypes[k])) return false;
    if (operand->axis_count != axes->count) return py_refuse("shape of out");
    i64 *strides_bytes = results->strides_bytes[k];
    memset(strides_bytes, 0, (size_t)form->axis_count * sizeof *strides_bytes);
    for (int axis = 0; axis < axes->count; axis++) {
        if (operand->shape[axis] != axes->shape[axis]) return py_refuse("shape of out");
        strides_bytes[axes->source[axis]] = operand->strides_bytes[axis];
    }
    for (int axis = 0; is_flattened(&call->request) && axis < form->axis_count; axis++)
        strides_bytes[axis] = form->strides[axis] * operand->strides_bytes[0];
    results->destination.arrays[k] =
        (clr_array){operand->array.at, strides_bytes, operand->array.dtype, NULL};
    return true;
}

/* Dense, in the order of the form. Libraries of CUDA arrays get their groups in C order. */
static void choose_strides(const py_call *call, const clr_result_form *form, const py_axes *axes,
                           clr_dtype dtype, npy_intp *strides_bytes) {
    const bool in_c_order =
        form->items == 0 || (call->make && call->request.domain != CLR_OVER_AXES);
    i64 dense = 1;
    for (int axis = axes->count - 1; axis >= 0; axis--) {
        const i64 stride = in_c_order ? dense : greater(form->strides[axes->source[axis]], 1);
        strides_bytes[axis] = stride * clr_dtype_bytes(dtype);
        dense *= greater(axes->shape[axis], 1);
    }
}

static bool make_result(const py_call *call, const clr_result_form *form, const py_axes *axes,
                        int k, py_results *results) {
    clr_dtype dtype = form->dtypes[k];
    if (call->dtype.type != CLR_NO_TYPE &&
        (k == 0 || (TYPE_IS_FLOAT(dtype.type) && !call->dtype.time.kind)))
        dtype = call->dtype;
    if (!call->make && axes->count == 0) {
        const clr_location scalar = {NULL, (i64)(uintptr_t)results->scalars[k]};
        results->destination.arrays[k] =
            clr_dense_result(form, dtype, scalar, results->strides_bytes[k]);
        return true;
    }

    npy_intp strides_bytes[CLR_RESULT_AXES];
    choose_strides(call, form, axes, dtype, strides_bytes);
    PyObject *made =
        call->make ? PyObject_CallFunction(
                         call->make, "NNN", PyArray_IntTupleFromIntp(axes->count, axes->shape),
                         PyArray_IntTupleFromIntp(axes->count, strides_bytes), py_new_dtype(dtype))
                   : PyArray_NewFromDescr(&PyArray_Type, py_new_dtype(dtype), axes->count,
                                          axes->shape, strides_bytes, NULL, 0, NULL);
    results->objects[k] = made;
    py_operand operand;
    if (!made || !py_read_operand(call->module, made, &operand)) return false;
    results->held[k] = operand.array.at.buffer;
    return aim_at(call, form, axes, &operand, k, results);
}

bool py_make_results(const py_call *call, const clr_result_form *form, py_results *results) {
    clr_destination *destination = &results->destination;
    results->count = form->count;
    for (int k = 0; k < form->count; k++) {
        results->objects[k] = NULL;
        results->held[k] = NULL;
    }
    destination->drops_imaginary = call->dtype.type != CLR_NO_TYPE && !call->dtype.is_complex;
    destination->overlap = call->out && !call->request.lender ? py_overlap(call) : CLR_APART;
    destination->may_overflow = call->out && clr_may_overflow(&call->request);
    destination->stays_if_empty =
        call->out && !call->fills_empty && clr_refuses_empty(&call->request);

    py_axes axes;
    py_result_axes(call, form, &axes);
    if (call->out) {
        if (form->count != 1) return py_refuse("out");
        results->objects[0] = Py_NewRef(call->out);
        return aim_at(call, form, &axes, &call->operands[PY_OUT], 0, results);
    }
    for (int k = 0; k < form->count; k++)
        if (!make_result(call, form, &axes, k, results)) return false;
    return true;
}

static PyObject *result_object(const py_results *results, int k) {
    if (results->objects[k]) return Py_NewRef(results->objects[k]);
    PyArray_Descr *descr = py_new_dtype(results->destination.arrays[k].dtype);
    PyObject *scalar = descr ? PyArray_Scalar((void *)results->scalars[k], descr, NULL) : NULL;
    Py_XDECREF(descr);
    return scalar;
}

PyObject *py_pack_results(const py_results *results) {
    if (results->count == 0) Py_RETURN_NONE;
    if (results->count == 1) return result_object(results, 0);
    PyObject *tuple = PyTuple_New(results->count);
    for (int k = 0; tuple && k < results->count; k++) {
        PyObject *object = result_object(results, k);
        if (object)
            PyTuple_SET_ITEM(tuple, k, object);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

void py_drop_results(py_results *results) {
    for (int k = 0; k < results->count; k++) {
        Py_XDECREF(results->objects[k]);
        py_release_buffer(results->held[k]);
    }
}

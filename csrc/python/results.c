/* The arrays and scalars that reduce() returns. */
#include "python/call.h"

typedef struct {
    int axis_count;
    npy_intp shape[CLR_MAX_AXES];
    npy_intp strides_bytes[CLR_MAX_AXES];
    i64 bytes;
} geometry;

clr_dtype py_result_type(const clr_recipe *recipe, int result) {
    return (clr_dtype){(int)recipe->terms.result_type[result], recipe->complex_results, false};
}

static bool measure(const py_call *call, const clr_layout *layout, clr_dtype dtype, geometry *g) {
    const clr_request *request = &call->request;
    const i64 item_bytes = clr_dtype_bytes(dtype);
    i64 room = item_bytes; /* as `bytes`, but with no empty axis */
    g->axis_count = 0;
    g->bytes = item_bytes;
    for (int axis = 0; axis < request->axis_count; axis++) {
        const bool reduced = request->reduced_axes >> axis & 1;
        if (reduced && !call->keepdims) continue;
        const i64 extent = reduced ? 1 : request->shape[axis];
        if (__builtin_mul_overflow(room, greater(extent, 1), &room)) {
            PyErr_SetString(PyExc_MemoryError, "the result is too large for any memory");
            return false;
        }
        g->bytes *= extent;
        g->shape[g->axis_count] = extent;
        g->strides_bytes[g->axis_count++] = reduced ? 1 : layout->result_strides[axis];
    }
    for (int axis = 0; axis < g->axis_count; axis++) g->strides_bytes[axis] *= item_bytes;
    return true;
}

static bool can_write_in_place(const py_operand *out, clr_dtype dtype, const geometry *g) {
    const clr_dtype has = out->array.dtype;
    if (!out->writable || has.type != dtype.type || has.is_complex != dtype.is_complex ||
        has.swapped || out->axis_count != g->axis_count ||
        out->array.at.offset_bytes % TYPE_BYTES(dtype.type))
        return false;
    for (int axis = 0; axis < g->axis_count; axis++)
        if (out->shape[axis] != g->shape[axis] ||
            (g->shape[axis] > 1 && out->strides_bytes[axis] != g->strides_bytes[axis]))
            return false;
    return true;
}

static PyObject *new_view(const py_call *call, clr_dtype dtype, const geometry *g,
                          py_results *results) {
    dev_context *context = dev_buffer_context(call->operands[PY_OUT].array.at.buffer);
    PyObject *buffer = py_allocate_in(call->module, context, g->bytes, true);
    if (!buffer) return NULL;
    results->held = py_open_buffer(call->module, buffer);
    return Py_BuildValue("NiNNN", buffer, 0, PyArray_IntTupleFromIntp(g->axis_count, g->shape),
                         PyArray_IntTupleFromIntp(g->axis_count, g->strides_bytes),
                         py_new_dtype(dtype));
}

/* The view that the call's `make` gives for a result. */
static PyObject *made_view(const py_call *call, clr_dtype dtype, const geometry *g,
                           clr_location *location, py_results *results) {
    PyObject *view = PyObject_CallFunction(
        call->make, "NNN", PyArray_IntTupleFromIntp(g->axis_count, g->shape),
        PyArray_IntTupleFromIntp(g->axis_count, g->strides_bytes), py_new_dtype(dtype));
    py_operand made;
    if (view && py_read_operand(call->module, view, &made)) {
        *location = made.array.at;
        results->held = location->buffer;
        if (g->bytes > 0 && !can_write_in_place(&made, dtype, g))
            PyErr_SetString(PyExc_ValueError, "the array made for the result does not fit it");
        else if (py_same_place(call->operands, &made))
            return view;
    }
    Py_XDECREF(view);
    return NULL;
}

static bool make_result(const py_call *call, const clr_problem *problem, int result, bool lone,
                        py_results *results) {
    const clr_dtype dtype = py_result_type(&problem->recipe, result);
    const py_operand *out = call->out && lone ? &call->operands[PY_OUT] : NULL;
    clr_location *location = &results->locations[result];
    PyObject **object = &results->objects[result];
    geometry g;
    if (!measure(call, &problem->layout, dtype, &g)) return false;

    if (out && can_write_in_place(out, dtype, &g)) {
        *object = Py_NewRef(call->out);
        *location = out->array.at;
    } else if (out && out->array.at.buffer) {
        *object = new_view(call, dtype, &g, results);
        location->buffer = results->held;
    } else if (!out && lone && call->make) {
        *object = made_view(call, dtype, &g, location, results);
    } else if (out || g.axis_count > 0) {
        *object = PyArray_NewFromDescr(&PyArray_Type, py_new_dtype(dtype), g.axis_count, g.shape,
                                       g.bytes ? g.strides_bytes : NULL, NULL, 0, NULL);
        if (*object)
            location->offset_bytes = (i64)(uintptr_t)PyArray_DATA((PyArrayObject *)*object);
    } else {
        location->offset_bytes = (i64)(uintptr_t)results->scalars[result];
        return true;
    }
    return *object != NULL;
}

static int count_results(const clr_problem *problem) {
    int count = 0;
    for (int result = 0; result < PLAIN_FORMULAS; result++)
        count += problem->recipe.terms.result_type[result] >= 0;
    return count;
}

bool py_make_results(const py_call *call, const clr_problem *problem, py_results *results) {
    memset(results->locations, 0, sizeof results->locations);
    memset(results->objects, 0, sizeof results->objects);
    results->held = NULL;
    const bool lone = count_results(problem) == 1;
    for (int result = 0; result < PLAIN_FORMULAS; result++)
        if (problem->recipe.terms.result_type[result] >= 0 &&
            !make_result(call, problem, result, lone, results))
            return false;
    return true;
}

static PyObject *result_object(const clr_problem *problem, const py_results *results, int result) {
    if (results->objects[result]) return Py_NewRef(results->objects[result]);
    PyArray_Descr *descr = py_new_dtype(py_result_type(&problem->recipe, result));
    PyObject *scalar = PyArray_Scalar((void *)results->scalars[result], descr, NULL);
    Py_DECREF(descr);
    return scalar;
}

PyObject *py_pack_results(const clr_problem *problem, const py_results *results) {
    const int count = count_results(problem);
    if (count == 0) Py_RETURN_NONE;
    PyObject *tuple = count > 1 ? PyTuple_New(count) : NULL;
    for (int result = 0, k = 0; (tuple || count == 1) && result < PLAIN_FORMULAS; result++) {
        if (problem->recipe.terms.result_type[result] < 0) continue;
        PyObject *object = result_object(problem, results, result);
        if (count == 1) return object;
        if (object)
            PyTuple_SET_ITEM(tuple, k++, object);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

void py_drop_results(py_results *results) {
    for (int result = 0; result < PLAIN_FORMULAS; result++) Py_XDECREF(results->objects[result]);
    py_release_buffer(results->held);
}

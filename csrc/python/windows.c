/* The options of scans, and window_reach(). */
#include "python/call.h"
#include "run/scan/lineup/lineup.h"

/* A running sum has no fields. */
bool py_read_windows(PyObject *fields, clr_request *request) {
    long long length = 0, min_count = 0, lead = 0;
    if (!PyTuple_Check(fields) || !PyArg_ParseTuple(fields, "|LLL", &length, &min_count, &lead) ||
        (PyTuple_GET_SIZE(fields) > 0 && (min_count < 1 || length < 1)) || lead < -1 ||
        lead >= greater(length, 1))
        return py_refuse("windows");
    request->domain = CLR_IN_WINDOWS;
    request->windows.length = length;
    request->windows.min_count = min_count;
    request->windows.lead = lead;
    return true;
}

static bool read_distance(PyObject *object, bool is_float, u64 *bits) {
    if (is_float) {
        const double distance = PyFloat_AsDouble(object);
        memcpy(bits, &distance, sizeof distance);
        return isfinite(distance) && !signbit(distance);
    }
    *bits = PyLong_AsUnsignedLongLong(object);
    return !PyErr_Occurred();
}

bool py_read_span(PyObject *fields, py_call *call) {
    clr_windows *windows = &call->request.windows;
    PyObject *coordinates = NULL, *behind = NULL, *ahead = NULL;
    int opens_behind = 0, opens_ahead = 0;
    if (!PyTuple_Check(fields) ||
        !PyArg_ParseTuple(fields, "OOOpp", &coordinates, &behind, &ahead, &opens_behind,
                          &opens_ahead) ||
        !py_hold(call, PY_COORDINATES, coordinates) ||
        !py_spread(call, PY_COORDINATES, call->coordinate_strides_bytes, &windows->coordinates))
        return py_refuse("on");
    const bool is_float = TYPE_IS_FLOAT(windows->coordinates.dtype.type);
    clr_distances *span = &windows->span;
    *span = (clr_distances){0, 0, opens_behind, opens_ahead, ahead == Py_None};
    return (read_distance(behind, is_float, &span->behind) && (span->behind || !opens_behind) &&
            (span->ends_with_own || read_distance(ahead, is_float, &span->ahead))) ||
           py_refuse("on");
}

/* Makes all elements one line, if the strides allow. */
static void join_axes(py_call *call) {
    clr_request *request = &call->request;
    py_operand *x = &call->operands[CLR_X], *mask = &call->operands[CLR_MASK];
    clr_dimensions joined;
    joined.count = 0;
    clr_append_dimension(&joined, &(clr_dimension){.extent = 1});
    for (int axis = x->axis_count - 1; axis >= 0; axis--) {
        const i64 mask_stride = py_holds(call, CLR_MASK) ? mask->strides_bytes[axis] : 0;
        clr_append_dimension(
            &joined, &(clr_dimension){x->shape[axis], {x->strides_bytes[axis], mask_stride}});
    }
    if (joined.count > 1) return;
    request->axis_count = x->axis_count = mask->axis_count = 1;
    request->reduced_axes = 1;
    x->shape[0] = mask->shape[0] = joined.items;
    x->strides_bytes[0] = joined.at->stride[0];
    mask->strides_bytes[0] = joined.at->stride[1];
}

/* The host reads labels and coordinates, wherever the elements lie. */
static bool is_for_host(const py_call *call, int slot) {
    const clr_array *array = &call->operands[slot].array;
    return !py_holds(call, slot) ||
           (!array->at.buffer && !array->seams && !array->dtype.is_complex);
}

bool py_complete_windows(py_call *call) {
    clr_request *request = &call->request;
    const int axes = __builtin_popcountll(request->reduced_axes);
    if (axes != 1 && axes == request->axis_count && !request->windows.length &&
        !clr_lists_bounds(request))
        join_axes(call);
    if (!request->reduced_axes || !is_for_host(call, PY_LABELS) ||
        !is_for_host(call, PY_COORDINATES) || clr_has_nan(request->groups.labels.dtype) ||
        py_holds(call, CLR_SECOND_MASK) || (request->lender && clr_lists_bounds(request)))
        return py_refuse("options");
    request->windows.entries = request->shape[clr_scan_axis(request)];
    if (request->convert.type == CLR_NO_TYPE && !py_holds(call, CLR_Y))
        request->convert = request->arrays[CLR_X].dtype;
    return true;
}

static PyObject *reach_of(py_call *call) {
    if (call->request.domain != CLR_IN_WINDOWS ||
        __builtin_popcountll(call->request.reduced_axes) != 1) {
        (void)py_refuse("windows");
        return NULL;
    }
    clr_margins reach;
    clr_error error;
    py_release_gil(&call->watch);
    const clr_status status = clr_window_reach(&call->request, &reach, &error);
    py_take_gil(&call->watch);
    if (status != CLR_OK) return py_raise(call->module, &error);
    return Py_BuildValue("LL", (long long)reach.behind, (long long)reach.ahead);
}

PyObject *py_window_reach(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    if (!py_count_arguments("window_reach", count, PY_ARGUMENTS)) return NULL;
    py_call *call = malloc(sizeof *call);
    if (!call) return PyErr_NoMemory();
    PyObject *answer = py_read_call(module, arguments, call) ? reach_of(call) : NULL;
    py_end_call(call);
    free(call);
    return answer;
}

/* The arguments of reduce(). */
#include "python/call.h"

static bool hold(py_call *call, int slot, PyObject *object) {
    py_operand *operand = &call->operands[slot];
    if (!py_read_operand(call->module, object, operand)) return false;
    call->held |= 1U << slot;
    if (slot == PY_OUT) return !operand->array.at.buffer || py_same_place(call->operands, operand);
    call->request.arrays[slot] = operand->array;
    return slot == CLR_X ||
           (py_same_shape(call->operands, operand) && py_same_place(call->operands, operand));
}

void py_end_call(py_call *call) {
    for (int slot = 0; slot < PY_OPERANDS; slot++)
        if (call->held >> slot & 1) py_release_buffer(call->operands[slot].array.at.buffer);
}

bool py_read_name(PyObject *name, clr_request *request) {
    const char *text = PyUnicode_AsUTF8(name);
    if (!text) return false;
    request->skip_nan = strncmp(text, "nan", 3) == 0;
    if (request->skip_nan) text += 3;
    if (strcmp(text, "describe") == 0) {
        static const char *const described[] = {"count", "sum", "mean", "var", "std", "min", "max"};
        for (int k = 0; k < 7; k++) (void)clr_ask_for(described[k], request);
        return true;
    }
    if (strcmp(text, "totals") == 0) text = "sum";
    if (strcmp(text, "moments") == 0) text = "var";
    return clr_ask_for(text, request) || py_refuse("name of a reduction");
}

/* False, with no exception, unless it is a Python int that names a further axis. */
static bool add_axis(PyObject *object, clr_request *request) {
    int overflow = 0;
    long axis = PyLong_CheckExact(object) ? PyLong_AsLongAndOverflow(object, &overflow) : LONG_MAX;
    if (axis < 0) axis += request->axis_count;
    if (overflow || axis < 0 || axis >= request->axis_count || request->reduced_axes >> axis & 1)
        return false;
    request->reduced_axes |= (u64)1 << axis;
    return true;
}

static bool read_axes(PyObject *axes, clr_request *request) {
    request->reduced_axes = axes == Py_None ? UINT64_MAX : 0;
    if (axes == Py_None) return true;
    if (!PyTuple_CheckExact(axes)) return add_axis(axes, request);
    for (Py_ssize_t k = 0; k < PyTuple_GET_SIZE(axes); k++)
        if (!add_axis(PyTuple_GET_ITEM(axes, k), request)) return false;
    return true;
}

static bool has_elements(const clr_request *request) {
    for (int axis = 0; axis < request->axis_count; axis++)
        if (request->shape[axis] == 0) return false;
    return true;
}

/* Only tabulate() is given a complex one. */
static bool is_mask(clr_dtype dtype) { return dtype.type == TYPE_BOOL || dtype.is_complex; }

static bool read_masks(PyObject *masks, py_call *call) {
    if (!PyTuple_Check(masks) || PyTuple_GET_SIZE(masks) > 2) return py_refuse("masks");
    for (int k = 0; k < PyTuple_GET_SIZE(masks); k++) {
        PyObject *pair = PyTuple_GET_ITEM(masks, k);
        if (!PyTuple_Check(pair) || PyTuple_GET_SIZE(pair) != 2 ||
            !hold(call, CLR_MASK + k, PyTuple_GET_ITEM(pair, 0)) ||
            !is_mask(call->request.arrays[CLR_MASK + k].dtype))
            return py_refuse("masks");
        call->request.mask_keeps[k] = PyTuple_GET_ITEM(pair, 1) == Py_True;
    }
    return true;
}

static bool read_initial(PyObject *initial, py_call *call) {
    if (!PyArray_Check(initial) || !py_read_operand(call->module, initial, &call->initial) ||
        call->initial.axis_count != 0)
        return py_refuse("initial");
    call->request.initial = clr_host_address(call->initial.array.at.offset_bytes);
    call->request.initial_dtype = call->initial.array.dtype;
    return true;
}

static bool read_option(const char *name, PyObject *value, py_call *call) {
    clr_request *request = &call->request;
    if (strcmp(name, "y") == 0) return hold(call, CLR_Y, value);
    if (strcmp(name, "masks") == 0) return read_masks(value, call);
    if (strcmp(name, "convert") == 0) return py_read_dtype(value, &request->convert);
    if (strcmp(name, "result") == 0) return py_read_dtype(value, &request->result);
    if (strcmp(name, "initial") == 0) return read_initial(value, call);
    if (strcmp(name, "out") == 0) {
        call->out = value;
        return hold(call, PY_OUT, value);
    }
    if (strcmp(name, "make") == 0)
        call->make = value;
    else if (strcmp(name, "ddof") == 0)
        request->ddof = PyFloat_AsDouble(value);
    else if (strcmp(name, "sink") == 0)
        request->sink = PyCapsule_GetPointer(value, "clreduce.sink");
    else
        return py_refuse("option");
    return !PyErr_Occurred();
}

/* The caller's dict keeps the operands alive through the call. */
static bool read_options(PyObject *options, py_call *call) {
    if (options == Py_None) return true;
    if (!PyDict_Check(options)) return py_refuse("options");
    PyObject *key = NULL, *value = NULL;
    for (Py_ssize_t position = 0; PyDict_Next(options, &position, &key, &value);) {
        const char *name = PyUnicode_AsUTF8(key);
        if (!name || !read_option(name, value, call)) return false;
    }
    return true;
}

bool py_read_call(PyObject *module, PyObject *const *arguments, bool checked, py_call *call) {
    clr_request *request = &call->request;
    call->module = module;
    call->held = 0;
    call->out = call->make = NULL;
    *request = (clr_request){.convert.type = CLR_NO_TYPE, .result.type = CLR_NO_TYPE};
    if (!py_read_name(arguments[0], request) || !hold(call, CLR_X, arguments[1])) return false;
    request->axis_count = call->operands[CLR_X].axis_count;
    request->shape = call->operands[CLR_X].shape;
    request->vector = arguments[4] == Py_None ? -1 : arguments[4] == Py_True;

    if (!read_axes(arguments[2], request)) return checked && py_refuse("axes");
    if (!checked &&
        (!PyBool_Check(arguments[3]) || !has_elements(request) ||
         (PyTuple_Check(arguments[2]) && request->statistics[0]->fields & FIELD_POSITION)))
        return false;
    const int keepdims = PyObject_IsTrue(arguments[3]);
    call->keepdims = keepdims > 0;
    if (keepdims < 0 || !py_optional_text(arguments[5], &request->device) ||
        !py_begin_watch(arguments[6], &call->watch, &request->watcher) ||
        !read_options(arguments[7], call))
        return false;
    request->timed = call->watch.on_run != NULL;
    return py_read_settings(&request->settings);
}

/* From the arguments of compute() to a request. */
#include "kernels/grouped/scatter/job.h"
#include "python/call.h"

bool py_hold(py_call *call, int slot, PyObject *object) {
    if (py_holds(call, slot)) return py_refuse("options");
    const bool is_in_pieces = PyList_Check(object) && slot <= PY_LABELS;
    if (!(is_in_pieces ? py_read_pieces : py_read_operand)(call->module, object,
                                                           &call->operands[slot]))
        return false;
    call->objects[slot] = object;
    call->held |= 1U << slot;
    return true;
}

static bool hold_beside_x(py_call *call, int slot, PyObject *object) {
    const py_operand *operand = &call->operands[slot];
    if (!py_hold(call, slot, object)) return false;
    call->request.arrays[slot] = operand->array;
    return py_same_shape(call->operands, operand) && py_same_place(call->operands, operand);
}

void py_end_call(py_call *call) {
    if (call->request.lender) py_repay(&call->lender);
    for (int slot = 0; slot < PY_OPERANDS; slot++) {
        if (!py_holds(call, slot)) continue;
        py_release_buffer(call->operands[slot].array.at.buffer);
        if (call->operands[slot].array.seams) free((void *)call->operands[slot].array.seams);
    }
}

static bool add_statistic(PyObject *name, clr_request *request) {
    const char *text = PyUnicode_AsUTF8(name);
    return (text && clr_ask_for(text, request)) || py_refuse("name of a statistic");
}

bool py_read_names(PyObject *names, clr_request *request) {
    if (!PyTuple_Check(names)) return add_statistic(names, request);
    for (Py_ssize_t k = 0; k < PyTuple_GET_SIZE(names); k++)
        if (!add_statistic(PyTuple_GET_ITEM(names, k), request)) return false;
    return request->statistic_count > 0 || py_refuse("name of a statistic");
}

static bool add_axis(PyObject *object, clr_request *request) {
    int overflow = 0;
    long axis = PyLong_CheckExact(object) ? PyLong_AsLongAndOverflow(object, &overflow) : LONG_MAX;
    if (axis < 0) axis += request->axis_count;
    if (overflow || axis < 0 || axis >= request->axis_count || clr_is_reduced(request, (int)axis))
        return py_refuse("axes");
    request->reduced_axes |= (u64)1 << axis;
    return true;
}

static bool read_axes(PyObject *axes, clr_request *request) {
    if (axes == Py_None) {
        for (int axis = 0; axis < request->axis_count; axis++)
            request->reduced_axes |= (u64)1 << axis;
        return true;
    }
    if (!PyTuple_CheckExact(axes)) return add_axis(axes, request);
    for (Py_ssize_t k = 0; k < PyTuple_GET_SIZE(axes); k++)
        if (!add_axis(PyTuple_GET_ITEM(axes, k), request)) return false;
    return true;
}

/* ---- The options ---- */

static bool read_masks(PyObject *masks, py_call *call) {
    if (!PyTuple_Check(masks) || PyTuple_GET_SIZE(masks) > 2) return py_refuse("masks");
    for (int k = 0; k < PyTuple_GET_SIZE(masks); k++) {
        PyObject *pair = PyTuple_GET_ITEM(masks, k);
        if (!PyTuple_Check(pair) || PyTuple_GET_SIZE(pair) != 2 ||
            !hold_beside_x(call, CLR_MASK + k, PyTuple_GET_ITEM(pair, 0)) ||
            call->request.arrays[CLR_MASK + k].dtype.type != TYPE_BOOL)
            return py_refuse("masks");
        call->request.mask_keeps[k] = PyTuple_GET_ITEM(pair, 1) == Py_True;
    }
    return true;
}

/* A Python int or float that a double holds exactly. */
static bool read_number(PyObject *object, double *number) {
    const bool is_integer = PyLong_CheckExact(object) || PyBool_Check(object);
    if (!is_integer && !PyFloat_CheckExact(object)) return py_refuse("number");
    *number = PyFloat_AsDouble(object);
    return !is_integer || (!PyErr_Occurred() && fabs(*number) < 0x1p53) || py_refuse("number");
}

static bool read_initial(PyObject *initial, py_call *call) {
    clr_request *request = &call->request;
    request->initial = call->initial;
    if (!PyArray_CheckExact(initial)) {
        request->initial_dtype = (clr_dtype){.type = TYPE_F64};
        return read_number(initial, (double *)call->initial);
    }
    PyArrayObject *array = (PyArrayObject *)initial;
    if (!py_read_dtype((PyObject *)PyArray_DESCR(array), &request->initial_dtype) ||
        PyArray_NDIM(array) != 0)
        return py_refuse("initial");
    memcpy(call->initial, PyArray_DATA(array), (size_t)PyArray_ITEMSIZE(array));
    return true;
}

bool py_spread(const py_call *call, int slot, i64 *strides_bytes, clr_array *array) {
    const py_operand *operand = &call->operands[slot];
    const clr_request *request = &call->request;
    if (operand->axis_count != __builtin_popcountll(request->reduced_axes)) return false;
    for (int axis = 0, own = 0; axis < request->axis_count; axis++) {
        strides_bytes[axis] = 0;
        if (!clr_is_reduced(request, axis)) continue;
        if (operand->shape[own] != request->shape[axis]) return false;
        strides_bytes[axis] = operand->strides_bytes[own++];
    }
    *array = operand->array;
    array->strides_bytes = strides_bytes;
    return true;
}

/* Whether kernels can read it as an array of 64-bit words. */
static bool is_line_of_words(const py_operand *line) {
    const clr_dtype dtype = line->array.dtype;
    return line->axis_count == 1 && !line->array.seams && TYPE_BYTES(dtype.type) == sizeof(i64) &&
           !dtype.is_complex && !dtype.swapped &&
           (line->shape[0] == 1 || line->strides_bytes[0] == sizeof(i64)) &&
           line->array.at.offset_bytes % (i64)sizeof(i64) == 0;
}

static bool take_offsets(py_call *call) {
    const py_operand *offsets = &call->operands[PY_LABELS];
    clr_groups *groups = &call->request.groups;
    groups->offsets = offsets->array;
    return is_line_of_words(offsets) && offsets->shape[0] - 1 == groups->count &&
           offsets->array.dtype.type == TYPE_I64;
}

static bool read_bins(PyObject *fields, py_call *call) {
    const py_operand *bounds = &call->operands[PY_BOUNDS];
    PyObject *object = NULL;
    int first = 0;
    if (!PyTuple_Check(fields) || !PyArg_ParseTuple(fields, "Oi", &object, &first) || first < 0 ||
        !py_hold(call, PY_BOUNDS, object) || !py_same_place(call->operands, bounds) ||
        !is_line_of_words(bounds) || bounds->shape[0] < 2 || bounds->shape[0] > CLR_MOST_BINS + 1)
        return py_refuse("bins");
    call->request.groups.bins = (clr_bins){(int)bounds->shape[0] - 1, first, bounds->array};
    return true;
}

/* Labels are integers, unless they are the values for bins. */
static bool has_sound_labels(const clr_request *request) {
    const clr_groups *groups = &request->groups;
    const clr_dtype own = groups->labels.dtype;
    if (!groups->bins.count) return !clr_has_nan(own);
    const int bound_type = groups->bins.bounds.dtype.type;
    return groups->labels.strides_bytes && !own.is_complex && !own.time.kind &&
           (bound_type == TYPE_F64 || bound_type == own.type) &&
           __builtin_popcountll(request->reduced_axes) == request->axis_count;
}

static bool read_groups(PyObject *fields, py_call *call) {
    PyObject *values = NULL;
    long long count = 0;
    int are_offsets = 0;
    if (!PyTuple_Check(fields) || !PyArg_ParseTuple(fields, "OLp", &values, &count, &are_offsets) ||
        count < 0 || !py_hold(call, PY_LABELS, values))
        return py_refuse("groups");
    if (call->request.domain != CLR_IN_WINDOWS) call->request.domain = CLR_BY_GROUPS;
    call->request.groups.count = count;
    return (are_offsets ? take_offsets(call)
                        : py_spread(call, PY_LABELS, call->label_strides_bytes,
                                    &call->request.groups.labels)) ||
           py_refuse("groups");
}

/* Once the labels and `out` are known: a list or an addend has to fit them. */
static bool complete_groups(py_call *call) {
    clr_groups *groups = &call->request.groups;
    const py_operand *list = &call->operands[PY_LIST], *addend = &call->operands[PY_ADDEND];
    const py_operand *out = &call->operands[PY_OUT];
    if (!py_same_place(call->operands, &call->operands[PY_LABELS]) ||
        !has_sound_labels(&call->request))
        return py_refuse("groups");
    if (py_holds(call, PY_LIST)) {
        groups->list = list->array.at;
        const i64 words = list_words(groups->count, clr_slice_items(&call->request));
        if (!py_same_place(call->operands, list) || list->axis_count != 1 ||
            list->array.dtype.type != TYPE_U32 || list->shape[0] != words ||
            list->strides_bytes[0] != sizeof(u32))
            return py_refuse("list");
    }
    if (!py_holds(call, PY_ADDEND)) return true;
    groups->addend = addend->array.at;
    const int type = call->request.arrays[CLR_X].dtype.type;
    const bool adds = call->request.statistics[0]->fields & FIELD_X;
    return (call->request.lender && adds && py_same_place(out, addend) &&
            py_same_shape(out, addend) && addend->array.dtype.type == type &&
            out->array.dtype.type == type &&
            !memcmp(addend->strides_bytes, out->strides_bytes, out->axis_count * sizeof(i64))) ||
           py_refuse("addend");
}

static bool read_out(PyObject *out, py_call *call) {
    const py_operand *operand = &call->operands[PY_OUT];
    call->out = out;
    if (!py_hold(call, PY_OUT, out)) return false;
    if (!operand->writable) return py_refuse("out");
    return !operand->array.at.buffer || !call->operands[CLR_X].array.at.buffer ||
           py_same_place(call->operands, operand);
}

/* A conversion overrides a promotion, whichever comes first. */
static bool read_common(PyObject *dtype, clr_request *request) {
    if (request->convert.type != CLR_NO_TYPE) return true;
    request->promotes = true;
    return py_read_dtype(dtype, &request->convert);
}

static bool read_convert(PyObject *dtype, clr_request *request) {
    request->promotes = false;
    return py_read_dtype(dtype, &request->convert);
}

static bool read_reading(PyObject *fields, py_call *call) {
    call->request.quantiles.reading = &call->reading;
    return py_read_reading(fields, &call->reading);
}

static bool read_option(const char *name, PyObject *value, py_call *call) {
    clr_request *request = &call->request;
    if (strcmp(name, "ddof") == 0) return read_number(value, &request->ddof);
    if (strcmp(name, "y") == 0) return hold_beside_x(call, CLR_Y, value);
    if (strcmp(name, "z") == 0) return hold_beside_x(call, CLR_Z, value);
    if (strcmp(name, "masks") == 0) return read_masks(value, call);
    if (strcmp(name, "groups") == 0) return read_groups(value, call);
    if (strcmp(name, "bins") == 0) return read_bins(value, call);
    if (strcmp(name, "windows") == 0) return py_read_windows(value, request);
    if (strcmp(name, "on") == 0) return py_read_span(value, call);
    if (strcmp(name, "quantiles") == 0) return py_read_quantiles(value, &request->quantiles);
    if (strcmp(name, "reading") == 0) return read_reading(value, call);
    if (strcmp(name, "out") == 0) return read_out(value, call);
    if (strcmp(name, "queue") == 0) return py_take_lender(value, call);
    if (strcmp(name, "list") == 0) return py_hold(call, PY_LIST, value);
    if (strcmp(name, "addend") == 0) return py_hold(call, PY_ADDEND, value);
    if (strcmp(name, "initial") == 0) return read_initial(value, call);
    if (strcmp(name, "common") == 0) return read_common(value, request);
    if (strcmp(name, "convert") == 0) return read_convert(value, request);
    if (strcmp(name, "result") == 0) return py_read_dtype(value, &request->result);
    if (strcmp(name, "dtype") == 0) return py_read_dtype(value, &call->dtype);
    if (strcmp(name, "make") == 0)
        call->make = value;
    else if (strcmp(name, "may_alias") == 0)
        call->may_alias = value == Py_True;
    else if (strcmp(name, "fills_empty") == 0)
        call->fills_empty = value == Py_True;
    else if (strcmp(name, "in_cells") == 0)
        request->in_cells = value == Py_True;
    else if (strcmp(name, "strict") == 0)
        request->groups.is_strict = value == Py_True;
    else if (strcmp(name, "carry") == 0)
        request->windows.carry = py_partial_of(value);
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
    if (call->out && clr_has_seams(&call->request)) return py_refuse("out"); /* It may overlap. */
    if (call->request.lender && !call->out) return py_refuse("queue");
    if (py_holds(call, PY_COORDINATES) && !call->request.windows.length) return py_refuse("on");
    if (call->request.domain == CLR_BY_GROUPS) return complete_groups(call);
    if (py_holds(call, PY_BOUNDS) || py_holds(call, PY_LIST) || py_holds(call, PY_ADDEND))
        return py_refuse("options");
    return call->request.domain != CLR_IN_WINDOWS || py_complete_windows(call);
}

bool py_read_call(PyObject *module, PyObject *const *arguments, py_call *call) {
    clr_request *request = &call->request;
    call->module = module;
    call->held = 0;
    call->out = call->make = NULL;
    call->may_alias = call->fills_empty = false;
    call->dtype.type = CLR_NO_TYPE;
    *request = (clr_request){.convert.type = CLR_NO_TYPE, .result.type = CLR_NO_TYPE};
    if (!py_read_names(arguments[PY_NAMES], request) || !py_hold(call, CLR_X, arguments[PY_X]))
        return false;
    request->arrays[CLR_X] = call->operands[CLR_X].array;
    request->axis_count = call->operands[CLR_X].axis_count;
    request->shape = call->operands[CLR_X].shape;

    PyObject *keepdims = arguments[PY_KEEPDIMS], *vector = arguments[PY_VECTOR];
    if (!PyBool_Check(keepdims) || !(vector == Py_None || PyBool_Check(vector)))
        return py_refuse("keepdims or vector");
    call->keepdims = keepdims == Py_True;
    request->vector = vector == Py_None ? -1 : vector == Py_True;
    if (!read_axes(arguments[PY_AXES], request) ||
        !py_optional_text(arguments[PY_DEVICE], &request->device) ||
        !py_begin_watch(arguments[PY_OBSERVER], &call->watch, &request->watcher) ||
        !read_options(arguments[PY_OPTIONS], call))
        return false;
    request->timed = call->watch.on_run != NULL;
    return py_read_settings(&request->settings);
}

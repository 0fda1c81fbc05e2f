/* Tells the common calls, which need none of Python's checks. NumPy's own take a microsecond, and
 * those checks ten. Any other call is only slower, so every doubt here means no. */
#include "python/call.h"

#include "kernels/base/number.h"

static bool has_elements(const clr_request *request) {
    for (int axis = 0; axis < request->axis_count; axis++)
        if (request->shape[axis] == 0) return false;
    return true;
}

static bool promote_to_hold(clr_dtype *common, clr_dtype other) {
    if (common->type == other.type) return true;
    if (common->type == TYPE_BF16 || other.type == TYPE_BF16) return false;
    PyArray_Descr *first = py_new_dtype(*common), *second = py_new_dtype(other);
    PyObject *both = (PyObject *)PyArray_PromoteTypes(first, second);
    const bool is_read = both && py_read_dtype(both, common);
    Py_XDECREF(both);
    Py_DECREF(first);
    Py_DECREF(second);
    return is_read;
}

/* Real operands of several dtypes count in NumPy's common one. That of three different ones is not
 * always that of two with the third. */
static bool promote(clr_request *request) {
    const clr_array *arrays = request->arrays;
    const clr_dtype x = arrays[CLR_X].dtype, y = arrays[CLR_Y].dtype;
    const clr_dtype z = arrays[CLR_Z].strides_bytes ? arrays[CLR_Z].dtype : y;
    if (x.time.kind || y.time.kind || z.time.kind) return false;
    if (x.is_complex || y.is_complex || z.is_complex)
        return x.type == y.type && x.is_complex == y.is_complex &&
               !(request->statistics[0]->traits & WEIGHTED);
    if (x.type == y.type && y.type == z.type) return true;
    request->convert = x;
    request->promotes = true;
    return (x.type == y.type || y.type == z.type || z.type == x.type) &&
           promote_to_hold(&request->convert, x.type == y.type ? z : y);
}

/* Whether it is a Python number that NumPy would take for such a result, and round once. */
static bool is_plain_initial(const py_call *call, clr_dtype result) {
    const clr_dtype given = call->request.initial_dtype;
    const u64 bits = call->initial[0];
    if (result.time.kind || given.type != TYPE_F64 || given.is_complex || given.swapped ||
        is_nan_bits(bits, TYPE_F64))
        return false;
    return TYPE_IS_FLOAT(result.type) ||
           (fabs(*(const double *)call->initial) < 0x1p53 &&
            convert_bits(convert_bits(bits, TYPE_F64, result.type), result.type, TYPE_F64) == bits);
}

static bool has_plain_destination(const py_call *call) {
    clr_dtype dtypes[CLR_MOST_RESULTS];
    clr_error unused;
    if (clr_result_dtypes(&call->request, dtypes, &unused) != CLR_OK) return false;
    if (call->request.initial && !is_plain_initial(call, dtypes[0])) return false;
    if (!call->out) return true;
    const clr_dtype out = call->operands[PY_OUT].array.dtype;
    return out.type == dtypes[0].type && out.is_complex == dtypes[0].is_complex;
}

bool py_is_common(py_call *call, PyObject *const *arguments) {
    clr_request *request = &call->request;
    const int fields = request->statistics[0]->fields;
    const bool is_extreme = fields == FIELD_LEAST || fields == FIELD_GREATEST;
    if (!has_elements(request) || (fields & FIELD_POSITION && PyTuple_Check(arguments[PY_AXES])) ||
        (is_extreme && py_holds(call, CLR_MASK) && !request->initial) ||
        (request->windows.length > request->windows.entries) ||
        (request->windows.min_count > request->windows.length) ||
        (request->domain == CLR_BY_GROUPS && call->keepdims) ||
        (py_holds(call, CLR_Y) && !promote(request)))
        return false;

    /* For integers, a nan form is the plain one. */
    if (!clr_has_nan(clr_element_dtype(request)) && !request->windows.length)
        request->skip_nan = false;
    return !(call->out || request->initial) || has_plain_destination(call);
}

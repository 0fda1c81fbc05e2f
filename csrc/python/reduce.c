/* reduce(), try_reduce() and result_dtype(). */
#include "kernels/tuning.h"
#include "python/call.h"

bool py_tell(const py_call *call, const clr_report *report) {
    if (!call->watch.on_run) return true;
    const dev_device *device = report->device;
    PyObject *index = !device             ? Py_NewRef(Py_None)
                      : device->index < 0 ? py_device_fields(device)
                                          : PyLong_FromLong(device->index);
    const char *path = clr_path_of(report);
    PyObject *answer = PyObject_CallFunction(call->watch.on_run, "NsidLsisL", index, report->kernel,
                                             report->vector_width, report->kernel_seconds,
                                             (long long)report->bytes_copied, report->reason,
                                             report->threads, path, (long long)report->redone);
    Py_XDECREF(answer);
    return answer != NULL;
}

static PyObject *compute(py_call *call, const clr_problem *problem, const py_results *results) {
    clr_report report;
    clr_error error;
    const bool brief = clr_is_brief(problem); /* getting the GIL back could take far longer */
    if (!brief) py_release_gil(&call->watch);
    const clr_status status = clr_reduce(problem, results->locations, &report, &error);
    if (!brief) py_take_gil(&call->watch);
    if (status != CLR_OK) return py_raise(call->module, &error);
    if (!py_tell(call, &report)) return NULL;

    PyObject *value = py_pack_results(problem, results);
    PyObject *notes = value ? PyLong_FromUnsignedLong(report.notes & CALLERS_NOTES) : NULL;
    PyObject *pair = notes ? PyTuple_Pack(2, value, notes) : NULL;
    Py_XDECREF(value);
    Py_XDECREF(notes);
    return pair;
}

/* Whether reading a small array out of order can spare a device a temporary result and its copy. */
static bool follows_out(const py_call *call) {
    const py_operand *out = &call->operands[PY_OUT];
    if (!call->out || !out->array.at.buffer) return false;
    double items = 1, pitch = (double)clr_dtype_bytes(out->array.dtype);
    for (int axis = out->axis_count - 1; axis >= 0; axis--) {
        if (out->shape[axis] > 1 && (double)out->strides_bytes[axis] != pitch) return false;
        pitch *= (double)out->shape[axis];
    }
    for (int axis = 0; axis < call->request.axis_count; axis++)
        items *= (double)call->request.shape[axis];
    return items <= OUT_OF_ORDER_ITEMS;
}

static PyObject *prepare_and_compute(py_call *call) {
    call->request.results_in_c_order = follows_out(call);
    clr_problem problem;
    clr_error error;
    if (clr_prepare(&call->request, &problem, &error) != CLR_OK)
        return py_raise(call->module, &error);
    py_results results;
    PyObject *answer =
        py_make_results(call, &problem, &results) ? compute(call, &problem, &results) : NULL;
    py_drop_results(&results);
    return answer;
}

static PyObject *reduce(PyObject *module, PyObject *const *arguments, bool checked) {
    py_call call;
    PyObject *answer = py_read_call(module, arguments, checked, &call) ? prepare_and_compute(&call)
                       : PyErr_Occurred()                              ? NULL
                                                                       : Py_NewRef(Py_None);
    py_end_call(&call);
    return answer;
}

PyObject *py_reduce(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    return py_count_arguments("reduce", count, 8) ? reduce(module, arguments, true) : NULL;
}

PyObject *py_try_reduce(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    return py_count_arguments("try_reduce", count, 8) ? reduce(module, arguments, false) : NULL;
}

PyObject *py_result_dtype(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    clr_request request = {.convert.type = CLR_NO_TYPE, .result.type = CLR_NO_TYPE};
    if (!py_count_arguments("result_dtype", count, 2) || !py_read_name(arguments[0], &request) ||
        !py_read_dtype(arguments[1], &request.arrays[CLR_X].dtype))
        return NULL;
    clr_recipe recipe;
    clr_error error;
    if (clr_make_recipe(&request, &recipe, &error) != CLR_OK) return py_raise(module, &error);
    for (int result = 0; result < PLAIN_FORMULAS; result++)
        if (recipe.terms.result_type[result] >= 0)
            return (PyObject *)py_new_dtype(py_result_type(&recipe, result));
    return PyErr_Format(PyExc_ValueError, "%S has no result", arguments[0]);
}

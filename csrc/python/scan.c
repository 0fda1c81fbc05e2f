/* scan() and place(). */
#include "run/scan/scan.h"
#include "kernels/base/notes.h"
#include "python/operand.h"
#include "run/placement.h"

enum { X, OUT, MASK, OPERANDS };

static bool take_operands(py_operand *operands, int count, clr_request *request) {
    py_operand *x = &operands[X], *out = &operands[OUT];
    const int axis = clr_scan_axis(request);
    if (axis < 0 || axis >= x->axis_count || axis >= out->axis_count || !out->writable) {
        PyErr_SetString(PyExc_ValueError, "bad operands of a scan");
        return false;
    }
    request->windows.entries = out->shape[axis];
    out->shape[axis] = x->shape[axis];
    for (int k = OUT; k < count; k++)
        if (!py_same_shape(x, &operands[k]) || !py_same_place(x, &operands[k])) return false;
    request->axis_count = x->axis_count;
    request->shape = x->shape;
    request->arrays[CLR_X] = x->array;
    if (count > MASK) request->arrays[CLR_MASK] = operands[MASK].array;
    return true;
}

static PyObject *compute(PyObject *module, const clr_request *request, const clr_array *out,
                         py_watch *watch) {
    clr_report report;
    clr_error error;
    py_release_gil(watch);
    const clr_status status = clr_scan(request, out, &report, &error);
    py_take_gil(watch);
    if (status != CLR_OK) return py_raise(module, &error);
    return Py_BuildValue("sidLisL", report.kernel, report.vector_width, report.kernel_seconds,
                         (long long)report.bytes_copied, report.threads, clr_path_of(&report),
                         (long long)report.redone);
}

PyObject *py_scan(PyObject *module, PyObject *arguments) {
    const char *name = NULL;
    PyObject *objects[OPERANDS], *via = NULL, *carry = NULL, *observer = NULL;
    long long window_items = 0, min_count = 0, lead = 0;
    int axis = 0, skip_nan = 0, vector = 0;
    clr_request request = {0};
    clr_dtype via_dtype;
    py_watch watch;
    if (!PyArg_ParseTuple(arguments, "(spLLdO)OOOiLOpO:scan", &name, &skip_nan, &window_items,
                          &min_count, &request.ddof, &via, &objects[X], &objects[MASK],
                          &objects[OUT], &axis, &lead, &carry, &vector, &observer) ||
        !clr_ask_for(name, &request) || !py_read_dtype(via, &via_dtype) ||
        !py_read_settings(&request.settings) ||
        !py_begin_watch(observer, &watch, &request.watcher) ||
        (carry != Py_None && !(request.windows.carry = py_stored_sums_of(carry))))
        return NULL;
    request.skip_nan = skip_nan;
    request.reduced_axes = (u64)1 << axis;
    request.windows.length = window_items;
    request.windows.min_count = min_count;
    request.windows.lead = lead;
    request.convert.type = via_dtype.type;
    request.vector = vector;
    request.timed = watch.on_run != NULL;

    py_operand operands[OPERANDS];
    const int count = objects[MASK] == Py_None ? MASK : OPERANDS;
    int held = 0;
    while (held < count && py_read_operand(module, objects[held], &operands[held])) held++;
    PyObject *answer = held == count && take_operands(operands, count, &request)
                           ? compute(module, &request, &operands[OUT].array, &watch)
                           : NULL;
    while (held > 0) py_release_buffer(operands[--held].array.at.buffer);
    return answer;
}

PyObject *py_place(PyObject *module, PyObject *arguments) {
    PyObject *object = NULL, *vector = NULL;
    clr_request request = {0};
    py_operand x;
    if (!PyArg_ParseTuple(arguments, "OOz:place", &object, &vector, &request.device) ||
        !py_read_settings(&request.settings) || !py_read_operand(module, object, &x))
        return NULL;
    request.vector = vector == Py_None ? -1 : vector == Py_True;
    request.arrays[CLR_X] = x.array;

    dev_context *context = NULL;
    const char *reason = NULL;
    clr_error error;
    PyThreadState *thread = clr_stays_on_host(&request) ? NULL : PyEval_SaveThread();
    const clr_status status = clr_place(&request, &context, &reason, &error);
    if (thread) PyEval_RestoreThread(thread);
    const int index = status == CLR_OK && context ? dev_context_device(context)->index : 0;
    py_release_buffer(x.array.at.buffer);
    if (status != CLR_OK) return py_raise(module, &error);
    return context ? Py_BuildValue("is", index, reason) : Py_BuildValue("Os", Py_None, reason);
}

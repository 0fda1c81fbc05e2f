/* copy(): arrays to, from and within a device. */
#include "python/operand.h"
#include "run/transfer.h"

static bool is_dense(const py_operand *operand) {
    i64 stride = clr_dtype_bytes(operand->array.dtype);
    bool dense = !operand->array.dtype.swapped;
    for (int axis = operand->axis_count - 1; axis >= 0; axis--) {
        if (operand->shape[axis] == 0) return true;
        dense &= operand->shape[axis] == 1 || operand->strides_bytes[axis] == stride;
        if (__builtin_mul_overflow(stride, operand->shape[axis], &stride)) return false;
    }
    return dense;
}

static bool can_copy(const py_operand *to, const py_operand *from) {
    const bool within = to->array.at.buffer && from->array.at.buffer;
    if (!py_same_shape(to, from) || (within && !py_same_place(to, from))) return false;
    if (to->writable && to->array.dtype.is_complex == from->array.dtype.is_complex &&
        (within || ((to->array.at.buffer || from->array.at.buffer) && is_dense(to))))
        return true;
    PyErr_SetString(PyExc_ValueError, "cannot copy between these arrays");
    return false;
}

PyObject *py_copy(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    py_watch watch;
    clr_watcher watcher;
    clr_settings settings;
    py_operand to, from;
    if (!py_read_settings(&settings) || !py_count_arguments("copy", count, 3) ||
        !py_begin_watch(arguments[2], &watch, &watcher) ||
        !py_read_operand(module, arguments[0], &to))
        return NULL;

    PyObject *result = NULL;
    if (py_read_operand(module, arguments[1], &from)) {
        if (can_copy(&to, &from)) {
            clr_error error;
            py_release_gil(&watch);
            const clr_status status = clr_transfer(&to.array, &from.array, to.axis_count, to.shape,
                                                   &settings, watcher, &error);
            py_take_gil(&watch);
            result = status == CLR_OK ? Py_NewRef(Py_None) : py_raise(module, &error);
        }
        py_release_buffer(from.array.at.buffer);
    }
    py_release_buffer(to.array.at.buffer);
    return result;
}

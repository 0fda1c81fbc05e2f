/* copy(): from any array to any other. */
#include "python/operand.h"
#include "run/transfer.h"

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
        if (!to.writable) {
            PyErr_SetString(PyExc_ValueError, "cannot copy to a read-only array");
        } else if (py_same_shape(&to, &from) && py_same_unit(to.array.dtype, from.array.dtype)) {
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

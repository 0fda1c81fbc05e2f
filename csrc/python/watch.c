/* Ctrl-C and progress, for calls that run without the GIL. */
#include "python/module.h"

void py_release_gil(py_watch *watch) { watch->thread = PyEval_SaveThread(); }

void py_take_gil(py_watch *watch) {
    PyEval_RestoreThread(watch->thread);
    watch->thread = NULL;
}

/* An exception stays set, for py_raise() to leave alone. */
static bool poll_python(void *context, i64 done_bytes, i64 total_bytes) {
    py_watch *watch = context;
    const bool released = watch->thread != NULL;
    if (released) py_take_gil(watch);
    bool proceed = PyErr_CheckSignals() == 0;
    if (proceed && watch->on_progress && total_bytes > 0) {
        PyObject *result = PyObject_CallFunction(watch->on_progress, "LL", (long long)done_bytes,
                                                 (long long)total_bytes);
        proceed = result != NULL;
        Py_XDECREF(result);
    }
    if (released) py_release_gil(watch);
    return proceed;
}

static PyObject *callback_at(PyObject *observer, int index) {
    PyObject *callback = observer == Py_None ? Py_None : PyTuple_GET_ITEM(observer, index);
    return callback == Py_None ? NULL : callback;
}

bool py_begin_watch(PyObject *observer, py_watch *watch, clr_watcher *watcher) {
    if (observer != Py_None && (!PyTuple_Check(observer) || PyTuple_GET_SIZE(observer) != 2)) {
        PyErr_SetString(PyExc_TypeError, "observer must be None or a pair");
        return false;
    }
    *watch = (py_watch){callback_at(observer, 0), callback_at(observer, 1), NULL};
    *watcher = (clr_watcher){poll_python, watch};
    return true;
}

/* What the files of the extension share. */
#ifndef CLR_PYTHON_MODULE_H
#define CLR_PYTHON_MODULE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL clr_numpy_api
#ifndef CLR_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "device/opencl/device.h"
#include "plan/request.h"

typedef struct {
    PyObject *error, *no_device_error;
    PyTypeObject *buffer_type;
} py_state;

static inline py_state *py_state_of(PyObject *module) { return PyModule_GetState(module); }

/* ---- module.c ---- */

/* Raises the exception for a failure, unless an interruption has. Returns null. */
PyObject *py_raise(PyObject *module, const clr_error *error);

bool py_count_arguments(const char *function, Py_ssize_t given, Py_ssize_t wanted);

/* ---- devices.c ---- */

PyObject *py_device_fields(const dev_device *device);

/* The text of a str, or null for None. */
bool py_optional_text(PyObject *object, const char **text);

PyObject *py_devices(PyObject *module, PyObject *unused);
PyObject *py_find_device(PyObject *module, PyObject *device);
PyObject *py_diagnosis(PyObject *module, PyObject *unused);
PyObject *py_pretend(PyObject *module, PyObject *limits);

/* ---- settings.c ---- */

bool py_read_settings(clr_settings *settings);
PyObject *py_thread_count(PyObject *module, PyObject *unused);
PyObject *py_limit_threads(PyObject *module, PyObject *count);

/* ---- buffer.c ---- */

/* A Buffer. _core.pyi describes the fields that Python sees. */
typedef struct {
    PyObject ob_base;
    dev_buffer *buffer; /* null once closed; the GIL guards it */
    const dev_device *device;
    long long bytes;
    int gpu;
    bool adopted; /* from PyOpenCL, and so perhaps in a context that is not ours */
    PyObject *library;

    /* Of a CUDA array that a library has lent */
    PyObject *owner, *capsule;
    bool read_only;
} py_buffer;

int py_add_buffer_type(PyObject *module);

/* Takes over the reference to `buffer`, also when it fails. */
PyObject *py_new_buffer(PyObject *module, dev_buffer *buffer);

/* A new reference to the memory of an open Buffer. */
dev_buffer *py_open_buffer(PyObject *module, PyObject *object);

/* Releases it, without the GIL. Null is allowed. */
void py_release_buffer(dev_buffer *buffer);

PyObject *py_allocate(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
PyObject *py_adopt(PyObject *module, PyObject *const *arguments, Py_ssize_t count);

/* ---- cuda_arrays.c, operand.c ---- */

PyObject *py_start_cuda(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
PyObject *py_borrow(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
PyObject *py_lend(PyObject *module, PyObject *object);
PyObject *py_bfloat16(PyObject *module, PyObject *unused);

/* ---- partial.c ---- */

int py_add_partial_type(PyObject *module);

/* Lives as long as the object. Null, with a TypeError, unless that is a Partial. */
const struct clr_partial *py_partial_of(PyObject *object);

/* ---- watch.c ---- */

/* Lets the core check for signals, and report progress, from code that has released the GIL. */
typedef struct {
    PyObject *on_run, *on_progress; /* borrowed from the observer, or null */
    PyThreadState *thread;          /* while the GIL is released */
} py_watch;

bool py_begin_watch(PyObject *observer, py_watch *watch, clr_watcher *watcher);
void py_release_gil(py_watch *watch);
void py_take_gil(py_watch *watch);

/* ---- compute.c, statistics.c, copy.c, listing.c, quantiles.c ---- */

#define PY_CALL_SIGNATURE "names, x, axes, keepdims, vector, device, observer, options"

PyObject *py_compute(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
PyObject *py_try_compute(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
PyObject *py_result_dtype(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
PyObject *py_copy(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
PyObject *py_window_reach(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
PyObject *py_list_rows(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
PyObject *py_narrow(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
int py_add_statistics(PyObject *module);

#endif

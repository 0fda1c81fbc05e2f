/* clreduce._core: its contents, and its exceptions. _core.pyi describes it. */
#define CLR_IMPORTS_NUMPY
#include "python/module.h"

#include "device/cuda/cuda.h"
#include "run/float_mode.h"

PyObject *py_raise(PyObject *module, const clr_error *error) {
    const py_state *state = py_state_of(module);
    PyObject *type = state->error;
    switch (error->status) {
    case CLR_INTERRUPTED: return NULL;
    case CLR_BAD_VALUE: type = PyExc_ValueError; break;
    case CLR_BAD_TYPE: type = PyExc_TypeError; break;
    case CLR_OVERFLOW: type = PyExc_OverflowError; break;
    case CLR_NO_MEMORY: type = PyExc_MemoryError; break;
    case CLR_NO_DEVICE: type = state->no_device_error; break;
    default: break;
    }
    return PyErr_Format(type, "%s", error->message); /* replaces what is not UTF-8 */
}

bool py_count_arguments(const char *function, Py_ssize_t given, Py_ssize_t wanted) {
    if (given != wanted)
        PyErr_Format(PyExc_TypeError, "%s() takes %zd arguments, not %zd", function, wanted, given);
    return given == wanted;
}

static int add_exception(PyObject *module, const char *name, const char *doc, PyObject *base,
                         PyObject **type) {
    *type = PyErr_NewExceptionWithDoc(name, doc, base, NULL);
    return *type ? PyModule_AddObjectRef(module, strchr(name, '.') + 1, *type) : -1;
}

static void shut_down(void) {
    ocl_shut_down();
    cuda_shut_down();
}

static int prepare_devices(void) {
    static bool prepared;
    if (prepared) return 0;
    PyObject *prefix = PySys_GetObject("prefix");
    if (prefix && PyUnicode_Check(prefix)) {
        PyObject *path = PyUnicode_EncodeFSDefault(prefix);
        if (!path) return -1;
        ocl_set_prefix(PyBytes_AS_STRING(path));
        Py_DECREF(path);
    }
    ocl_watch_forks();
    /* Later than Python's atexit, whose handlers may still reduce. */
    (void)Py_AtExit(shut_down);
    prepared = true;
    return 0;
}

static int execute(PyObject *module) {
    py_state *state = py_state_of(module);
    if (PyArray_ImportNumPyAPI() < 0 ||
        add_exception(module, "clreduce.Error",
                      "A driver failed, or computes wrong results. The message says how.",
                      PyExc_RuntimeError, &state->error) < 0 ||
        add_exception(module, "clreduce.NoDeviceError",
                      "The call needs an OpenCL device, and there is none. The message says why.",
                      state->error, &state->no_device_error) < 0 ||
        PyModule_AddIntConstant(module, "EMPTY", 1 << NOTE_EMPTY) < 0 ||
        PyModule_AddIntConstant(module, "NO_DOF", 1 << NOTE_NO_DOF) < 0 ||
        py_add_statistics(module) < 0 || py_add_buffer_type(module) < 0 ||
        py_add_partial_type(module) < 0)
        return -1;
    return prepare_devices();
}

static int traverse(PyObject *module, visitproc visit, void *arg) {
    py_state *state = py_state_of(module);
    Py_VISIT(state->error);
    Py_VISIT(state->no_device_error);
    Py_VISIT(state->buffer_type);
    return 0;
}

static int clear(PyObject *module) {
    py_state *state = py_state_of(module);
    Py_CLEAR(state->error);
    Py_CLEAR(state->no_device_error);
    Py_CLEAR(state->buffer_type);
    return 0;
}

static void free_state(void *module) { (void)clear(module); }

static PyObject *in_standard_mode(PyObject *module, PyObject *function) {
    (void)module;
    clr_float_mode mode;
    clr_enter_standard_mode(&mode);
    PyObject *result = PyObject_CallNoArgs(function);
    clr_restore_mode(&mode);
    return result;
}

#define FAST(function) (PyCFunction)(void (*)(void))(function), METH_FASTCALL

static PyMethodDef functions[] = {
    {"compute", FAST(py_compute), "compute($module, " PY_CALL_SIGNATURE ", /)\n--\n\n"},
    {"try_compute", FAST(py_try_compute), "try_compute($module, " PY_CALL_SIGNATURE ", /)\n--\n\n"},
    {"result_dtype", FAST(py_result_dtype), "result_dtype($module, names, dtype, /)\n--\n\n"},
    {"copy", FAST(py_copy), "copy($module, to, source, observer, /)\n--\n\n"},
    {"list_rows", FAST(py_list_rows), "list_rows($module, labels, groups, /)\n--\n\n"},
    {"window_reach", FAST(py_window_reach),
     "window_reach($module, " PY_CALL_SIGNATURE ", /)\n--\n\n"},
    {"narrow", FAST(py_narrow),
     "narrow($module, name, dtype, quantiles, reading, results, /)\n--\n\n"},
    {"allocate", FAST(py_allocate), "allocate($module, where, nbytes, /)\n--\n\n"},
    {"adopt", FAST(py_adopt), "adopt($module, memory, device, /)\n--\n\n"},
    {"start_cuda", FAST(py_start_cuda), "start_cuda($module, nvrtc, cache, /)\n--\n\n"},
    {"borrow", FAST(py_borrow), "borrow($module, array, capsule, stream, library, /)\n--\n\n"},
    {"lend", py_lend, METH_O, "lend($module, view, /)\n--\n\n"},
    {"bfloat16", py_bfloat16, METH_NOARGS, "bfloat16($module, /)\n--\n\n"},
    {"devices", py_devices, METH_NOARGS, "devices($module, /)\n--\n\n"},
    {"find_device", py_find_device, METH_O, "find_device($module, device, /)\n--\n\n"},
    {"diagnosis", py_diagnosis, METH_NOARGS, "diagnosis($module, /)\n--\n\n"},
    {"in_standard_mode", in_standard_mode, METH_O,
     "in_standard_mode($module, function, /)\n--\n\n"},
    {"thread_count", py_thread_count, METH_NOARGS, "thread_count($module, /)\n--\n\n"},
    {"limit_threads", py_limit_threads, METH_O, "limit_threads($module, count, /)\n--\n\n"},
    {"pretend", py_pretend, METH_O, "pretend($module, limits, /)\n--\n\n"},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef_Slot slots[] = {{Py_mod_exec, (void *)execute}, {0, NULL}};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,  .m_name = "clreduce._core", .m_size = sizeof(py_state),
    .m_methods = functions, .m_slots = slots,           .m_traverse = traverse,
    .m_clear = clear,       .m_free = free_state,
};

PyMODINIT_FUNC PyInit__core(void) { return PyModuleDef_Init(&definition); }

/* Buffer: device memory, as Python holds it. */
#include "python/module.h"

#include <structmember.h>

#include "device/cuda/cuda.h"
#include "plan/pretend.h"

void py_release_buffer(dev_buffer *buffer) {
    if (!buffer) return;
    PyThreadState *thread = PyEval_SaveThread();
    dev_buffer_release(buffer);
    PyEval_RestoreThread(thread);
}

PyObject *py_new_buffer(PyObject *module, dev_buffer *buffer) {
    py_buffer *self = PyObject_New(py_buffer, py_state_of(module)->buffer_type);
    if (!self) {
        py_release_buffer(buffer);
        return NULL;
    }
    *self = (py_buffer){self->ob_base, buffer, dev_context_device(dev_buffer_context(buffer)),
                        dev_buffer_bytes(buffer), .gpu = cuda_gpu_of(buffer)};
    return (PyObject *)self;
}

dev_buffer *py_open_buffer(PyObject *module, PyObject *object) {
    if (!Py_IS_TYPE(object, py_state_of(module)->buffer_type)) {
        PyErr_Format(PyExc_TypeError, "expected a Buffer, not %s", Py_TYPE(object)->tp_name);
        return NULL;
    }
    dev_buffer *buffer = ((py_buffer *)object)->buffer;
    if (buffer)
        dev_buffer_retain(buffer);
    else
        PyErr_SetString(PyExc_ValueError, "the device array is closed");
    return buffer;
}

static PyObject *allocate_in(PyObject *module, dev_context *context, i64 bytes) {
    const long long limit = clr_pretence.max_allocation_bytes;
    if (limit >= 0 && bytes > limit)
        return PyErr_Format(PyExc_MemoryError,
                            "%lld bytes exceed the device's largest allocation of %lld bytes",
                            (long long)bytes, limit);
    clr_error error;
    dev_buffer *buffer = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const clr_status status = dev_buffer_create(context, bytes, &buffer, &error);
    PyEval_RestoreThread(thread);
    return status == CLR_OK ? py_new_buffer(module, buffer) : py_raise(module, &error);
}

static clr_status context_at(long index, dev_context **context, clr_error *error) {
    int count = 0;
    CLR_TRY(ocl_device_count(&count, error));
    if (index < 0 || index >= count)
        return clr_fail(error, CLR_BAD_VALUE, "there is no device %ld", index);
    return dev_context_of(ocl_device_at((int)index), context, error);
}

PyObject *py_allocate(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    if (!py_count_arguments("allocate", count, 2)) return NULL;
    int overflow = 0;
    long long bytes = PyLong_AsLongLongAndOverflow(arguments[1], &overflow);
    if (overflow > 0) bytes = INT64_MAX; /* beyond any device's limit, which the error then gives */
    if (bytes < 0)
        return PyErr_Occurred() ? NULL : PyErr_Format(PyExc_ValueError, "nbytes is negative");

    if (!PyLong_Check(arguments[0])) {
        dev_buffer *neighbour = py_open_buffer(module, arguments[0]);
        if (!neighbour) return NULL;
        PyObject *result = allocate_in(module, dev_buffer_context(neighbour), bytes);
        py_release_buffer(neighbour);
        if (result)
            ((py_buffer *)result)->library = Py_XNewRef(((py_buffer *)arguments[0])->library);
        return result;
    }
    const long index = PyLong_AsLong(arguments[0]);
    if (PyErr_Occurred()) return NULL;
    clr_error error;
    dev_context *context = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const clr_status status = context_at(index, &context, &error);
    PyEval_RestoreThread(thread);
    return status == CLR_OK ? allocate_in(module, context, bytes) : py_raise(module, &error);
}

PyObject *py_adopt(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    if (!py_count_arguments("adopt", count, 2)) return NULL;
    void *memory = PyLong_AsVoidPtr(arguments[0]);
    void *device = memory ? PyLong_AsVoidPtr(arguments[1]) : NULL;
    if (!device) return PyErr_Occurred() ? NULL : PyErr_Format(PyExc_ValueError, "null handle");
    clr_error error;
    dev_buffer *buffer = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const clr_status status = ocl_buffer_adopt(memory, device, &buffer, &error);
    PyEval_RestoreThread(thread);
    PyObject *made = status == CLR_OK ? py_new_buffer(module, buffer) : py_raise(module, &error);
    if (made) ((py_buffer *)made)->adopted = true;
    return made;
}

static void close_buffer(PyObject *self) {
    dev_buffer *buffer = ((py_buffer *)self)->buffer;
    ((py_buffer *)self)->buffer = NULL;
    py_release_buffer(buffer);
}

static PyObject *close_method(PyObject *self, PyObject *Py_UNUSED(unused)) {
    close_buffer(self);
    Py_RETURN_NONE;
}

static void deallocate(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    close_buffer(self);
    Py_XDECREF(((py_buffer *)self)->library);
    Py_XDECREF(((py_buffer *)self)->capsule);
    Py_XDECREF(((py_buffer *)self)->owner);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *get_device(PyObject *self, void *Py_UNUSED(closure)) {
    return py_device_fields(((py_buffer *)self)->device);
}

static PyObject *get_closed(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(!((py_buffer *)self)->buffer);
}

int py_add_buffer_type(PyObject *module) {
    static PyMethodDef methods[] = {
        {"close", close_method, METH_NOARGS, "close($self, /)\n--\n\n"},
        {NULL, NULL, 0, NULL},
    };
    static PyMemberDef members[] = {
        {"nbytes", T_LONGLONG, offsetof(py_buffer, bytes), READONLY, NULL},
        {"gpu", T_INT, offsetof(py_buffer, gpu), READONLY, NULL},
        {"adopted", T_BOOL, offsetof(py_buffer, adopted), READONLY, NULL},
        {"library", T_OBJECT, offsetof(py_buffer, library), READONLY, NULL},
        {"owner", T_OBJECT, offsetof(py_buffer, owner), READONLY, NULL},
        {"capsule", T_OBJECT, offsetof(py_buffer, capsule), 0, NULL},
        {"read_only", T_BOOL, offsetof(py_buffer, read_only), READONLY, NULL},
        {.name = NULL},
    };
    static PyGetSetDef properties[] = {
        {.name = "device", .get = get_device},
        {.name = "closed", .get = get_closed},
        {.name = NULL},
    };
    static PyType_Slot slots[] = {
        {Py_tp_dealloc, (void *)deallocate},
        {Py_tp_methods, methods},
        {Py_tp_members, members},
        {Py_tp_getset, properties},
        {0, NULL},
    };
    static PyType_Spec spec = {"clreduce._core.Buffer", sizeof(py_buffer), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    py_state *state = py_state_of(module);
    state->buffer_type = (PyTypeObject *)PyType_FromModuleAndSpec(module, &spec, NULL);
    return state->buffer_type ? PyModule_AddType(module, state->buffer_type) : -1;
}

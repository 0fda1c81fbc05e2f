/* Listing and naming devices, and pretending to have others. */
#include "python/module.h"

#include "plan/pretend.h"
#include "run/placement.h"

static PyObject *text_of(const char *text) { return PyUnicode_FromFormat("%s", text); }

PyObject *py_device_fields(const dev_device *device) {
    static const char *const kinds[] = {
        [DEV_GPU] = "gpu", [DEV_CPU] = "cpu", [DEV_OTHER] = "other"};
    const dev_limits *limits = &device->limits;
    /* clang-format off */
    return Py_BuildValue("{si sN sN sN ss sL sL si sN sN}",
        "index", device->index,
        "name", text_of(device->name),
        "platform", text_of(device->platform),
        "driver", text_of(device->driver),
        "kind", kinds[limits->kind],
        "memory_bytes", (long long)limits->memory_bytes,
        "max_allocation_bytes", (long long)limits->max_allocation_bytes,
        "compute_units", limits->compute_units,
        "fp64", PyBool_FromLong(limits->fp64),
        "shares_memory", PyBool_FromLong(limits->shares_memory));
    /* clang-format on */
}

PyObject *py_devices(PyObject *module, PyObject *Py_UNUSED(unused)) {
    clr_error error;
    int count = 0;
    PyThreadState *thread = PyEval_SaveThread();
    const clr_status status = ocl_device_count(&count, &error);
    PyEval_RestoreThread(thread);
    if (status != CLR_OK) return py_raise(module, &error);

    PyObject *list = PyList_New(count);
    for (int k = 0; list && k < count; k++) {
        PyObject *fields = py_device_fields(ocl_device_at(k));
        if (fields)
            PyList_SET_ITEM(list, k, fields);
        else
            Py_CLEAR(list);
    }
    return list;
}

bool py_optional_text(PyObject *object, const char **text) {
    *text = object == Py_None ? NULL : PyUnicode_AsUTF8(object);
    return object == Py_None || *text;
}

PyObject *py_find_device(PyObject *module, PyObject *device) {
    const char *text = NULL;
    clr_settings settings;
    if (!py_optional_text(device, &text) || !py_read_settings(&settings)) return NULL;
    clr_error error;
    const dev_device *found = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const clr_status status = clr_required_device(text, &settings, &found, &error);
    PyEval_RestoreThread(thread);
    return status == CLR_OK ? PyLong_FromLong(found->index) : py_raise(module, &error);
}

PyObject *py_diagnosis(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    PyThreadState *thread = PyEval_SaveThread();
    const char *diagnosis = ocl_diagnosis();
    PyEval_RestoreThread(thread);
    return text_of(diagnosis);
}

PyObject *py_pretend(PyObject *Py_UNUSED(module), PyObject *limits) {
    static char *names[] = {"fp64",
                            "local_bytes",
                            "max_allocation_bytes",
                            "max_group_items",
                            "compute_units",
                            "shares_memory",
                            "flush_subnormals",
                            "tile_items",
                            "share_items",
                            "piece_items",
                            "host_isa",
                            NULL};
    static const char *const isas[CLR_ISAS] = {"baseline", "avx2", "avx512"};
    if (limits != Py_None && !PyDict_Check(limits))
        return PyErr_Format(PyExc_TypeError, "limits must be a dict or None");
    clr_pretended p = clr_no_pretence;
    const char *isa = isas[p.host_isa];
    PyObject *nothing = PyTuple_New(0);
    const bool parsed =
        nothing && PyArg_ParseTupleAndKeywords(
                       nothing, limits == Py_None ? NULL : limits, "|LLLLLLLLLLs", names, &p.fp64,
                       &p.local_bytes, &p.max_allocation_bytes, &p.max_group_items,
                       &p.compute_units, &p.shares_memory, &p.flush_subnormals, &p.tile_items,
                       &p.share_items, &p.piece_items, &isa);
    Py_XDECREF(nothing);
    if (!parsed) return NULL;
    for (p.host_isa = CLR_BASELINE; p.host_isa < CLR_ISAS; p.host_isa++) {
        if (strcmp(isa, isas[p.host_isa]) != 0) continue;
        if (limits != Py_None && PyDict_GetItemString(limits, "host_isa") &&
            p.host_isa > clr_best_isa())
            return PyErr_Format(PyExc_NotImplementedError, "this processor lacks %s", isa);
        clr_pretence = p;
        Py_RETURN_NONE;
    }
    return PyErr_Format(PyExc_ValueError, "unknown host_isa '%s'", isa);
}

/* The table of statistics as Python reads it, and result_dtype(). */
#include "python/call.h"

/* A tuple of the names whose bits are set. */
static PyObject *names_of(int bits, const char *const *names) {
    PyObject *tuple = PyTuple_New(__builtin_popcount((unsigned)bits));
    for (int k = 0; tuple && bits; bits &= bits - 1) {
        PyObject *name = PyUnicode_FromString(names[__builtin_ctz((unsigned)bits)]);
        if (name)
            PyTuple_SET_ITEM(tuple, k++, name);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

int py_add_statistics(PyObject *module) {
    static const char *const fields[] = {FIELD_NAMES}, *const rules[] = {DTYPE_NAMES},
                             *const traits[] = {TRAIT_NAMES};
    PyObject *table = PyDict_New();
    for (const clr_statistic *row = clr_statistics; table && row->name; row++) {
        PyObject *entry =
            Py_BuildValue("NsiN", names_of(row->fields, fields), rules[row->dtype_rule],
                          row->unit_power, names_of(row->traits, traits));
        if (!entry || PyDict_SetItemString(table, row->name, entry) < 0) Py_CLEAR(table);
        Py_XDECREF(entry);
    }
    const int status = table ? PyModule_AddObjectRef(module, "STATISTICS", table) : -1;
    Py_XDECREF(table);
    return status;
}

PyObject *py_result_dtype(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    clr_request request = {.convert.type = CLR_NO_TYPE, .result.type = CLR_NO_TYPE};
    if (!py_count_arguments("result_dtype", count, 2) || !py_read_names(arguments[0], &request) ||
        !py_read_dtype(arguments[1], &request.arrays[CLR_X].dtype))
        return NULL;
    clr_dtype dtypes[CLR_MOST_RESULTS];
    clr_error error;
    if (clr_result_dtypes(&request, dtypes, &error) != CLR_OK) return py_raise(module, &error);
    return (PyObject *)py_new_dtype(dtypes[0]);
}

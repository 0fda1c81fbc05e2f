/* Arrays and dtypes, between Python and the core. */
#ifndef CLR_PYTHON_OPERAND_H
#define CLR_PYTHON_OPERAND_H

#include "python/module.h"

/* An ndarray or a view of a Buffer. Its shape and strides are copies, which no other thread can
 * change during the call. */
typedef struct {
    clr_array array;
    int axis_count;
    i64 shape[CLR_MAX_AXES];
    i64 strides_bytes[CLR_MAX_AXES];
    bool writable;
} py_operand;

/* After a success, py_release_buffer(operand->array.at.buffer) is due. */
bool py_read_operand(PyObject *module, PyObject *object, py_operand *operand);

/* With a ValueError if they differ. */
bool py_same_shape(const py_operand *a, const py_operand *b);
bool py_same_place(const py_operand *a, const py_operand *b);

bool py_read_dtype(PyObject *object, clr_dtype *dtype);

/* A new reference, in native byte order. */
PyArray_Descr *py_new_dtype(clr_dtype dtype);

#endif

/* Arrays and dtypes, between Python and the core. */
#ifndef CLR_PYTHON_OPERAND_H
#define CLR_PYTHON_OPERAND_H

#include "python/module.h"

/* An ndarray, a view of a Buffer, or a CUDA array. Its shape and strides are copies, which no other
 * thread can change during the call. */
typedef struct {
    clr_array array;
    int axis_count;
    i64 shape[CLR_MAX_AXES];
    i64 strides_bytes[CLR_MAX_AXES];
    bool writable;
} py_operand;

/* After a success, py_release_buffer(operand->array.at.buffer) is due. */
bool py_read_operand(PyObject *module, PyObject *object, py_operand *operand);

/* The same for a list of pieces, in pieces.c. Then the array's seams are to be freed. */
bool py_read_pieces(PyObject *module, PyObject *list, py_operand *operand);

/* Its part for a CUDA array that comes with its exchange API. In cuda_arrays.c. */
bool py_read_exchange(PyObject *module, PyObject *fields, py_operand *operand);

/* With a ValueError if they differ. */
bool py_same_shape(const py_operand *a, const py_operand *b);
bool py_same_place(const py_operand *a, const py_operand *b);

/* With a TypeError if they differ. */
bool py_same_unit(clr_dtype a, clr_dtype b);

/* The first byte and the end of an array, from its first element. False if a sum overflows. */
bool py_measure(const py_operand *operand, i64 *start, i64 *end);

#define PY_DTYPE_NAMES                                                                             \
    "bool, integers, bfloat16, float16, float32, float64, complex64 and complex128"

/* Due before py_new_dtype() of a bfloat16 that did not come from py_read_dtype(). */
bool py_load_bfloat16(void);

bool py_read_dtype(PyObject *object, clr_dtype *dtype);

/* A new reference, in native byte order. */
PyArray_Descr *py_new_dtype(clr_dtype dtype);

#endif

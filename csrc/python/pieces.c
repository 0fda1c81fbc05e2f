/* An operand that is a list of ndarrays, which follow one another along their first axis. */
#include "python/operand.h"

static bool is_like(const py_operand *piece, const py_operand *first) {
    const clr_dtype dtype = piece->array.dtype, wanted = first->array.dtype;
    const i64 bytes = TYPE_BYTES(dtype.type);
    bool is_alike = piece->axis_count == first->axis_count && piece->axis_count > 0 &&
                    dtype.type == wanted.type && dtype.swapped == wanted.swapped &&
                    !dtype.is_complex && piece->array.at.offset_bytes % bytes == 0 &&
                    (piece->shape[0] < 2 || piece->strides_bytes[0] == bytes);
    for (int axis = 1; axis < piece->axis_count; axis++) is_alike &= piece->shape[axis] == 1;
    return is_alike;
}

bool py_read_pieces(PyObject *module, PyObject *list, py_operand *operand) {
    const Py_ssize_t count = PyList_GET_SIZE(list);
    clr_seams *seams = malloc(sizeof *seams + (size_t)count * sizeof *seams->pieces);
    if (!seams) return PyErr_NoMemory();
    seams->count = 0;
    for (i64 length = 0; seams->count < count; seams->count++) {
        PyObject *array = PyList_GET_ITEM(list, seams->count);
        py_operand later, *piece = seams->count ? &later : operand;
        if (!PyArray_Check(array) || !py_read_operand(module, array, piece) ||
            !is_like(piece, operand))
            break;
        const i64 unbroken =
            operand->array.at.offset_bytes + length * TYPE_BYTES(operand->array.dtype.type);
        length += piece->shape[0];
        seams->pieces[seams->count] = (clr_seam){length, piece->array.at.offset_bytes - unbroken};
    }
    if (count == 0 || seams->count < count) {
        free(seams);
        if (!PyErr_Occurred())
            PyErr_SetString(PyExc_ValueError, "pieces must be dense columns of one real dtype");
        return false;
    }
    operand->shape[0] = seams->pieces[count - 1].end;
    operand->strides_bytes[0] = TYPE_BYTES(operand->array.dtype.type);
    operand->array.seams = seams;
    return true;
}

#include "python/operand.h"

/* The number that NumPy gave the dtype of ml_dtypes. Known before any bfloat16 result is made. */
static int bfloat16_number = NPY_NOTYPE;

static bool is_bfloat16(const PyArray_Descr *descr) {
    if (!PyTypeNum_ISUSERDEF(descr->type_num) || PyDataType_ELSIZE(descr) != 2) return false;
    const char *name = descr->typeobj->tp_name, *dot = strrchr(name, '.');
    if (strcmp(dot ? dot + 1 : name, "bfloat16") != 0) return false;
    bfloat16_number = descr->type_num;
    return true;
}

bool py_load_bfloat16(void) {
    if (bfloat16_number != NPY_NOTYPE) return true;
    PyObject *package = PyImport_ImportModule("ml_dtypes");
    PyObject *scalar = package ? PyObject_GetAttrString(package, "bfloat16") : NULL;
    PyArray_Descr *descr = NULL;
    const bool loaded = scalar && PyArray_DescrConverter(scalar, &descr) && is_bfloat16(descr);
    Py_XDECREF(descr);
    Py_XDECREF(scalar);
    Py_XDECREF(package);
    if (!loaded && (!PyErr_Occurred() || PyErr_ExceptionMatches(PyExc_ImportError)))
        PyErr_SetString(PyExc_TypeError, "NumPy has no bfloat16 of its own, so clreduce needs "
                                         "another package for it: pip install ml_dtypes");
    return loaded;
}

PyObject *py_bfloat16(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    return py_load_bfloat16() ? (PyObject *)PyArray_DescrFromType(bfloat16_number) : NULL;
}

static PyArray_DatetimeMetaData *unit_of(PyArray_Descr *descr) {
    return &((PyArray_DatetimeDTypeMetaData *)PyDataType_C_METADATA(descr))->meta;
}

bool py_read_dtype(PyObject *object, clr_dtype *dtype) {
    if (!PyArray_DescrCheck(object)) {
        PyErr_Format(PyExc_TypeError, "expected a dtype, not %s", Py_TYPE(object)->tp_name);
        return false;
    }
    PyArray_Descr *descr = (PyArray_Descr *)object;
    const int number = descr->type_num;
    if (PyTypeNum_ISDATETIME(number)) {
        const PyArray_DatetimeMetaData *unit = unit_of(descr);
        *dtype =
            (clr_dtype){TYPE_I64,
                        false,
                        !PyArray_ISNBO(descr->byteorder),
                        {number == NPY_DATETIME ? DATES : DURATIONS, (u8)unit->base, unit->num}};
        return true;
    }
    const bool is_complex = number == NPY_CFLOAT || number == NPY_CDOUBLE;
    int kind = CLR_NO_TYPE;
    if (number == NPY_BOOL)
        kind = TYPE_BOOL;
    else if (PyTypeNum_ISUNSIGNED(number))
        kind = TYPE_U8;
    else if (PyTypeNum_ISSIGNED(number))
        kind = TYPE_I8;
    else if (is_complex || number == NPY_HALF || number == NPY_FLOAT || number == NPY_DOUBLE)
        kind = TYPE_F16 - 1;
    else if (is_bfloat16(descr))
        kind = TYPE_BF16 - 1;
    if (kind == CLR_NO_TYPE) {
        PyErr_Format(
            PyExc_TypeError,
            "clreduce cannot reduce the dtype %S: it takes datetime64, timedelta64, " PY_DTYPE_NAMES,
            object);
        return false;
    }
    const int size_log = __builtin_ctz((unsigned)PyDataType_ELSIZE(descr)) - is_complex;
    *dtype = (clr_dtype){kind + size_log, is_complex, .swapped = !PyArray_ISNBO(descr->byteorder)};
    return true;
}

PyArray_Descr *py_new_dtype(clr_dtype dtype) {
    static const int numbers[] = {
        [TYPE_U8] = NPY_UINT8,   [TYPE_U16] = NPY_UINT16, [TYPE_U32] = NPY_UINT32,
        [TYPE_U64] = NPY_UINT64, [TYPE_I8] = NPY_INT8,    [TYPE_I16] = NPY_INT16,
        [TYPE_I32] = NPY_INT32,  [TYPE_I64] = NPY_INT64,  [TYPE_F16] = NPY_HALF,
        [TYPE_F32] = NPY_FLOAT,  [TYPE_F64] = NPY_DOUBLE, [TYPE_BOOL] = NPY_BOOL,
    };
    if (dtype.time.kind) {
        PyArray_Descr *descr =
            PyArray_DescrNewFromType(dtype.time.kind == DATES ? NPY_DATETIME : NPY_TIMEDELTA);
        if (descr)
            *unit_of(descr) = (PyArray_DatetimeMetaData){dtype.time.base, dtype.time.multiple};
        return descr;
    }
    if (dtype.is_complex)
        return PyArray_DescrFromType(dtype.type == TYPE_F32 ? NPY_CFLOAT : NPY_CDOUBLE);
    return PyArray_DescrFromType(dtype.type == TYPE_BF16 ? bfloat16_number : numbers[dtype.type]);
}

bool py_measure(const py_operand *operand, i64 *start, i64 *end) {
    i64 items = 1;
    bool empty = false;
    *start = 0;
    *end = clr_dtype_bytes(operand->array.dtype);
    for (int axis = 0; axis < operand->axis_count; axis++) {
        const i64 extent = operand->shape[axis], stride = operand->strides_bytes[axis];
        i64 length = 0, *side = stride < 0 ? start : end;
        empty |= extent == 0;
        if (extent < 0 || __builtin_mul_overflow(items, greater(extent, 1), &items) ||
            __builtin_mul_overflow(greater(extent - 1, 0), stride, &length) ||
            __builtin_add_overflow(*side, length, side) || *start < -INT64_MAX / 4 ||
            *end > INT64_MAX / 4)
            return false;
    }
    if (empty) *start = *end = 0;
    return true;
}

static bool read_numbers(PyObject *tuple, int count, i64 *numbers) {
    for (int k = 0; k < count; k++) {
        numbers[k] = PyLong_AsLongLong(PyTuple_GET_ITEM(tuple, k));
        if (numbers[k] == -1 && PyErr_Occurred()) return false;
    }
    return true;
}

static bool read_view(PyObject *module, PyObject *view, py_operand *operand) {
    PyObject *buffer = NULL, *shape = NULL, *strides = NULL, *dtype = NULL;
    long long offset = 0;
    if (!PyArg_ParseTuple(view, "OLO!O!O", &buffer, &offset, &PyTuple_Type, &shape, &PyTuple_Type,
                          &strides, &dtype) ||
        !py_read_dtype(dtype, &operand->array.dtype))
        return false;
    if (PyTuple_GET_SIZE(shape) > CLR_MAX_AXES ||
        PyTuple_GET_SIZE(shape) != PyTuple_GET_SIZE(strides)) {
        PyErr_SetString(PyExc_ValueError, "a view needs a stride for each of at most 64 axes");
        return false;
    }
    operand->axis_count = (int)PyTuple_GET_SIZE(shape);
    operand->writable = true;
    if (!read_numbers(shape, operand->axis_count, operand->shape) ||
        !read_numbers(strides, operand->axis_count, operand->strides_bytes))
        return false;

    dev_buffer *memory = py_open_buffer(module, buffer);
    if (!memory) return false;
    i64 start = 0, end = 0;
    if (py_measure(operand, &start, &end) &&
        (start == end || (offset >= -start && offset <= dev_buffer_bytes(memory) - end))) {
        operand->array.at = (clr_location){memory, start == end ? 0 : offset};
        return true;
    }
    py_release_buffer(memory);
    PyErr_SetString(PyExc_ValueError, "the view reaches outside its device memory");
    return false;
}

static bool read_ndarray(PyArrayObject *array, py_operand *operand) {
    if (!py_read_dtype((PyObject *)PyArray_DESCR(array), &operand->array.dtype)) return false;
    operand->array.at = (clr_location){NULL, (i64)(uintptr_t)PyArray_DATA(array)};
    operand->axis_count = PyArray_NDIM(array);
    operand->writable = PyArray_ISWRITEABLE(array);
    for (int axis = 0; axis < operand->axis_count; axis++) {
        operand->shape[axis] = PyArray_DIM(array, axis);
        operand->strides_bytes[axis] = PyArray_STRIDE(array, axis);
    }
    i64 start = 0, end = 0;
    if (py_measure(operand, &start, &end)) return true;
    PyErr_SetString(PyExc_ValueError, "the array's shape and strides reach beyond any memory");
    return false;
}

bool py_read_operand(PyObject *module, PyObject *object, py_operand *operand) {
    operand->array.strides_bytes = operand->strides_bytes;
    operand->array.seams = NULL;
    bool read = false;
    if (PyArray_Check(object))
        read = read_ndarray((PyArrayObject *)object, operand);
    else if (PyTuple_Check(object) && PyTuple_GET_SIZE(object) == 3)
        read = py_read_exchange(module, object, operand);
    else if (PyTuple_Check(object))
        read = read_view(module, object, operand);
    else
        PyErr_Format(PyExc_TypeError, "expected an array, not %s", Py_TYPE(object)->tp_name);
    /* The stride of an axis that takes no step can be anything. */
    for (int axis = 0; read && axis < operand->axis_count; axis++)
        if (operand->shape[axis] < 2) operand->strides_bytes[axis] = 0;
    return read;
}

bool py_same_shape(const py_operand *a, const py_operand *b) {
    if (a->axis_count == b->axis_count &&
        memcmp(a->shape, b->shape, (size_t)a->axis_count * sizeof(i64)) == 0)
        return true;
    PyErr_SetString(PyExc_ValueError, "the operands differ in shape");
    return false;
}

bool py_same_unit(clr_dtype a, clr_dtype b) {
    if (clr_same_unit(a, b)) return true;
    PyErr_SetString(
        PyExc_TypeError,
        "dates and durations go only to an array of their own dtype, and nothing else does");
    return false;
}

bool py_same_place(const py_operand *a, const py_operand *b) {
    if (clr_context_of(&a->array) == clr_context_of(&b->array)) return true;
    PyErr_SetString(
        PyExc_ValueError,
        "the arrays are on different devices, or in different contexts; move them to one");
    return false;
}

/* Other libraries' CUDA arrays as views, and views as theirs, through DLPack. */
#include "device/cuda/cuda.h"
#include "python/dlpack.h"
#include "python/operand.h"

PyObject *py_start_cuda(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    if (!py_count_arguments("start_cuda", count, 2)) return NULL;
    const char *nvrtc = PyBytes_AsString(arguments[0]);
    const char *cache = nvrtc ? PyBytes_AsString(arguments[1]) : NULL;
    if (!cache) return NULL;
    clr_error error;
    PyThreadState *thread = PyEval_SaveThread();
    const clr_status status = cuda_start(nvrtc, cache, &error);
    PyEval_RestoreThread(thread);
    return status == CLR_OK ? Py_NewRef(Py_None) : py_raise(module, &error);
}

static const struct {
    uint8_t code, bits;
    clr_dtype dtype;
} types[] = {
    {DL_FLOAT, 32, {.type = TYPE_F32}},
    {DL_FLOAT, 64, {.type = TYPE_F64}},
    {DL_FLOAT, 16, {.type = TYPE_F16}},
    {DL_BFLOAT, 16, {.type = TYPE_BF16}},
    {DL_INT, 64, {.type = TYPE_I64}},
    {DL_INT, 32, {.type = TYPE_I32}},
    {DL_INT, 16, {.type = TYPE_I16}},
    {DL_INT, 8, {.type = TYPE_I8}},
    {DL_UINT, 64, {.type = TYPE_U64}},
    {DL_UINT, 32, {.type = TYPE_U32}},
    {DL_UINT, 16, {.type = TYPE_U16}},
    {DL_UINT, 8, {.type = TYPE_U8}},
    {DL_BOOL, 8, {.type = TYPE_BOOL}},
    {DL_COMPLEX, 64, {.type = TYPE_F32, .is_complex = true}},
    {DL_COMPLEX, 128, {.type = TYPE_F64, .is_complex = true}},
};
enum { TYPES = sizeof types / sizeof *types };

static bool refuse(PyObject *type, PyObject *array, const char *what) {
    PyErr_Format(type, "this %s %s", Py_TYPE(array)->tp_name, what);
    return false;
}

static bool ask_exchange(PyObject *array, const dl_exchange *api, dl_tensor *tensor,
                         cuda_loan *loan) {
    if (api->describe(array, tensor) == 0)
        return api->current_stream(tensor->device_type, tensor->device_id, &loan->stream) == 0;
    return refuse(PyExc_TypeError, array, "does not suit DLPack, which takes only dense numbers");
}

/* A tensor's capsule stays unused, and so frees the tensor when it goes. */
static bool read_capsule(PyObject *array, PyObject *capsule, dl_tensor *tensor, cuda_loan *loan,
                         bool *writable) {
    *writable = true;
    if (PyCapsule_IsValid(capsule, "dlpack_exchange_api")) {
        const dl_exchange *api = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
        if (api->major == 1 && api->describe) return ask_exchange(array, api, tensor, loan);
    } else if (PyCapsule_IsValid(capsule, "dltensor")) {
        *tensor = ((dl_managed *)PyCapsule_GetPointer(capsule, "dltensor"))->tensor;
        return true;
    } else if (PyCapsule_IsValid(capsule, "dltensor_versioned")) {
        const dl_versioned *versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
        if (versioned->major == 1) {
            *tensor = versioned->tensor;
            *writable = !(versioned->flags & (DL_READ_ONLY | DL_IS_COPIED));
            return true;
        }
    }
    return refuse(PyExc_TypeError, array, "does not speak version 0 or 1 of DLPack");
}

static bool read_layout(PyObject *array, const dl_tensor *tensor, py_operand *operand) {
    if (tensor->device_type != DL_CUDA && tensor->device_type != DL_CUDA_MANAGED)
        return refuse(PyExc_TypeError, array, "is not in CUDA memory");
    int k = 0;
    while (k < TYPES && (types[k].code != tensor->code || types[k].bits != tensor->bits)) k++;
    if (k == TYPES || tensor->lanes != 1)
        return refuse(PyExc_TypeError, array,
                      "has a dtype that clreduce does not reduce: it takes " PY_DTYPE_NAMES);
    if (tensor->ndim < 0 || tensor->ndim > CLR_MAX_AXES)
        return refuse(PyExc_ValueError, array, "has more than 64 axes");
    operand->array.dtype = types[k].dtype;
    operand->axis_count = tensor->ndim;
    const i64 item_bytes = clr_dtype_bytes(types[k].dtype);
    /* Unsigned, since CuPy makes a negative stride by an unsigned division, which this undoes. */
    u64 dense = 1;
    for (int axis = tensor->ndim - 1; axis >= 0; axis--) {
        const i64 extent = operand->shape[axis] = tensor->shape[axis];
        const u64 stride = tensor->strides && extent > 1 ? (u64)tensor->strides[axis] : dense;
        operand->strides_bytes[axis] = (i64)(stride * (u64)item_bytes);
        dense *= (u64)greater(extent, 1);
    }
    return true;
}

/* Sets `*offset_bytes` to where the first element lies in the loan. */
static bool find_bytes(PyObject *array, const dl_tensor *tensor, const py_operand *operand,
                       cuda_loan *loan, i64 *offset_bytes) {
    i64 start = 0, end = 0;
    if (!py_measure(operand, &start, &end))
        return refuse(PyExc_ValueError, array, "reaches beyond any memory");
    loan->gpu = tensor->device_id;
    loan->is_managed = tensor->device_type == DL_CUDA_MANAGED;
    loan->start = start < end ? (uintptr_t)tensor->data + tensor->byte_offset + start : 0;
    loan->bytes = end - start;
    *offset_bytes = -start;
    return true;
}

static bool borrow(PyObject *module, PyObject *array, PyObject *capsule, cuda_loan *loan,
                   py_operand *operand) {
    dl_tensor tensor;
    i64 offset_bytes = 0;
    if (!read_capsule(array, capsule, &tensor, loan, &operand->writable) ||
        !read_layout(array, &tensor, operand) ||
        !find_bytes(array, &tensor, operand, loan, &offset_bytes) ||
        (operand->array.dtype.type == TYPE_BF16 && !py_load_bfloat16()))
        return false;
    clr_error error;
    clr_location *at = &operand->array.at;
    PyThreadState *thread = PyEval_SaveThread();
    const clr_status status = cuda_borrow(loan, &at->buffer, &at->offset_bytes, &error);
    PyEval_RestoreThread(thread);
    if (status != CLR_OK) return py_raise(module, &error);
    at->offset_bytes += offset_bytes;
    return true;
}

bool py_read_exchange(PyObject *module, PyObject *fields, py_operand *operand) {
    cuda_loan loan = {.is_followed = PyTuple_GET_ITEM(fields, 2) != Py_False};
    return borrow(module, PyTuple_GET_ITEM(fields, 0), PyTuple_GET_ITEM(fields, 1), &loan, operand);
}

PyObject *py_borrow(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    if (!py_count_arguments("borrow", count, 4)) return NULL;
    cuda_loan loan = {.stream = PyLong_AsVoidPtr(arguments[2]), .is_followed = true};
    py_operand operand;
    if (PyErr_Occurred() || !borrow(module, arguments[0], arguments[1], &loan, &operand))
        return NULL;
    py_buffer *buffer = (py_buffer *)py_new_buffer(module, operand.array.at.buffer);
    if (!buffer) return NULL;
    buffer->owner = Py_NewRef(arguments[0]);
    buffer->capsule = Py_NewRef(arguments[1]);
    buffer->library = Py_NewRef(arguments[3]);
    buffer->read_only = !operand.writable;
    return Py_BuildValue("NLNNN", buffer, (long long)operand.array.at.offset_bytes,
                         PyArray_IntTupleFromIntp(operand.axis_count, operand.shape),
                         PyArray_IntTupleFromIntp(operand.axis_count, operand.strides_bytes),
                         py_new_dtype(operand.array.dtype));
}

typedef struct {
    dl_managed managed;
    i64 shape[CLR_MAX_AXES], strides[CLR_MAX_AXES];
} exported;

/* Runs on any thread, with or without the GIL. */
static void delete_exported(dl_managed *managed) {
    dev_buffer_release(managed->manager);
    free(managed);
}

static void drop_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, "dltensor")) /* else a library has taken it over */
        delete_exported(PyCapsule_GetPointer(capsule, "dltensor"));
}

static void describe(const py_operand *view, exported *made) {
    const clr_dtype dtype = view->array.dtype;
    dev_buffer *memory = view->array.at.buffer;
    int k = 0;
    while (types[k].dtype.type != dtype.type || types[k].dtype.is_complex != dtype.is_complex) k++;
    char *first = (char *)dev_buffer_memory(memory) + view->array.at.offset_bytes;
    made->managed = (dl_managed){{first, DL_CUDA, cuda_gpu_of(memory), view->axis_count,
                                  types[k].code, types[k].bits, 1, made->shape, made->strides, 0},
                                 memory,
                                 delete_exported};
    i64 dense = 1;
    for (int axis = view->axis_count - 1; axis >= 0; axis--) {
        made->shape[axis] = view->shape[axis];
        made->strides[axis] =
            view->shape[axis] > 1 ? view->strides_bytes[axis] / clr_dtype_bytes(dtype) : dense;
        dense *= greater(view->shape[axis], 1);
    }
}

PyObject *py_lend(PyObject *module, PyObject *object) {
    py_operand view;
    if (!py_read_operand(module, object, &view)) return NULL;
    dev_buffer *memory = view.array.at.buffer;
    const bool fits = memory && cuda_gpu_of(memory) >= 0;
    exported *made = fits ? malloc(sizeof *made) : NULL;
    if (!made) {
        py_release_buffer(memory);
        return fits ? PyErr_NoMemory() : PyErr_Format(PyExc_ValueError, "not in CUDA memory");
    }
    describe(&view, made);
    PyObject *capsule = PyCapsule_New(made, "dltensor", drop_capsule);
    if (!capsule) delete_exported(&made->managed);
    return capsule;
}

/* Whether `out` shares memory with an operand. */
#include "device/cuda/cuda.h"
#include "python/call.h"

/* Offsets within one space can be compared. All of CUDA's memory is one space, and so is the
 * host's. Each of OpenCL's memory objects is a space of its own. */
typedef struct {
    const void *space;
    i64 first, start, end; /* the first element, and the bounds of all */
} span;

static span span_of(const py_operand *operand) {
    static const char cuda_space = 0;
    const dev_buffer *buffer = operand->array.at.buffer;
    span found = {buffer ? dev_buffer_memory(buffer) : NULL, operand->array.at.offset_bytes, 0, 0};
    if (buffer && cuda_gpu_of(buffer) >= 0) {
        found.first += (i64)(uintptr_t)found.space;
        found.space = &cuda_space;
    }
    (void)py_measure(operand, &found.start, &found.end);
    found.start += found.first;
    found.end += found.first;
    return found;
}

static bool has_layout_of(const py_operand *a, const py_operand *b) {
    const size_t bytes = (size_t)a->axis_count * sizeof(i64);
    return a->axis_count == b->axis_count && memcmp(a->shape, b->shape, bytes) == 0 &&
           memcmp(a->strides_bytes, b->strides_bytes, bytes) == 0 &&
           clr_dtype_bytes(a->array.dtype) == clr_dtype_bytes(b->array.dtype);
}

/* Arrays whose bounds meet can still be apart, as two columns of a table are. NumPy's exact test
 * can take exponential time, so its work is limited, and what it leaves undecided counts as
 * overlap. */
static bool are_interleaved(PyObject *a, PyObject *b) {
    enum { MOST_WORK = 1000 };
    if (!PyArray_Check(a) || !PyArray_Check(b)) return false;
    PyObject *numpy = PyImport_ImportModule("numpy");
    PyObject *may_share =
        numpy ? PyObject_CallMethod(numpy, "may_share_memory", "OOi", a, b, MOST_WORK) : NULL;
    const bool are_apart = may_share == Py_False;
    Py_XDECREF(may_share);
    Py_XDECREF(numpy);
    PyErr_Clear();
    return are_apart;
}

clr_overlap py_overlap(const py_call *call) {
    if (call->may_alias) return CLR_TANGLED;
    const py_operand *out = &call->operands[PY_OUT];
    const span written = span_of(out);
    clr_overlap overlap = CLR_APART;
    for (int slot = 0; slot < PY_OUT; slot++) {
        if (!py_holds(call, slot)) continue;
        const span read = span_of(&call->operands[slot]);
        if (read.space != written.space || read.start >= written.end || written.start >= read.end ||
            are_interleaved(call->objects[slot], call->out))
            continue;
        if (slot != CLR_X || call->request.domain != CLR_IN_WINDOWS ||
            read.first != written.first || !has_layout_of(call->operands, out))
            return CLR_TANGLED;
        overlap = CLR_IN_PLACE_OF_X;
    }
    return overlap;
}

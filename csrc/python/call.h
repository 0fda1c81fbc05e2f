/* One call from Python: its arguments as a request, and the objects that take its results. */
#ifndef CLR_PYTHON_CALL_H
#define CLR_PYTHON_CALL_H

#include "plan/select/problem.h"
#include "python/dlpack.h"
#include "python/operand.h"
#include "run/destination.h"

/* The arguments of compute(), which _core.pyi describes. */
enum {
    PY_NAMES,
    PY_X,
    PY_AXES,
    PY_KEEPDIMS,
    PY_VECTOR,
    PY_DEVICE,
    PY_OBSERVER,
    PY_OPTIONS,
    PY_ARGUMENTS
};

/* The arrays of the request come first. */
enum { PY_LABELS = CLR_ARRAYS, PY_BOUNDS, PY_COORDINATES, PY_LIST, PY_ADDEND, PY_OUT, PY_OPERANDS };

/* The current stream and the allocator of a library that has DLPack's exchange API. */
typedef struct {
    dev_lender base;
    const dl_exchange *api;
    int gpu;
    dl_versioned *lent[DEV_SCRATCH_SLOTS];
} py_lender;

typedef struct {
    PyObject *module;
    clr_request request;
    py_operand operands[PY_OPERANDS];
    PyObject *objects[PY_OPERANDS]; /* that they were read from; borrowed */
    unsigned held;                  /* a bit for each operand that has been read */
    i64 label_strides_bytes[CLR_MAX_AXES], coordinate_strides_bytes[CLR_MAX_AXES];
    u64 initial[2];
    clr_reading reading;
    py_watch watch;
    py_lender lender; /* if the request has one */

    bool keepdims;
    clr_dtype dtype;      /* that the result has before it goes to any `out`; or CLR_NO_TYPE */
    PyObject *out, *make; /* borrowed, or null */
    bool may_alias, fills_empty;
} py_call;

static inline bool py_holds(const py_call *call, int operand) { return call->held >> operand & 1; }

/* ---- arguments.c ---- */

/* Whatever the outcome, py_end_call() is due. */
bool py_read_call(PyObject *module, PyObject *const *arguments, py_call *call);
void py_end_call(py_call *call);

/* Reads an operand into a slot that is still free. */
bool py_hold(py_call *call, int slot, PyObject *object);

/* For an operand that has the reduced axes alone: an array that repeats it along the kept ones. */
bool py_spread(const py_call *call, int slot, i64 *strides_bytes, clr_array *array);

/* Adds the statistics that a name, or a tuple of names, asks for. */
bool py_read_names(PyObject *names, clr_request *request);

/* For an argument that Python's checks would not have let pass. It keeps an earlier error. */
static inline bool py_refuse(const char *what) {
    if (!PyErr_Occurred()) PyErr_Format(PyExc_ValueError, "bad %s", what);
    return false;
}

/* ---- bypass.c ---- */

/* For a call whose arguments Python has not checked: whether it is sure to need none of those
 * checks, and none of NumPy's rarer conventions. It may complete the request. */
bool py_is_common(py_call *call, PyObject *const *arguments);

/* ---- compute.c ---- */

/* Shows the report to the call's observer. */
bool py_tell(const py_call *call, const clr_report *report);

/* ---- lender.c ---- */

/* Gives the request the lender of a capsule, on the GPU of x. */
bool py_take_lender(PyObject *capsule, py_call *call);
void py_repay(py_lender *lender);

/* ---- quantiles.c ---- */

/* The options `quantiles` and `reading`. What they point to lives as long as the object. */
bool py_read_quantiles(PyObject *fields, clr_quantiles *quantiles);
bool py_read_reading(PyObject *fields, clr_reading *reading);

/* ---- windows.c ---- */

/* The options `windows` and `on`, and then the checks that need all other options. */
bool py_read_windows(PyObject *fields, clr_request *request);
bool py_read_span(PyObject *fields, py_call *call);
bool py_complete_windows(py_call *call);

/* ---- results.c ---- */

/* The axes of a result as Python sees them. */
typedef struct {
    int count;
    npy_intp shape[CLR_RESULT_AXES];
    int source[CLR_RESULT_AXES]; /* the axis of the clr_result_form */
} py_axes;

void py_result_axes(const py_call *call, const clr_result_form *form, py_axes *axes);

typedef struct {
    clr_destination destination;
    int count;
    i64 strides_bytes[CLR_MOST_RESULTS][CLR_RESULT_AXES];
    PyObject *objects[CLR_MOST_RESULTS]; /* null for a scalar */
    u64 scalars[CLR_MOST_RESULTS][2];    /* where those are computed */
    dev_buffer *held[CLR_MOST_RESULTS];  /* the memory that `make` has given */
} py_results;

/* Takes the call's `out`, or makes new arrays. Whatever the outcome, py_drop_results() is due. */
bool py_make_results(const py_call *call, const clr_result_form *form, py_results *results);

/* The lone result, or a tuple of them, or None. */
PyObject *py_pack_results(const py_results *results);

void py_drop_results(py_results *results);

/* ---- overlap.c ---- */

/* How the call's `out` lies to its operands. */
clr_overlap py_overlap(const py_call *call);

#endif

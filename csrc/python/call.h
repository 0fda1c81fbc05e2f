/* One call of reduce(): its arguments, as the core takes them, and its results. */
#ifndef CLR_PYTHON_CALL_H
#define CLR_PYTHON_CALL_H

#include "python/operand.h"
#include "run/reduce/reduce.h"

enum { PY_OUT = CLR_ARRAYS, PY_OPERANDS };

typedef struct {
    PyObject *module;
    clr_request request;
    py_operand operands[PY_OPERANDS];
    unsigned held;  /* a bit for each operand that has been read */
    PyObject *out;  /* borrowed, or null */
    PyObject *make; /* borrowed, or null: gives device memory for a result */
    bool keepdims;
    py_operand initial;
    py_watch watch;
} py_call;

/* ---- arguments.c ---- */

/* Whatever the outcome, py_end_call() is due. Arguments that Python has not `checked` are turned
 * down with no exception, unless they are as try_reduce() wants them. */
bool py_read_call(PyObject *module, PyObject *const *arguments, bool checked, py_call *call);
void py_end_call(py_call *call);

/* For an argument that the Python layer should not have passed. It keeps an earlier error. */
static inline bool py_refuse(const char *what) {
    if (!PyErr_Occurred()) PyErr_Format(PyExc_ValueError, "bad %s", what);
    return false;
}

bool py_read_name(PyObject *name, clr_request *request);

/* ---- reduce.c ---- */

/* Shows the report to the call's observer. */
bool py_tell(const py_call *call, const clr_report *report);

/* ---- results.c ---- */

typedef struct {
    clr_location locations[PLAIN_FORMULAS];
    PyObject *objects[PLAIN_FORMULAS]; /* null for a result that is not wanted, or a scalar */
    u64 scalars[PLAIN_FORMULAS][2];    /* where those are computed */
    dev_buffer *held;                  /* new device memory */
} py_results;

/* The dtype of a result that the recipe gives a type. */
clr_dtype py_result_type(const clr_recipe *recipe, int result);

/* Whatever the outcome, py_drop_results() is due. */
bool py_make_results(const py_call *call, const clr_problem *problem, py_results *results);

/* The lone result, or a tuple of them, or None. */
PyObject *py_pack_results(const clr_problem *problem, const py_results *results);

void py_drop_results(py_results *results);

#endif

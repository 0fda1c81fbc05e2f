/* make_cells() and finish_cells(): the grouped loops, with a pause before their formulas. */
#include "python/call.h"
#include "run/float_mode.h"
#include "run/grouped/grouped.h"
#include "run/grouped_call.h"

typedef struct {
    py_call call;
    clr_result_form form;
    clr_grouped_run run;
} cell_call;

static bool read_cell_call(PyObject *module, PyObject *const *arguments, cell_call *c) {
    const clr_request *request = &c->call.request;
    clr_error error;
    if (!py_read_call(module, arguments, &c->call)) return false;
    if (clr_shape_results(request, &c->form, &error) != CLR_OK) return py_raise(module, &error);
    if (!clr_suits_cells(request) || c->form.dtypes[0].is_complex) return py_refuse("request");
    clr_order_grouped_results(request, &c->form);
    clr_make_grouped_problem(request, &c->form, &c->run.problem);
    return true;
}

/* By group, by the kept axes, and by word. */
static PyObject *new_cells(const cell_call *c, int words) {
    const clr_result_form *form = &c->form;
    const int groups = form->axis_count - 1;
    npy_intp shape[CLR_RESULT_AXES + 1], strides_bytes[CLR_RESULT_AXES + 1];
    int count = 0;
    for (int k = 0; k < form->axis_count; k++) {
        const int axis = k == 0 ? groups : k - 1;
        if (axis != groups && clr_is_reduced(&c->call.request, axis)) continue;
        shape[count] = form->shape[axis];
        strides_bytes[count++] = form->strides[axis] * words * (i64)sizeof(u64);
    }
    shape[count] = words;
    strides_bytes[count++] = sizeof(u64);
    return PyArray_New(&PyArray_Type, count, shape, NPY_UINT64, form->items ? strides_bytes : NULL,
                       NULL, 0, 0, NULL);
}

static PyObject *describe(const cell_form *form) {
    PyObject *limbs = PyTuple_New(CELL_SUMS);
    for (int of = 0; limbs && of < CELL_SUMS; of++) {
        PyObject *pair = Py_BuildValue("ii", form->sums[of].first, form->sums[of].limbs);
        if (pair)
            PyTuple_SET_ITEM(limbs, of, pair);
        else
            Py_CLEAR(limbs);
    }
    return Py_BuildValue("iiiN", form->position, form->count, form->sums[0].word, limbs);
}

/* The size of a cell is known only once the exponents in the data have been surveyed. */
static PyObject *make_cells(cell_call *c) {
    clr_grouped_run *run = &c->run;
    clr_output_whole_cells(&run->problem);
    clr_error error;
    py_release_gil(&c->call.watch);
    clr_status status = clr_begin_grouped(run, &error);
    py_take_gil(&c->call.watch);
    if (status != CLR_OK) return py_raise(c->call.module, &error);

    PyObject *cells = new_cells(c, run->problem.form.words);
    if (!cells) return NULL;
    run->problem.outputs[0].offset_bytes = (i64)(uintptr_t)PyArray_DATA((PyArrayObject *)cells);
    py_release_gil(&c->call.watch);
    status = clr_complete_grouped(run);
    py_take_gil(&c->call.watch);
    if (status == CLR_OK && py_tell(&c->call, &run->report))
        return Py_BuildValue("NN", cells, describe(&run->problem.form));
    Py_DECREF(cells);
    return status == CLR_OK ? NULL : py_raise(c->call.module, &error);
}

PyObject *py_make_cells(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    if (!py_count_arguments("make_cells", count, PY_ARGUMENTS)) return NULL;
    cell_call c;
    PyObject *answer = read_cell_call(module, arguments, &c) ? make_cells(&c) : NULL;
    py_end_call(&c.call);
    return answer;
}

static bool read_limbs(PyObject *limbs, sum_form sums[CELL_SUMS]) {
    bool is_read = PyTuple_GET_SIZE(limbs) == CELL_SUMS;
    for (int of = 0; is_read && of < CELL_SUMS; of++)
        is_read =
            PyArg_Parse(PyTuple_GET_ITEM(limbs, of), "(ii)", &sums[of].first, &sums[of].limbs);
    return is_read;
}

static bool read_cells(const cell_call *c, PyObject *fields, finish_job *j, u64 **words) {
    PyArrayObject *cells = NULL;
    PyObject *limbs = NULL;
    sum_form sums[CELL_SUMS] = {{0}};
    long long rows = 0;
    if (!PyTuple_Check(fields) ||
        !PyArg_ParseTuple(fields, "O!O!L", &PyArray_Type, &cells, &PyTuple_Type, &limbs, &rows) ||
        !read_limbs(limbs, sums) || !clr_restore_form(&j->table.form, &c->run.problem, sums) ||
        PyArray_NDIM(cells) != 2 || PyArray_TYPE(cells) != NPY_UINT64 || !PyArray_ISCARRAY(cells) ||
        PyArray_DIM(cells, 0) > INT32_MAX || PyArray_DIM(cells, 1) != j->table.form.words)
        return py_refuse("cells");
    j->table.cell_step = j->table.form.words;
    j->table.cells = j->span = (u32)PyArray_DIM(cells, 0);
    j->rows = rows;
    *words = PyArray_DATA(cells);
    return true;
}

static clr_status compute_outputs(clr_grouped_problem *problem, finish_job *j, u64 *words,
                                  clr_error *error) {
    u8 *flags = NULL;
    CLR_TRY(clr_watch_range(problem, j->table.cells, &flags, error));
    j->output_count = (u32)problem->output_count;
    memcpy(j->outputs, problem->outputs, j->output_count * sizeof *j->outputs);
    clr_float_mode mode;
    clr_enter_standard_mode(&mode);
    clr_finish_cells(j, words, 0);
    clr_restore_mode(&mode);
    const clr_status status = clr_check_range(flags, j->table.cells, error);
    free(flags);
    return status;
}

static PyObject *finish_cells(cell_call *c, PyObject *fields) {
    const clr_request *request = &c->call.request;
    finish_job j = {.table = {.word_step = 1, .copies = 1}, .skip_nan = request->skip_nan};
    u64 *words = NULL;
    memcpy(&j.ddof, &request->ddof, sizeof j.ddof);
    PyObject *results = read_cells(c, fields, &j, &words) ? PyTuple_New(c->form.count) : NULL;
    for (int k = 0; results && k < c->form.count; k++) {
        const npy_intp length = j.table.cells;
        PyObject *array = PyArray_SimpleNewFromDescr(1, &length, py_new_dtype(c->form.dtypes[k]));
        if (!array) {
            Py_CLEAR(results);
            break;
        }
        PyTuple_SET_ITEM(results, k, array);
        c->run.problem.outputs[k].offset_bytes =
            (i64)(uintptr_t)PyArray_DATA((PyArrayObject *)array);
    }
    if (!results) return NULL;

    clr_error error;
    PyThreadState *thread = PyEval_SaveThread();
    const clr_status status = compute_outputs(&c->run.problem, &j, words, &error);
    PyEval_RestoreThread(thread);
    if (status == CLR_OK) return results;
    Py_DECREF(results);
    return py_raise(c->call.module, &error);
}

PyObject *py_finish_cells(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    if (!py_count_arguments("finish_cells", count, PY_ARGUMENTS + 1)) return NULL;
    cell_call c;
    PyObject *answer =
        read_cell_call(module, arguments + 1, &c) ? finish_cells(&c, arguments[0]) : NULL;
    py_end_call(&c.call);
    return answer;
}

/* tabulate() and finish_cells(). */
#include "run/grouped/grouped.h"
#include "python/call.h"
#include "run/float_mode.h"

typedef struct {
    py_call call;
    py_operand labels;
    bool holds_labels;
    clr_grouping grouping;
    clr_grouped_run run;
} grouped_call;

/* The fields that the kernels rely on to come together. */
static bool are_fields(int fields) {
    const int keys = fields & FIELDS_OF_KEYS;
    return fields > 0 && fields < 2 * FIELD_PAIRS && keys != FIELD_POSITION &&
           keys != FIELDS_OF_KEYS;
}

static bool read_output(PyObject *fields, output_form *out) {
    PyObject *dtype = NULL, *initial = NULL;
    clr_dtype type;
    *out = (output_form){0};
    if (!PyTuple_Check(fields) ||
        !PyArg_ParseTuple(fields, "iiOO", &out->formula, &out->of, &dtype, &initial) ||
        !py_read_dtype(dtype, &type) || type.is_complex || out->formula < 0 ||
        out->formula >= FORMULAS || out->of < 0 || out->of >= CELL_SUMS)
        return false;
    out->type = type.type;
    out->has_initial = initial != Py_None;
    if (!out->has_initial) return true;
    if (!PyBytes_Check(initial) || PyBytes_GET_SIZE(initial) != TYPE_BYTES(out->type)) return false;
    out->initial = load_element((const u8 *)PyBytes_AS_STRING(initial), out->type, false);
    return true;
}

static bool read_outputs(PyObject *tuple, output_form *outputs, int *count) {
    if (PyTuple_GET_SIZE(tuple) < 1 || PyTuple_GET_SIZE(tuple) > MOST_OUTPUTS)
        return py_refuse("outputs");
    *count = (int)PyTuple_GET_SIZE(tuple);
    for (int k = 0; k < *count; k++)
        if (!read_output(PyTuple_GET_ITEM(tuple, k), &outputs[k]) ||
            (outputs[k].formula == FORMULA_CELL && *count > 1))
            return py_refuse("outputs");
    return true;
}

/* A tuple of arrays for the outputs, whose offsets become their addresses. */
static PyObject *new_results(output_form *outputs, int count, const cell_form *form, i64 cells) {
    PyObject *results = PyTuple_New(count);
    for (int k = 0; results && k < count; k++) {
        const bool whole = outputs[k].formula == FORMULA_CELL;
        const npy_intp shape[] = {cells, form->words};
        const clr_dtype dtype = {whole ? TYPE_U64 : outputs[k].type, false, false};
        PyObject *array = PyArray_SimpleNewFromDescr(whole ? 2 : 1, shape, py_new_dtype(dtype));
        if (array) {
            PyTuple_SET_ITEM(results, k, array);
            outputs[k].offset_bytes = (i64)(uintptr_t)PyArray_DATA((PyArrayObject *)array);
        } else {
            Py_CLEAR(results);
        }
    }
    return results;
}

static bool is_dense_vector(const py_operand *operand, int type, i64 items) {
    const clr_dtype has = operand->array.dtype;
    return operand->axis_count == 1 && operand->shape[0] == items && has.type == type &&
           !has.is_complex && !has.swapped &&
           (items < 2 || operand->strides_bytes[0] == TYPE_BYTES(type)) &&
           operand->array.at.offset_bytes % TYPE_BYTES(type) == 0;
}

static bool read_labels(grouped_call *g, PyObject *object, bool are_offsets) {
    if (object == Py_None) return true;
    const py_operand *x = &g->call.operands[CLR_X];
    g->holds_labels = py_read_operand(g->call.module, object, &g->labels);
    if (!g->holds_labels || !py_same_place(x, &g->labels)) return false;
    *(are_offsets ? &g->grouping.offsets : &g->grouping.labels) = g->labels.array;
    if (are_offsets)
        return is_dense_vector(&g->labels, TYPE_I64, g->grouping.groups + 1) ||
               py_refuse("offsets");
    return (py_same_shape(x, &g->labels) && !TYPE_IS_FLOAT(g->labels.array.dtype.type)) ||
           py_refuse("labels");
}

static bool count_cells(const grouped_call *g, i64 *cells) {
    const clr_request *request = &g->call.request;
    bool fits = (*cells = g->grouping.groups) < INT64_MAX / 8 / MOST_CELL_WORDS;
    for (int axis = 0; axis < request->axis_count; axis++)
        if (!(request->reduced_axes >> axis & 1))
            fits = fits && !__builtin_mul_overflow(*cells, request->shape[axis], cells);
    if (fits && *cells < INT64_MAX / 8 / MOST_CELL_WORDS) return true;
    PyErr_SetString(PyExc_MemoryError, "the result is too large for any memory");
    return false;
}

/* The call's `out`, if it has one, is device memory for a lone result. */
static bool read_out(grouped_call *g, i64 cells) {
    const py_operand *out = &g->call.operands[PY_OUT];
    output_form *only = g->grouping.outputs;
    if (!g->call.out) return true;
    g->grouping.results_buffer = out->array.at.buffer;
    only->offset_bytes = out->array.at.offset_bytes;
    return (out->array.at.buffer && g->grouping.output_count == 1 &&
            only->formula != FORMULA_CELL && is_dense_vector(out, only->type, cells)) ||
           py_refuse("out");
}

static bool read_grouping(grouped_call *g, PyObject *tuple, i64 *cells) {
    const clr_request *request = &g->call.request;
    clr_grouping *grouping = &g->grouping;
    PyObject *labels = NULL, *outputs = NULL;
    int are_offsets = 0, groups_first = 0;
    long long groups = 0;
    *grouping = (clr_grouping){.request = request};
    if (!PyTuple_Check(tuple) ||
        !PyArg_ParseTuple(tuple, "iO!OpLp", &grouping->fields, &PyTuple_Type, &outputs, &labels,
                          &are_offsets, &groups, &groups_first))
        return py_refuse("grouping");
    grouping->groups = groups;
    grouping->groups_first = groups_first;
    const bool has_y = request->arrays[CLR_Y].strides_bytes;
    if (!are_fields(grouping->fields) || has_y != ((grouping->fields & FIELD_PAIRS) != 0) ||
        groups < 0 || request->convert.type == CLR_NO_TYPE)
        return py_refuse("grouping");
    return read_outputs(outputs, grouping->outputs, &grouping->output_count) &&
           count_cells(g, cells) && read_labels(g, labels, are_offsets) && read_out(g, *cells);
}

static PyObject *windows_of(const cell_form *form) {
    const sum_form *s = form->sums;
    return Py_BuildValue("(ii)(ii)(ii)(ii)(ii)", s[0].first, s[0].limbs, s[1].first, s[1].limbs,
                         s[2].first, s[2].limbs, s[3].first, s[3].limbs, s[4].first, s[4].limbs);
}

static PyObject *tabulate(grouped_call *g, i64 cells) {
    clr_grouping *grouping = &g->grouping;
    clr_error error;
    /* Results come first where they can, so that one which cannot fit fails at once. */
    const bool whole = grouping->outputs[0].formula == FORMULA_CELL;
    PyObject *results =
        whole || g->call.out
            ? PyTuple_New(0)
            : new_results(grouping->outputs, grouping->output_count, &(cell_form){0}, cells);
    if (!results) return NULL;
    py_release_gil(&g->call.watch);
    clr_status status = clr_begin_grouped(grouping, &g->run, &error);
    if (status == CLR_OK && whole) {
        py_take_gil(&g->call.watch);
        Py_SETREF(results,
                  new_results(g->run.problem.grouping.outputs, 1, &g->run.problem.form, cells));
        if (!results) return NULL;
        py_release_gil(&g->call.watch);
    }
    if (status == CLR_OK) status = clr_complete_grouped(&g->run);
    py_take_gil(&g->call.watch);
    if (status == CLR_OK && py_tell(&g->call, &g->run.report))
        return Py_BuildValue("NN", results, windows_of(&g->run.problem.form));
    Py_DECREF(results);
    return status == CLR_OK ? NULL : py_raise(g->call.module, &error);
}

PyObject *py_tabulate(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    if (!py_count_arguments("tabulate", count, 9)) return NULL;
    grouped_call g;
    g.holds_labels = false;
    i64 cells = 0;
    PyObject *answer =
        py_read_call(module, arguments, true, &g.call) && read_grouping(&g, arguments[8], &cells)
            ? tabulate(&g, cells)
            : NULL;
    if (g.holds_labels) py_release_buffer(g.labels.array.at.buffer);
    py_end_call(&g.call);
    return answer;
}

PyObject *py_finish_cells(PyObject *module, PyObject *arguments) {
    (void)module;
    PyArrayObject *cells = NULL;
    PyObject *dtype = NULL, *outputs = NULL;
    sum_form s[CELL_SUMS] = {{0}};
    finish_job j = {.table = {.word_step = 1, .copies = 1}};
    long long rows = 0;
    double ddof = 0;
    int fields = 0, skip_nan = 0, count = 0;
    clr_dtype element;
    if (!PyArg_ParseTuple(arguments, "O!((ii)(ii)(ii)(ii)(ii))OiO!Ldp", &PyArray_Type, &cells,
                          &s[0].first, &s[0].limbs, &s[1].first, &s[1].limbs, &s[2].first,
                          &s[2].limbs, &s[3].first, &s[3].limbs, &s[4].first, &s[4].limbs, &dtype,
                          &fields, &PyTuple_Type, &outputs, &rows, &ddof, &skip_nan) ||
        !py_read_dtype(dtype, &element) || !read_outputs(outputs, j.outputs, &count))
        return NULL;
    if (!are_fields(fields) || j.outputs[0].formula == FORMULA_CELL ||
        !clr_restore_form(&j.table.form, clr_grouped_element(element.type), fields, s) ||
        PyArray_NDIM(cells) != 2 || PyArray_TYPE(cells) != NPY_UINT64 || !PyArray_ISCARRAY(cells) ||
        PyArray_DIM(cells, 0) > INT32_MAX || PyArray_DIM(cells, 1) != j.table.form.words) {
        py_refuse("cells");
        return NULL;
    }
    j.table.cell_step = j.table.form.words;
    j.table.cells = j.span = (u32)PyArray_DIM(cells, 0);
    j.output_count = (u32)count;
    j.rows = rows;
    j.skip_nan = (u32)skip_nan;
    memcpy(&j.ddof, &ddof, sizeof ddof);
    PyObject *results = new_results(j.outputs, count, &j.table.form, j.table.cells);
    if (!results) return NULL;
    u64 *words = PyArray_DATA(cells);
    PyThreadState *thread = PyEval_SaveThread();
    clr_float_mode mode;
    clr_enter_standard_mode(&mode);
    clr_finish_cells(&j, words, 0);
    clr_restore_mode(&mode);
    PyEval_RestoreThread(thread);
    return results;
}

/* Partial: a partial state, as Python holds it. _core.pyi describes the methods. */
#include "plan/grouped/problem.h"
#include "python/call.h"
#include "run/drain_sink.h"
#include "run/finish_partial.h"
#include "state/format.h"

typedef struct {
    PyObject ob_base;
    clr_partial partial;
} partial_object;

/* Beyond any result, and small enough that no key overflows. */
#define MOST_OUTPUTS_OF_STATE ((i64)1 << 60)

static clr_partial *partial_of(PyObject *self) { return &((partial_object *)self)->partial; }

static PyObject *module_of(PyObject *self) { return PyType_GetModule(Py_TYPE(self)); }

static bool check_groups(PyObject *self, i64 groups) {
    if (groups >= 0 && groups <= MOST_OUTPUTS_OF_STATE / greater(partial_of(self)->columns, 1))
        return true;
    PyErr_Format(PyExc_ValueError, "%lld groups are too many", (long long)groups);
    return false;
}

/* ---- Its life ---- */

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"", "", NULL};
    long long columns = 0;
    const char *raw = "";
    Py_ssize_t raw_bytes = 0;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "L|y#:Partial", names, &columns, &raw,
                                     &raw_bytes))
        return NULL;
    if (columns < 0 || columns > MOST_OUTPUTS_OF_STATE)
        return PyErr_Format(PyExc_ValueError, "%lld columns are too many", columns);
    PyObject *self = type->tp_alloc(type, 0);
    if (!self) return NULL;
    partial_of(self)->columns = columns;
    const clr_reader reader = {(const u8 *)raw, (const u8 *)raw + raw_bytes};
    clr_error error;
    if (clr_read_raw(partial_of(self), reader, &error) == CLR_OK) return self;
    Py_DECREF(self);
    return py_raise(PyType_GetModule(type), &error);
}

static void deallocate(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    clr_clear_partial(partial_of(self));
    type->tp_free(self);
    Py_DECREF(type);
}

const clr_partial *py_partial_of(PyObject *object) {
    if (Py_TYPE(object)->tp_dealloc == deallocate) return partial_of(object);
    PyErr_Format(PyExc_TypeError, "expected a Partial, not %s", Py_TYPE(object)->tp_name);
    return NULL;
}

static PyObject *reduce(PyObject *self, PyObject *Py_UNUSED(unused)) {
    const clr_partial *partial = partial_of(self);
    PyObject *raw = PyBytes_FromStringAndSize(NULL, clr_raw_bytes(partial));
    if (!raw) return NULL;
    clr_write_raw(partial, (u8 *)PyBytes_AS_STRING(raw));
    return Py_BuildValue("O(LN)", Py_TYPE(self), (long long)partial->columns, raw);
}

static PyObject *get_nbytes(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLongLong(partial_of(self)->bytes);
}

/* ---- New states ---- */

typedef clr_status filler(clr_sink *sink, void *context, clr_error *error);

/* The state that `fill` makes of this one. Of the call, it needs the watch and the settings. */
static PyObject *successor(PyObject *self, clr_sink *sink, filler *fill, void *context,
                           py_call *call) {
    PyObject *next = Py_TYPE(self)->tp_alloc(Py_TYPE(self), 0);
    if (!next) return NULL;
    clr_progress progress = {.watcher = call->request.watcher};
    clr_error error;
    sink->earlier = partial_of(self);
    py_release_gil(&call->watch);
    clr_status status = clr_open_sink(sink, &error);
    if (status == CLR_OK) status = fill(sink, context, &error);
    call->watch.on_progress = NULL; /* which has had its last word */
    if (status == CLR_OK)
        status = clr_drain_sink(sink, &call->request.settings, &progress, partial_of(next), &error);
    clr_close_sink(sink);
    py_take_gil(&call->watch);
    if (status == CLR_OK) return next;
    Py_DECREF(next);
    return py_raise(module_of(self), &error);
}

/* A method whose own argument is followed by those of compute(). */
typedef PyObject *call_method(PyObject *self, PyObject *own, py_call *call);

/* The call is on the heap, since the loops need most of a small thread's stack. */
static PyObject *with_call(PyObject *self, PyObject *const *arguments, Py_ssize_t count,
                           call_method *method) {
    if (!py_count_arguments("a method of Partial", count, 1 + PY_ARGUMENTS)) return NULL;
    if (!PyTuple_Check(arguments[0])) return PyErr_Format(PyExc_TypeError, "expected a tuple");
    py_call *call = malloc(sizeof *call);
    if (!call) return PyErr_NoMemory();
    PyObject *answer = py_read_call(module_of(self), arguments + 1, call)
                           ? method(self, arguments[0], call)
                           : NULL;
    py_end_call(call);
    free(call);
    return answer;
}

typedef struct {
    clr_call begun;
    clr_report report;
} addition;

static clr_status run_addition(clr_sink *Py_UNUSED(sink), void *context, clr_error *error) {
    addition *a = context;
    return clr_run_call(&a->begun, NULL, &a->report, error);
}

/* Null for None, and for any other object that is not an int64 array of this shape. */
static PyArrayObject *as_indices(PyObject *object, int axis_count, const npy_intp *shape) {
    PyArrayObject *array = (PyArrayObject *)object;
    const bool suits = PyArray_Check(object) && PyArray_TYPE(array) == NPY_INT64 &&
                       PyArray_ISBEHAVED_RO(array) && PyArray_NDIM(array) == axis_count &&
                       PyArray_CompareLists(PyArray_DIMS(array), shape, axis_count);
    return suits ? array : NULL;
}

static bool read_sink(PyObject *self, PyObject *own, const clr_call *begun, clr_sink *sink) {
    PyObject *groups = NULL, *positions = NULL;
    int only_marks = 0;
    long long most_bytes = 0;
    if (!PyArg_ParseTuple(own, "OOpL", &groups, &positions, &only_marks, &most_bytes)) return false;
    const clr_request *request = begun->request;
    npy_intp own_groups = begun->results.shape[request->axis_count];
    const npy_intp shape[2] = {clr_slice_items(request), partial_of(self)->columns};
    if (begun->results.items != own_groups * shape[1]) return py_refuse("shape for this Partial");
    *sink = (clr_sink){.only_marks = only_marks, .most_bytes = most_bytes};

    PyArrayObject *array = as_indices(groups, 1, &own_groups);
    if (groups != Py_None && !(array && PyArray_IS_C_CONTIGUOUS(array))) return py_refuse("groups");
    if (array) sink->groups = PyArray_DATA(array);
    for (i64 k = 0; array && k < own_groups; k++)
        if (!check_groups(self, sink->groups[k])) return false;

    if (!(clr_fields_of(request) & FIELD_POSITION)) return true;
    if (!(array = as_indices(positions, 2, shape))) return py_refuse("positions");
    sink->positions.values = PyArray_DATA(array);
    sink->positions.row_step = PyArray_STRIDE(array, 0) / (i64)sizeof(i64);
    sink->positions.column_step = PyArray_STRIDE(array, 1) / (i64)sizeof(i64);
    return true;
}

static PyObject *add_call(PyObject *self, PyObject *own, py_call *call) {
    addition *a = malloc(sizeof *a);
    if (!a) return PyErr_NoMemory();
    clr_sink sink;
    clr_error error;
    PyObject *next = NULL;
    call->request.sink = &sink;
    if (clr_begin_call(&call->request, &a->begun, &error) != CLR_OK)
        py_raise(call->module, &error);
    else if (read_sink(self, own, &a->begun, &sink))
        next = successor(self, &sink, run_addition, a, call);
    call->request.sink = NULL;
    if (next && !py_tell(call, &a->report)) Py_CLEAR(next);
    free(a);
    return next ? Py_BuildValue("NO", next, sink.has_empty ? Py_True : Py_False) : NULL;
}

static PyObject *added(PyObject *self, PyObject *const *arguments, Py_ssize_t count) {
    return with_call(self, arguments, count, add_call);
}

static clr_status pour_all(clr_sink *sink, void *others, clr_error *error) {
    for (Py_ssize_t k = 0; k < PyTuple_GET_SIZE((PyObject *)others); k++)
        CLR_TRY(clr_pour(sink, partial_of(PyTuple_GET_ITEM((PyObject *)others, k)), error));
    return CLR_OK;
}

static PyObject *merged(PyObject *self, PyObject *others) {
    for (Py_ssize_t k = 0; k < PyTuple_GET_SIZE(others); k++) {
        const clr_partial *other = py_partial_of(PyTuple_GET_ITEM(others, k));
        if (!other) return NULL;
        if (other->columns != partial_of(self)->columns)
            return PyErr_Format(PyExc_ValueError, "the pieces differ in their kept shape");
    }
    py_call call;
    if (!py_read_settings(&call.request.settings) ||
        !py_begin_watch(Py_None, &call.watch, &call.request.watcher))
        return NULL;
    return successor(self, &(clr_sink){0}, pour_all, others, &call);
}

/* ---- Finishing ---- */

static bool shape_results(py_call *call, clr_result_form *form) {
    clr_error error;
    return clr_shape_results(&call->request, form, &error) == CLR_OK ||
           py_raise(call->module, &error);
}

/* A flat array for each result, and then one for what is hidden or None. */
static PyObject *new_results(const clr_result_form *form, npy_intp items, bool masked,
                             clr_finished *finished) {
    PyObject *arrays = PyTuple_New(form->count + 1);
    for (int k = 0; arrays && k <= form->count; k++) {
        const bool is_result = k < form->count;
        const clr_dtype dtype = is_result ? form->dtypes[k] : (clr_dtype){.type = TYPE_BOOL};
        PyObject *array = is_result || masked
                              ? PyArray_SimpleNewFromDescr(1, &items, py_new_dtype(dtype))
                              : Py_NewRef(Py_None);
        if (!array) {
            Py_DECREF(arrays);
            return NULL;
        }
        PyTuple_SET_ITEM(arrays, k, array);
        if (is_result) finished->results[k] = PyArray_DATA((PyArrayObject *)array);
        if (!is_result && masked) finished->hidden = PyArray_DATA((PyArrayObject *)array);
    }
    return arrays;
}

static PyObject *finish_call(PyObject *self, PyObject *own, py_call *call) {
    long long groups = 0;
    int masked = 0;
    clr_result_form form = {0};
    if (!PyArg_ParseTuple(own, "Lp", &groups, &masked) || !check_groups(self, groups) ||
        !shape_results(call, &form))
        return NULL;
    clr_finished finished = {.groups = groups};
    PyObject *arrays = new_results(&form, groups * partial_of(self)->columns, masked, &finished);
    if (!arrays) return NULL;
    clr_error error;
    py_release_gil(&call->watch);
    const clr_status status =
        clr_finish_partial(partial_of(self), &call->request, &form, &finished, &error);
    py_take_gil(&call->watch);
    if (status == CLR_OK)
        return Py_BuildValue("NLL", arrays, (long long)finished.least_count,
                             (long long)finished.redone);
    Py_DECREF(arrays);
    return py_raise(call->module, &error);
}

static PyObject *finish(PyObject *self, PyObject *const *arguments, Py_ssize_t count) {
    return with_call(self, arguments, count, finish_call);
}

/* ---- Saving and loading ---- */

static clr_status poll_progress(void *progress, clr_error *error) {
    return clr_poll(progress, error);
}

static bool make_saved_form(PyObject *self, py_call *call, i64 groups, clr_saved_form *saved) {
    clr_result_form form = {0};
    if (!check_groups(self, groups) || !shape_results(call, &form)) return false;
    clr_grouped_problem problem;
    clr_make_grouped_problem(&call->request, &form, &problem);
    *saved = (clr_saved_form){problem.form.fields, .key_type = problem.form.types[OPERAND_X],
                              .groups = groups};
    memcpy(saved->types, problem.via_types, sizeof saved->types);
    return true;
}

static PyObject *save_call(PyObject *self, PyObject *Py_UNUSED(own), py_call *call) {
    clr_saved_form form;
    if (!make_saved_form(self, call, 0, &form)) return NULL;
    clr_progress progress = {.watcher = call->request.watcher};
    clr_writer writer = {0};
    clr_error error;
    py_release_gil(&call->watch);
    const clr_status status = clr_save_partial(
        partial_of(self), &form, (clr_poller){poll_progress, &progress}, &writer, &error);
    py_take_gil(&call->watch);
    PyObject *saved = status == CLR_OK
                          ? PyBytes_FromStringAndSize((char *)writer.bytes, writer.used_bytes)
                          : py_raise(call->module, &error);
    free(writer.bytes);
    return saved;
}

static PyObject *save(PyObject *self, PyObject *const *arguments, Py_ssize_t count) {
    return with_call(self, arguments, count, save_call);
}

typedef struct {
    clr_saved_form form;
    int version;
    clr_progress progress;
    clr_reader reader;
} loading;

static clr_status run_loading(clr_sink *sink, void *context, clr_error *error) {
    loading *l = context;
    return clr_load_partial(sink, &l->form, l->version, (clr_poller){poll_progress, &l->progress},
                            &l->reader, error);
}

static PyObject *load_call(PyObject *self, PyObject *own, py_call *call) {
    loading l = {.progress.watcher = call->request.watcher};
    const u8 *start = NULL;
    Py_ssize_t bytes = 0;
    long long groups = 0;
    if (!PyArg_ParseTuple(own, "y#iL", &start, &bytes, &l.version, &groups) ||
        !make_saved_form(self, call, groups, &l.form))
        return NULL;
    l.reader = (clr_reader){start, start + bytes};
    PyObject *next = successor(self, &(clr_sink){0}, run_loading, &l, call);
    return next ? Py_BuildValue("Nn", next, l.reader.next - start) : NULL;
}

static PyObject *loaded(PyObject *self, PyObject *const *arguments, Py_ssize_t count) {
    return with_call(self, arguments, count, load_call);
}

#define WITH_CALL(name)                                                                            \
    {                                                                                              \
#name, (PyCFunction)(void (*)(void))(name), METH_FASTCALL,                                 \
            #name "($self, own, " PY_CALL_SIGNATURE ", /)\n--\n\n"                                 \
    }

int py_add_partial_type(PyObject *module) {
    static PyMethodDef methods[] = {
        WITH_CALL(added),
        WITH_CALL(finish),
        WITH_CALL(save),
        WITH_CALL(loaded),
        {"merged", merged, METH_VARARGS, "merged($self, /, *others)\n--\n\n"},
        {"__reduce__", reduce, METH_NOARGS, "__reduce__($self, /)\n--\n\n"},
        {NULL, NULL, 0, NULL},
    };
    static PyGetSetDef properties[] = {{.name = "nbytes", .get = get_nbytes}, {.name = NULL}};
    static PyType_Slot slots[] = {
        {Py_tp_doc, "Partial(columns, raw=b'', /)\n--\n\n"},
        {Py_tp_new, (void *)create},
        {Py_tp_dealloc, (void *)deallocate},
        {Py_tp_methods, methods},
        {Py_tp_getset, properties},
        {0, NULL},
    };
    static PyType_Spec spec = {"clreduce._core.Partial", sizeof(partial_object), 0,
                               Py_TPFLAGS_DEFAULT, slots};
    PyObject *type = PyType_FromModuleAndSpec(module, &spec, NULL);
    const int status = type ? PyModule_AddType(module, (PyTypeObject *)type) : -1;
    Py_XDECREF(type);
    return status;
}

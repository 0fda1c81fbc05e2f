/* StoredSums: the exact states of many outputs, as Python holds them. */
#include "python/operand.h"

#include "plan/pretend.h"
#include "plan/statistics.h"
#include "run/float_mode.h"
#include "run/threads.h"
#include "state/stored_sums.h"

typedef struct {
    PyObject ob_base;
    clr_stored_sums *sums;
    clr_sink sink;
    PyObject *shelf; /* see take_from_shelf(); or null */
    bool written;    /* or being written; the GIL guards it */
} stored_sums_object;

static clr_stored_sums *stored_sums_of(PyObject *self) {
    return ((stored_sums_object *)self)->sums;
}

static bool begin_writing(PyObject *self) {
    const bool first = !((stored_sums_object *)self)->written;
    if (!first) PyErr_SetString(PyExc_ValueError, "a StoredSums is written only once");
    ((stored_sums_object *)self)->written = true;
    return first;
}

/* ---- Long loops ---- */

/* A range of the widest variances is short enough for a prompt Ctrl-C. A loop of a few outputs is
 * over before another thread could use the GIL. */
enum { RANGE_OUTPUTS = 1 << 13, FEW_OUTPUTS = 16 };

typedef clr_status range_function(clr_stored_sums *sums, i64 first, i64 end, void *context,
                                  clr_error *error);

/* Does every output in order, without the GIL, and runs signal handlers between ranges. */
static bool in_ranges(PyObject *self, range_function *function, void *context) {
    const i64 outputs = clr_stored_sums_form_of(stored_sums_of(self))->outputs;
    clr_error error;
    for (i64 first = 0; first < outputs; first += RANGE_OUTPUTS) {
        const i64 end = lesser(first + RANGE_OUTPUTS, outputs);
        PyThreadState *thread = outputs > FEW_OUTPUTS ? PyEval_SaveThread() : NULL;
        const clr_status status = function(stored_sums_of(self), first, end, context, &error);
        if (thread) PyEval_RestoreThread(thread);
        if (status != CLR_OK) py_raise(PyType_GetModule(Py_TYPE(self)), &error);
        if (status != CLR_OK || PyErr_CheckSignals() < 0) return false;
    }
    return true;
}

typedef struct {
    range_function *function;
    void *context;
    clr_stored_sums *sums;
    clr_progress progress;
    int threads_used;
} shared_loop;

static clr_status do_share(void *context, i64 share, int Py_UNUSED(worker), clr_error *error) {
    shared_loop *loop = context;
    const i64 first = share * RANGE_OUTPUTS;
    const i64 end = lesser(first + RANGE_OUTPUTS, loop->progress.total);
    CLR_TRY(loop->function(loop->sums, first, end, loop->context, error));
    clr_advance(&loop->progress, end - first);
    return CLR_OK;
}

/* As in_ranges(), but in any order, on the host's threads. */
static bool on_threads(PyObject *self, shared_loop *loop, PyObject *observer) {
    const i64 outputs = clr_stored_sums_form_of(stored_sums_of(self))->outputs;
    const i64 shares = divide_up(outputs, RANGE_OUTPUTS);
    clr_settings settings;
    py_watch watch;
    if (!py_read_settings(&settings) || !py_begin_watch(observer, &watch, &loop->progress.watcher))
        return false;
    loop->sums = stored_sums_of(self);
    loop->progress.total = outputs;
    const int limit = shares > 1 ? clr_thread_count(&settings) : 1;
    const int threads = (int)lesser(limit, divide_up(shares, 4));
    const clr_work work = {do_share, loop, shares, threads, limit, &loop->progress};
    clr_error error;
    clr_float_mode mode;
    if (outputs > FEW_OUTPUTS) py_release_gil(&watch);
    clr_enter_standard_mode(&mode);
    clr_status status = shares ? clr_share_work(&work, &loop->threads_used, &error) : CLR_OK;
    if (status == CLR_OK) status = clr_end_progress(&loop->progress, &error);
    clr_restore_mode(&mode);
    if (outputs > FEW_OUTPUTS) py_take_gil(&watch);
    if (status != CLR_OK) py_raise(PyType_GetModule(Py_TYPE(self)), &error);
    return status == CLR_OK;
}

static clr_status load_range(clr_stored_sums *sums, i64 first, i64 end, void *reader,
                             clr_error *error) {
    return clr_stored_sums_load(sums, first, end, reader, error);
}

static clr_status save_range(clr_stored_sums *sums, i64 first, i64 end, void *writer,
                             clr_error *error) {
    return clr_stored_sums_save(sums, first, end, writer, error);
}

static clr_status merge_range(clr_stored_sums *sums, i64 first, i64 end, void *pair,
                              clr_error *error) {
    PyObject *const *sources = pair;
    return clr_stored_sums_merge(sums, stored_sums_of(sources[0]), stored_sums_of(sources[1]),
                                 first, end, error);
}

typedef struct {
    const clr_stored_sums *earlier;
    clr_frames frames;
} addition;

static clr_status add_range(clr_stored_sums *sums, i64 first, i64 end, void *context,
                            clr_error *error) {
    const addition *added = context;
    return clr_stored_sums_add(sums, added->earlier, &added->frames, first, end, error);
}

typedef struct {
    clr_stored_sums_results wanted;
    atomic_uint notes;
    _Atomic i64 unproven;
} finishing;

static clr_status finish_range(clr_stored_sums *sums, i64 first, i64 end, void *context,
                               clr_error *Py_UNUSED(error)) {
    finishing *all = context;
    clr_stored_sums_results results = all->wanted;
    clr_stored_sums_finish(sums, first, end, &results);
    all->notes |= results.notes;
    all->unproven += results.unproven;
    return CLR_OK;
}

/* ---- Making and writing ---- */

static bool load(PyObject *self, PyObject *saved) {
    const uint8_t *start = (const uint8_t *)PyBytes_AS_STRING(saved);
    clr_stored_sums_reader reader = {start, start + PyBytes_GET_SIZE(saved)};
    if (!begin_writing(self) || !in_ranges(self, load_range, &reader)) return false;
    if (reader.next != reader.end)
        PyErr_SetString(PyExc_ValueError, "there are bytes after its end");
    return reader.next == reader.end;
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"", "", "", "", NULL};
    PyObject *descr, *saved;
    long long outputs;
    int squares;
    clr_dtype dtype;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "OLpO:StoredSums", names, &descr,
                                     &outputs, &squares, &saved) ||
        !py_read_dtype(descr, &dtype))
        return NULL;
    if (dtype.time.kind) return PyErr_Format(PyExc_TypeError, "stored sums do not take %S", descr);
    if (outputs < 0) return PyErr_Format(PyExc_ValueError, "outputs is negative");
    if (saved != Py_None && !PyBytes_Check(saved))
        return PyErr_Format(PyExc_TypeError, "saved must be bytes or None");
    /* Before any memory is asked for on the word of a damaged file. */
    if (saved != Py_None && PyBytes_GET_SIZE(saved) / CLR_SAVED_MIN_BYTES < outputs)
        return PyErr_Format(PyExc_ValueError, "it is truncated");

    stored_sums_object *self = (stored_sums_object *)type->tp_alloc(type, 0);
    if (!self) return NULL;
    self->sums = clr_stored_sums_create(
        (clr_stored_sums_form){outputs, dtype.type, 1 + dtype.is_complex, squares});
    self->sink = (clr_sink){clr_stored_sums_put, self->sums};
    if (!self->sums) PyErr_Format(PyExc_MemoryError, "no memory for %lld states", outputs);
    if (!self->sums || (saved != Py_None && !load((PyObject *)self, saved))) Py_CLEAR(self);
    return (PyObject *)self;
}

/* The stored sums that add() makes of one another share a shelf, a capsule whose context is the
 * memory of the last of them that Python let go. So a series of adds goes to and fro between two of
 * them, and yet none is written while anything can read it. */
static clr_stored_sums *take_from_shelf(PyObject *shelf, clr_stored_sums *replacement) {
    clr_stored_sums *spare = PyCapsule_GetContext(shelf);
    (void)PyCapsule_SetContext(shelf, replacement);
    return spare;
}

static void clear_shelf(PyObject *shelf) { clr_stored_sums_free(take_from_shelf(shelf, NULL)); }

static void deallocate(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    PyObject *shelf = ((stored_sums_object *)self)->shelf;
    clr_stored_sums_free(shelf ? take_from_shelf(shelf, stored_sums_of(self))
                               : stored_sums_of(self));
    Py_XDECREF(shelf);
    type->tp_free(self);
    Py_DECREF(type);
}

const clr_stored_sums *py_stored_sums_of(PyObject *object) {
    if (Py_TYPE(object)->tp_dealloc == deallocate) return stored_sums_of(object);
    PyErr_Format(PyExc_TypeError, "expected a StoredSums, not %s", Py_TYPE(object)->tp_name);
    return NULL;
}

static void release_owner(PyObject *capsule) { Py_XDECREF(PyCapsule_GetContext(capsule)); }

/* The saved form has infinities of both signs as a NaN, whereas their norm is infinite. */
static bool put_for_norm(void *sums, int64_t index, const clr_exact *state) {
    if (!(state->specials & SPECIAL_NEGATIVE_INFINITY))
        return clr_stored_sums_put(sums, index, state);
    clr_exact positive = *state;
    positive.specials = (state->specials & SPECIAL_NAN) | SPECIAL_POSITIVE_INFINITY;
    return clr_stored_sums_put(sums, index, &positive);
}

static PyObject *sink(PyObject *self, PyObject *for_norm) {
    if (!begin_writing(self)) return NULL;
    if (for_norm == Py_True) ((stored_sums_object *)self)->sink.take = put_for_norm;
    PyObject *capsule =
        PyCapsule_New(&((stored_sums_object *)self)->sink, "clreduce.sink", release_owner);
    if (capsule) (void)PyCapsule_SetContext(capsule, Py_NewRef(self));
    return capsule;
}

static bool same_form(PyObject *self, PyObject *other) {
    const clr_stored_sums_form *a = clr_stored_sums_form_of(stored_sums_of(self));
    const clr_stored_sums_form *b = clr_stored_sums_form_of(stored_sums_of(other));
    return a->outputs == b->outputs && a->type == b->type && a->components == b->components &&
           a->squares == b->squares;
}

static PyObject *merge(PyObject *self, PyObject *arguments) {
    PyObject *pair[2];
    if (!PyArg_ParseTuple(arguments, "O!O!:merge", Py_TYPE(self), &pair[0], Py_TYPE(self),
                          &pair[1]))
        return NULL;
    if (!same_form(self, pair[0]) || !same_form(self, pair[1]))
        return PyErr_Format(PyExc_ValueError, "the pieces differ in dtype or in kept shape");
    shared_loop loop = {.function = merge_range, .context = pair};
    if (!begin_writing(self) || !on_threads(self, &loop, Py_None)) return NULL;
    Py_RETURN_NONE;
}

/* An ndarray of `*count` dense rows, or of any number if that is 0. */
static bool read_rows(PyObject *object, clr_stored_sums_form form, i64 *count, clr_rows *rows) {
    PyArrayObject *array = (PyArrayObject *)object;
    clr_dtype dtype = {.type = CLR_NO_TYPE};
    if (PyArray_Check(object) && !py_read_dtype((PyObject *)PyArray_DESCR(array), &dtype))
        return false;
    if (dtype.type != form.type || 1 + dtype.is_complex != form.components ||
        PyArray_NDIM(array) != 2 || PyArray_DIM(array, 0) < 1 ||
        (*count && PyArray_DIM(array, 0) != *count) || PyArray_DIM(array, 1) != form.outputs ||
        (form.outputs > 1 && PyArray_STRIDE(array, 1) != clr_dtype_bytes(dtype))) {
        PyErr_SetString(PyExc_ValueError, "the rows do not fit the StoredSums");
        return false;
    }
    *count = PyArray_DIM(array, 0);
    *rows = (clr_rows){PyArray_DATA(array), PyArray_STRIDE(array, 0)};
    return true;
}

static bool read_masks(PyObject *masks, i64 outputs, clr_frames *frames) {
    const clr_stored_sums_form form = {outputs, TYPE_BOOL, 1, false};
    PyObject *arrays[2] = {NULL, NULL};
    int keeps[2] = {0, 0};
    if (!PyArg_ParseTuple(masks, "|(Op)(Op)", &arrays[0], &keeps[0], &arrays[1], &keeps[1]))
        return false;
    for (int k = 0; k < 2 && arrays[k]; k++) {
        if (!read_rows(arrays[k], form, &frames->count, &frames->masks[k])) return false;
        frames->mask_keeps[k] = keeps[k];
    }
    return true;
}

/* Makes `*fresh`, an array like `earlier`, for the extremes after the frames. */
static bool prepare_extremes(PyObject *earlier, clr_stored_sums_form form, clr_frames *frames,
                             int which, PyObject **fresh) {
    i64 one = 1;
    clr_rows rows;
    form.components = 1;
    if (earlier != Py_None && !read_rows(earlier, form, &one, &rows)) return false;
    *fresh = earlier == Py_None
                 ? Py_NewRef(Py_None)
                 : PyArray_NewLikeArray((PyArrayObject *)earlier, NPY_CORDER, NULL, 0);
    if (!*fresh || earlier == Py_None) return *fresh != NULL;
    frames->earlier_extremes[which] = rows.start;
    frames->extremes[which] = PyArray_DATA((PyArrayObject *)*fresh);
    return true;
}

/* A StoredSums of the same form and on the same shelf, which may hold anything. */
static PyObject *new_successor(stored_sums_object *self) {
    if (!self->shelf) self->shelf = PyCapsule_New(self, "clreduce.shelf", clear_shelf);
    stored_sums_object *next =
        self->shelf ? (stored_sums_object *)Py_TYPE(self)->tp_alloc(Py_TYPE(self), 0) : NULL;
    if (!next) return NULL;
    next->written = true;
    next->shelf = Py_NewRef(self->shelf);
    next->sums = take_from_shelf(self->shelf, NULL);
    if (!next->sums) next->sums = clr_stored_sums_create(*clr_stored_sums_form_of(self->sums));
    if (next->sums) return (PyObject *)next;
    Py_DECREF(next);
    return PyErr_Format(PyExc_MemoryError, "no memory for the new states");
}

static PyObject *add(PyObject *self, PyObject *arguments) {
    const clr_stored_sums_form form = *clr_stored_sums_form_of(stored_sums_of(self));
    PyObject *elements, *masks, *earlier[2], *observer;
    int skip_nan;
    addition added = {stored_sums_of(self), {0}};
    clr_frames *frames = &added.frames;
    if (!PyArg_ParseTuple(arguments, "OO!pOOO:add", &elements, &PyTuple_Type, &masks, &skip_nan,
                          &earlier[0], &earlier[1], &observer) ||
        !read_rows(elements, form, &frames->count, &frames->elements) ||
        !read_masks(masks, form.outputs, frames))
        return NULL;
    if (form.components > 1 && (earlier[0] != Py_None || earlier[1] != Py_None))
        return PyErr_Format(PyExc_ValueError, "complex numbers have no extremes");
    frames->skip_nan = skip_nan;
    frames->swapped = PyArray_ISBYTESWAPPED((PyArrayObject *)elements);

    shared_loop loop = {.function = add_range, .context = &added};
    loop.progress.total_bytes = PyArray_NBYTES((PyArrayObject *)elements);
    PyObject *extremes[2] = {NULL, NULL}, *answer = NULL;
    PyObject *next = new_successor((stored_sums_object *)self);
    if (next && prepare_extremes(earlier[0], form, frames, 0, &extremes[0]) &&
        prepare_extremes(earlier[1], form, frames, 1, &extremes[1]) &&
        on_threads(next, &loop, observer))
        answer = Py_BuildValue("OOOi", next, extremes[0], extremes[1], loop.threads_used);
    Py_XDECREF(extremes[0]);
    Py_XDECREF(extremes[1]);
    Py_XDECREF(next);
    return answer;
}

/* ---- Reading ---- */

static bool can_deliver(const clr_stored_sums_form *form, const clr_statistic *statistic,
                        clr_dtype dtype) {
    const int held = FIELD_COUNT | FIELD_X | (form->squares ? FIELD_XX : 0);
    const bool per_component = statistic->fields & FIELD_X && !(statistic->fields & FIELD_XX);
    if (statistic->fields & ~held || dtype.swapped) return false;
    if (dtype.is_complex != (per_component && form->components == 2)) return false;
    if (statistic->formula == FORMULA_COUNT) return dtype.type == TYPE_I64;
    return statistic->formula == FORMULA_SUM || TYPE_IS_FLOAT(dtype.type);
}

static PyObject *finish(PyObject *self, PyObject *arguments) {
    const clr_stored_sums_form *form = clr_stored_sums_form_of(stored_sums_of(self));
    const char *name;
    PyObject *descr;
    double ddof;
    clr_dtype dtype;
    if (!PyArg_ParseTuple(arguments, "sOd:finish", &name, &descr, &ddof) ||
        !py_read_dtype(descr, &dtype))
        return NULL;
    clr_request request = {0};
    if (!clr_ask_for(name, &request) || !can_deliver(form, request.statistics[0], dtype) ||
        !isfinite(ddof))
        return PyErr_Format(PyExc_ValueError, "these states give no %s in %S", name, descr);

    const npy_intp outputs = form->outputs;
    PyObject *values = PyArray_Empty(1, &outputs, (PyArray_Descr *)Py_NewRef(descr), 0);
    if (!values) return NULL;
    finishing all = {.wanted = {.result = request.statistics[0]->formula,
                                .type = dtype.type,
                                .ddof = ddof,
                                .skip_nan = request.skip_nan,
                                .values = PyArray_DATA((PyArrayObject *)values)}};
    shared_loop loop = {.function = finish_range, .context = &all};
    PyObject *answer = NULL;
    if (on_threads(self, &loop, Py_None))
        answer = Py_BuildValue("OIL", values, (unsigned)all.notes, (long long)all.unproven);
    Py_DECREF(values);
    return answer;
}

static PyObject *save(PyObject *self, PyObject *Py_UNUSED(unused)) {
    clr_stored_sums_writer writer = {0};
    PyObject *saved = NULL;
    if (in_ranges(self, save_range, &writer))
        saved = PyBytes_FromStringAndSize((char *)writer.bytes, (Py_ssize_t)writer.used_bytes);
    free(writer.bytes);
    return saved;
}

static PyObject *get_nbytes(PyObject *self, void *Py_UNUSED(closure)) {
    PyObject *shelf = ((stored_sums_object *)self)->shelf;
    const clr_stored_sums *spare = shelf ? PyCapsule_GetContext(shelf) : NULL;
    return PyLong_FromLongLong(clr_stored_sums_bytes(stored_sums_of(self)) +
                               (spare ? clr_stored_sums_bytes(spare) : 0));
}

int py_add_stored_sums_type(PyObject *module) {
    static PyMethodDef methods[] = {
        {"sink", sink, METH_O, "sink($self, for_norm, /)\n--\n\n"},
        {"merge", merge, METH_VARARGS, "merge($self, a, b, /)\n--\n\n"},
        {"add", add, METH_VARARGS,
         "add($self, frames, masks, skip_nan, least, greatest, observer, /)\n--\n\n"},
        {"finish", finish, METH_VARARGS, "finish($self, name, dtype, ddof, /)\n--\n\n"},
        {"save", save, METH_NOARGS, "save($self, /)\n--\n\n"},
        {NULL, NULL, 0, NULL},
    };
    static PyGetSetDef properties[] = {{.name = "nbytes", .get = get_nbytes}, {.name = NULL}};
    static PyType_Slot slots[] = {
        {Py_tp_doc, "StoredSums(dtype, outputs, squares, saved, /)\n--\n\n"},
        {Py_tp_new, (void *)create},
        {Py_tp_dealloc, (void *)deallocate},
        {Py_tp_methods, methods},
        {Py_tp_getset, properties},
        {0, NULL},
    };
    static PyType_Spec spec = {"clreduce._core.StoredSums", sizeof(stored_sums_object), 0,
                               Py_TPFLAGS_DEFAULT, slots};
    PyObject *type = PyType_FromModuleAndSpec(module, &spec, NULL);
    const int status = type ? PyModule_AddType(module, (PyTypeObject *)type) : -1;
    Py_XDECREF(type);
    return status;
}

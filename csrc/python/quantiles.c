/* The option `quantiles` of compute(), and the searches that Python keeps between readings. */
#include "python/call.h"
#include "run/select/select.h"

/* Whether it is a dense int64 array with two axes. */
static bool is_table(PyArrayObject *array) {
    return PyArray_TYPE(array) == NPY_INT64 && PyArray_ISCARRAY_RO(array) &&
           PyArray_NDIM(array) == 2;
}

static bool read_method(PyObject *fields, quantile_method *method) {
    static const char *const names[] = {TAKE_NAMES};
    const char *take = NULL;
    if (!PyArg_ParseTuple(fields, "iiis", &method->scale, &method->added, &method->offset, &take))
        return false;
    const int scale = method->scale, count = sizeof names / sizeof *names;
    for (method->take = 0; method->take < count; method->take++)
        if (strcmp(take, names[method->take]) == 0) break;
    return method->take < count && scale >= 1 && scale <= GREATEST_METHOD_SCALE &&
           abs(method->added) <= scale && method->offset <= 0 && method->offset >= -scale;
}

static bool is_sound(fraction q, i64 count) {
    return q.numerator >= 0 && q.divisor >= 1 && q.divisor <= GREATEST_DIVISOR && q.shift >= 0 &&
           q.shift <= GREATEST_SHIFT && q.place >= 0 && q.place < count;
}

bool py_read_quantiles(PyObject *fields, clr_quantiles *quantiles) {
    PyObject *method = NULL, *shape = NULL;
    PyArrayObject *table = NULL;
    long long lengths[CLR_AXES_OF_Q] = {1, 1};
    if (!PyTuple_Check(fields) ||
        !PyArg_ParseTuple(fields, "O!O!O!", &PyTuple_Type, &method, &PyArray_Type, &table,
                          &PyTuple_Type, &shape) ||
        !read_method(method, &quantiles->method) ||
        !PyArg_ParseTuple(shape, "|LL", &lengths[0], &lengths[1]))
        return py_refuse("quantiles");
    if (!is_table(table) || PyArray_DIM(table, 1) != sizeof(fraction) / sizeof(i64) ||
        lengths[0] < 0 || lengths[1] < 0 ||
        __builtin_mul_overflow(lengths[0], lengths[1], &quantiles->count) ||
        quantiles->count != PyArray_DIM(table, 0))
        return py_refuse("quantiles");
    quantiles->fractions = PyArray_DATA(table);
    quantiles->axis_count = (int)PyTuple_GET_SIZE(shape);
    for (int axis = 0; axis < CLR_AXES_OF_Q; axis++) quantiles->shape[axis] = lengths[axis];
    for (i64 k = 0; k < quantiles->count; k++)
        if (!is_sound(quantiles->fractions[k], quantiles->count)) return py_refuse("quantiles");
    return true;
}

bool py_read_reading(PyObject *fields, clr_reading *reading) {
    PyArrayObject *searches = NULL, *counts = NULL;
    if (!PyTuple_Check(fields) ||
        !PyArg_ParseTuple(fields, "O!O!ii", &PyArray_Type, &searches, &PyArray_Type, &counts,
                          &reading->digit.known_bits, &reading->digit.bits) ||
        !is_table(searches) || !is_table(counts) || !PyArray_ISWRITEABLE(counts) ||
        PyArray_DIM(searches, 0) != PyArray_DIM(counts, 0))
        return py_refuse("reading");
    *reading =
        (clr_reading){reading->digit,       PyArray_DIM(counts, 0),   PyArray_DATA(searches),
                      PyArray_DATA(counts), PyArray_DIM(searches, 1), PyArray_DIM(counts, 1)};
    return true;
}

/* Null unless it is a dense array with a result for each q and slice. */
static u8 *read_results(PyObject *object, const clr_reading *reading, i64 count, clr_dtype *dtype) {
    PyArrayObject *array = (PyArrayObject *)object;
    const bool suits = PyArray_Check(object) && PyArray_ISCARRAY(array) &&
                       PyArray_SIZE(array) == count * reading->slices &&
                       py_read_dtype((PyObject *)PyArray_DESCR(array), dtype);
    return suits ? PyArray_DATA(array) : NULL;
}

PyObject *py_narrow(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    clr_request request = {0};
    clr_reading reading = {0};
    clr_dtype result = {0};
    if (!py_count_arguments("narrow", count, 5) || !py_read_names(arguments[0], &request) ||
        !py_read_dtype(arguments[1], &request.arrays[CLR_X].dtype) ||
        !py_read_quantiles(arguments[2], &request.quantiles) ||
        !py_read_reading(arguments[3], &reading))
        return NULL;
    u8 *results = read_results(arguments[4], &reading, request.quantiles.count, &result);
    const ranking wanted = clr_ranking_of(&request, result);
    if ((!results && arguments[4] != Py_None) || !clr_is_sound_reading(&reading, &wanted) ||
        !PyArray_ISWRITEABLE((PyArrayObject *)PyTuple_GET_ITEM(arguments[3], 0))) {
        py_refuse("reading or results");
        return NULL;
    }

    const fraction *fractions = request.quantiles.fractions;
    const i64 bytes = TYPE_BYTES(wanted.result_type);
    clr_error error;
    PyThreadState *thread = PyEval_SaveThread();
    const clr_status status = clr_narrow(&reading, &wanted, fractions, &error);
    for (i64 slice = 0; results && status == CLR_OK && slice < reading.slices; slice++)
        clr_finish_search(reading.searches + slice * reading.search_words, &wanted, fractions,
                          results + slice * bytes, reading.slices * bytes);
    PyEval_RestoreThread(thread);
    return status == CLR_OK ? Py_NewRef(Py_None) : py_raise(module, &error);
}

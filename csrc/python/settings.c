/* The environment variables that steer a call, and the limit that threadpoolctl sets. */
#include "python/module.h"

#include <unistd.h>

#include "run/cores.h"

enum { DEVICE, TRAVERSAL, THREADS, OPENMP_THREADS, VARIABLES };

static _Atomic i64 thread_limit; /* overrides the variables, unless it is 0 */

/* threadpoolctl tells this library from others that are named _core by this symbol. */
__attribute__((visibility("default"))) const char clreduce_threadpool = 0;

/* One pass, since a getenv() for each would be a fifth of a small call. The GIL keeps os.environ
 * from changing meanwhile. A variable that is not set is "". */
static void find_variables(const char *values[VARIABLES]) {
    static const char *const names[VARIABLES] = {
        "CLREDUCE_DEVICE=", "CLREDUCE_TRAVERSAL=", "CLREDUCE_NUM_THREADS=", "OMP_NUM_THREADS="};
    for (int k = 0; k < VARIABLES; k++) values[k] = "";
    for (char **entry = environ; entry && *entry; entry++) {
        const char *text = *entry;
        if (!(text[0] == 'C' && text[1] == 'L') && !(text[0] == 'O' && text[1] == 'M')) continue;
        for (int k = 0; k < VARIABLES; k++)
            if (strncmp(text, names[k], strlen(names[k])) == 0) values[k] = text + strlen(names[k]);
    }
}

/* The positive number that `text` has before its end or one of the `stops`; else 0. */
static i64 count_in(const char *text, const char *stops) {
    char *end = NULL;
    const i64 count = *text ? strtoll(text, &end, 10) : 0;
    return count > 0 && strchr(stops, *end) ? count : 0;
}

static bool refuse(const char *variable, const char *allowed, const char *value) {
    PyErr_Format(PyExc_ValueError, "%s must be %s or unset, not '%s'", variable, allowed, value);
    return false;
}

bool py_read_settings(clr_settings *settings) {
    const char *values[VARIABLES];
    find_variables(values);
    *(char *)mempcpy(settings->device, values[DEVICE],
                     strnlen(values[DEVICE], sizeof settings->device - 1)) = '\0';
    settings->groups = *values[TRAVERSAL];
    if (settings->groups && strcmp(values[TRAVERSAL], "workgroup") != 0)
        return refuse("CLREDUCE_TRAVERSAL", "'workgroup'", values[TRAVERSAL]);
    settings->threads = count_in(values[THREADS], "");
    if (*values[THREADS] && !settings->threads)
        return refuse("CLREDUCE_NUM_THREADS", "a positive integer", values[THREADS]);
    /* OpenMP's is a list, outermost level first. A bad one is another library's to complain of. */
    if (!settings->threads) settings->threads = count_in(values[OPENMP_THREADS], ", ");
    if (thread_limit) settings->threads = thread_limit;
    return true;
}

PyObject *py_thread_count(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    clr_settings settings;
    if (!py_read_settings(&settings)) return NULL;
    return Py_BuildValue("iO", clr_thread_count(&settings), thread_limit ? Py_True : Py_False);
}

PyObject *py_limit_threads(PyObject *Py_UNUSED(module), PyObject *count) {
    const long long limit = PyLong_AsLongLong(count);
    if (PyErr_Occurred()) return NULL;
    thread_limit = greater(limit, 0);
    Py_RETURN_NONE;
}

/* Stands between clreduce and the real drivers, by rewriting their dispatch tables. It counts calls
 * and objects, fails the call that it is told to, and can alter the source of kernels. shim.py is
 * its interface. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device/device.h"
#include "device/opencl/loader.h"

/* OpenCL passes only integers and pointers, so one signature can forward every call. */
typedef uintptr_t word;
#define WORDS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j
typedef word (*forwarder)(WORDS);
enum { MAX_ARGUMENTS = 10, PLACES = 128, MAX_WATCHED = 256 };

typedef struct {
    const char *name;
    int arguments;
    bool returns_code;
    forwarder hook;
    long calls;
} entry_point;

static word intercept(int place, word *arguments);

#define DEFINE_HOOK(place, result, name, ...)                                                      \
    static word hook_##name(WORDS) {                                                               \
        return intercept(place, (word[MAX_ARGUMENTS]){a, b, c, d, e, f, g, h, i, j});              \
    }
OCL_ENTRY_POINTS(DEFINE_HOOK)

#define ELEVENTH(a, b, c, d, e, f, g, h, i, j, count, ...) count
#define COUNT(...) ELEVENTH(__VA_ARGS__, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define DESCRIBE(place, result, name, ...)                                                         \
    [place] = {#name, COUNT(__VA_ARGS__), sizeof(result) == sizeof(cl_int), hook_##name, 0},
static entry_point entry_points[PLACES] = {OCL_ENTRY_POINTS(DESCRIBE)};

static struct {
    forwarder *table;
    forwarder real[PLACES];
} drivers[OCL_MAX_PLATFORMS];

long shim_countdown; /* the call that brings it to 0 fails */
cl_int shim_code;
const char *shim_failed;
long shim_objects;
int shim_loans;         /* the length of `loans` */
long shim_ragged_wraps; /* read-only, and not of whole lines of 64 bytes */
static const char *old_text, *new_text;
long shim_alterations;
enum { HONEST, NVIDIA_THAT_WORKS, NVIDIA_THAT_COPIES } shim_pose;

/* What lets a device reach the caller's memory: wrapped buffers, and queues with kernels to run. */
static word loans[MAX_WATCHED];

static void set_loan(word object, bool lent) {
    int at = 0;
    while (at < shim_loans && loans[at] != object) at++;
    if (lent && at == shim_loans && at < MAX_WATCHED) loans[shim_loans++] = object;
    if (!lent && at < shim_loans) loans[at] = loans[--shim_loans];
}

static bool starts(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static word call_real(int place, const word *w) {
    word object = w[0];
    if (place == ocl_clCreateContext_place) object = *(word *)w[2];
    if (place == ocl_clWaitForEvents_place) object = *(word *)w[1];
    int driver = 0;
    while (drivers[driver].table != *(forwarder **)object) driver++;
    return drivers[driver].real[place](w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9]);
}

static void note_success(int place, const word *w, word result) {
    const entry_point *entry = &entry_points[place];
    const int event = entry->arguments - (entry->returns_code ? 1 : 2);
    shim_objects += starts(entry->name, "clCreate") + starts(entry->name, "clRetain") -
                    starts(entry->name, "clRelease") +
                    (starts(entry->name, "clEnqueue") && w[event]);
    switch (place) {
    case ocl_clCreateBuffer_place:
        set_loan(result, w[1] & CL_MEM_USE_HOST_PTR);
        shim_ragged_wraps += w[1] & CL_MEM_READ_ONLY && (w[2] | w[3]) % 64;
        break;
    case ocl_clEnqueueNDRangeKernel_place: set_loan(w[0], true); break;
    case ocl_clEnqueueReadBuffer_place: set_loan(w[0], (cl_uint)w[2] != CL_TRUE); break;
    case ocl_clReleaseMemObject_place:
    case ocl_clFinish_place: set_loan(w[0], false); break;
    default: break;
    }
}

/* NVIDIA's extension, which is not in the table: the driver's own if it has one, else a likeness.
 */
static cl_mem (*real_create_nv)(cl_context, cl_ulong, cl_ulong, size_t, void *, cl_int *);
static word created_nv;
static char stale_copy[DEV_READBACK_BYTES];

static cl_mem create_nv(cl_context context, cl_ulong flags, cl_ulong nv_flags, size_t bytes,
                        void *host, cl_int *code) {
    cl_mem memory = NULL;
    if (real_create_nv) {
        memory = real_create_nv(context, flags, nv_flags, bytes, host, code);
        shim_objects += memory != NULL;
    } else {
        memory =
            OCL_CALL(clCreateBuffer, context, flags | CL_MEM_ALLOC_HOST_PTR, bytes, host, code);
    }
    created_nv = (word)memory;
    return memory;
}

static word pose(int place, word *w, word result) {
    if (place == ocl_clGetExtensionFunctionAddressForPlatform_place &&
        strcmp((const char *)w[1], "clCreateBufferNV") == 0 && (result || shim_pose)) {
        real_create_nv = (void *)result;
        return (word)create_nv;
    }
    if (shim_pose && place == ocl_clGetPlatformInfo_place && (cl_uint)w[1] == CL_PLATFORM_NAME) {
        strncpy((char *)w[3], "NVIDIA CUDA", w[2]);
    }
    if (shim_pose == NVIDIA_THAT_COPIES && place == ocl_clEnqueueMapBuffer_place &&
        w[1] == created_nv) {
        created_nv = 0;
        return (word)stale_copy;
    }
    return result;
}

void shim_alter(const char *old, const char *new) {
    old_text = strdup(old);
    new_text = strdup(new);
}

/* Has the driver take a program with new_text wherever it had old_text. */
static word create_altered(word *w) {
    char *source = NULL;
    size_t bytes = 0;
    FILE *altered = open_memstream(&source, &bytes);
    for (cl_uint k = 0; k < (cl_uint)w[1]; k++) {
        const char *rest = ((const char **)w[2])[k];
        for (const char *at; (at = strstr(rest, old_text)); rest = at + strlen(old_text)) {
            fprintf(altered, "%.*s%s", (int)(at - rest), rest, new_text);
            shim_alterations++;
        }
        fputs(rest, altered);
    }
    fclose(altered);
    w[1] = 1;
    w[2] = (word)&source;
    const word program = call_real(ocl_clCreateProgramWithSource_place, w);
    free(source);
    return program;
}

static word intercept(int place, word *w) {
    entry_point *entry = &entry_points[place];
    const bool takes_code =
        starts(entry->name, "clCreate") || place == ocl_clEnqueueMapBuffer_place;
    cl_int *code = takes_code ? (cl_int *)w[entry->arguments - 1] : NULL;
    entry->calls++;
    /* A caller can do nothing about a release that fails. */
    if ((code || entry->returns_code) && !starts(entry->name, "clRelease") &&
        --shim_countdown == 0) {
        shim_failed = entry->name;
        if (!code) return (word)shim_code;
        *code = shim_code;
        return 0;
    }
    const bool alters = old_text && place == ocl_clCreateProgramWithSource_place;
    const word result = alters ? create_altered(w) : call_real(place, w);
    if (entry->returns_code ? (cl_int)result == CL_SUCCESS : result != 0) {
        note_success(place, w, result);
    }
    return pose(place, w, result);
}

long shim_calls(const char *start) {
    long calls = 0;
    for (int place = 0; place < PLACES; place++) {
        const entry_point *entry = &entry_points[place];
        if (entry->name && starts(entry->name, start)) calls += entry->calls;
    }
    return calls;
}

void shim_install(void) {
    ocl_platforms platforms;
    ocl_text problems = {""};
    ocl_find_platforms(&platforms, &problems);
    const word page_bytes = (word)getpagesize();
    for (int i = 0; i < platforms.count; i++) {
        forwarder *table = *(forwarder **)platforms.ids[i];
        if (table[ocl_clFinish_place] == hook_clFinish) continue;
        drivers[i].table = table;
        for (int place = 1; place < PLACES; place++) {
            if (!entry_points[place].name) continue;
            void *page = (void *)((word)&table[place] & -page_bytes);
            if (mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0) abort();
            drivers[i].real[place] = table[place];
            table[place] = entry_points[place].hook;
        }
    }
}

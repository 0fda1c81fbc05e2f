/* CUDA's driver and NVRTC, for a machine without a GPU. It has two GPUs, whose memory is the
 * host's. A compiled program is its options, a newline and its source, which OpenCL builds and
 * runs. Any call can be made to fail, and what the real driver forbids fails too. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/cuda/api.h"
#include "device/opencl/loader.h"

#define DECLARE(name, suffix, ...) int name##suffix(__VA_ARGS__);
CUDA_DRIVER_FUNCTIONS(DECLARE)
CUDA_NVRTC_FUNCTIONS(DECLARE)

enum { INVALID = 1, NO_CONTEXT = 201, NO_BINARY = 209, ILLEGAL_ADDRESS = 700, IN_CAPTURE = 900 };
enum { GPUS = 2, ANY_GPU = -1 };

/* ---- What the tests set and read ---- */

atomic_int countdown; /* the call that takes it to 0 fails */
char counted[32];     /* the only function that counts, or "" for all */
int failure_code;
const char *failed;
atomic_int objects, pending, compilations, waits;
int architecture = 80, driver_version = 13000, nvrtc_major = 13, nvrtc_minor;
int capturing;           /* the lender's stream is capturing a graph */
int capturing_elsewhere; /* some other stream is */
atomic_int spoiled_captures, ptx_modules;

static _Thread_local int stack[8], depth;
int context_depth(void) { return depth; }

static _Thread_local int own_capture_mode;
int capture_mode(void) { return own_capture_mode; }

/* Work of another library, which is done only once the host or a stream waits for its stream. */
static struct {
    void *stream, *to;
    const void *from;
    size_t bytes;
} deferred;

void defer_copy(void *stream, void *to, const void *from, size_t bytes) {
    deferred = (typeof(deferred)){stream, to, from, bytes};
}

static bool is_counted(const char *name) {
    return !*counted || (strcspn(name, "_") == strlen(counted) && strstr(name, counted));
}

#define CALL                                                                                       \
    if (countdown > 0 && is_counted(__func__) && --countdown == 0)                                 \
    return failed = __func__, failure_code
#define CALL_IN_CONTEXT                                                                            \
    CALL;                                                                                          \
    if (depth == 0) return NO_CONTEXT
#define UNSAFE_IN_A_CAPTURE                                                                        \
    if ((capturing || capturing_elsewhere) && own_capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED)  \
    return spoiled_captures++, IN_CAPTURE
#define GIVE(place, value) return *(place) = (value), 0

/* ---- Devices and contexts ---- */

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* of the allocations and the kernels */

int cuInit(unsigned flags) {
    CALL;
    if (queue) return 0;
    ocl_platforms platforms = {0};
    ocl_text problems = {0};
    ocl_find_platforms(&platforms, &problems);
    for (int k = 0; k < platforms.count && !device; k++)
        OCL_CALL(clGetDeviceIDs, platforms.ids[k], 1 << 1 /* a CPU */, 1, &device, NULL);
    if (!device) return INVALID;
    context = OCL_ENTRY(clCreateContext, device)(NULL, 1, &device, NULL, NULL, NULL);
    queue = OCL_CALL(clCreateCommandQueue, context, device, 0, NULL);
    return 0;
}

int cuGetErrorName(int code, const char **name) { GIVE(name, "A_PLANTED_ERROR"); }

int cuDriverGetVersion(int *version) {
    CALL;
    GIVE(version, driver_version);
}

int cuDeviceGet(int *id, int ordinal) {
    CALL;
    *id = ordinal;
    return ordinal < GPUS ? 0 : INVALID;
}

int cuDeviceGetName(char *name, int bytes, int id) {
    CALL;
    return snprintf(name, bytes, "stand-in %d", id) < 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int id) {
    CALL;
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: GIVE(value, 1024);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: GIVE(value, 48 << 10);
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: GIVE(value, 2);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: GIVE(value, architecture / 10);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: GIVE(value, architecture % 10);
    default: return INVALID;
    }
}

int cuDeviceTotalMem_v2(size_t *bytes, int id) {
    CALL;
    GIVE(bytes, 1 << 30);
}

int cuDevicePrimaryCtxRetain(void **handle, int id) {
    CALL;
    GIVE(handle, (char *)1 + id);
}

int cuCtxPushCurrent_v2(void *handle) {
    CALL;
    GIVE(&stack[depth++], (char *)handle - (char *)1);
}

int cuCtxPopCurrent_v2(void **handle) {
    if (depth-- == 0) abort();
    CALL;
    return 0;
}

/* ---- Memory ---- */

typedef struct allocation {
    char *start, *end;
    int gpu;
    struct allocation *next;
} allocation;

static allocation *allocations;

static int allocate(void **memory, size_t bytes, int gpu) {
    if (bytes == 0 || posix_memalign(memory, 256, bytes)) return INVALID;
    memset(*memory, 0xa5, bytes);
    allocation *new = malloc(sizeof *new);
    pthread_mutex_lock(&lock);
    *new = (allocation){*memory, (char *)*memory + bytes, gpu, allocations};
    allocations = new;
    pthread_mutex_unlock(&lock);
    objects++;
    return 0;
}

/* The bytes that the current GPU can reach from `address` on. */
static size_t reach(const void *address) {
    size_t bytes = 0;
    pthread_mutex_lock(&lock);
    for (const allocation *a = allocations; a && !bytes; a = a->next)
        if (a->start <= (char *)address && (char *)address < a->end &&
            (a->gpu == ANY_GPU || a->gpu == stack[depth - 1]))
            bytes = a->end - (char *)address;
    pthread_mutex_unlock(&lock);
    return bytes;
}

int cuMemAlloc_v2(void **memory, size_t bytes) {
    CALL_IN_CONTEXT;
    UNSAFE_IN_A_CAPTURE;
    return allocate(memory, bytes, stack[depth - 1]);
}

int cuMemHostAlloc(void **memory, size_t bytes, unsigned flags) {
    CALL_IN_CONTEXT;
    UNSAFE_IN_A_CAPTURE;
    return allocate(memory, bytes, ANY_GPU);
}

int cuPointerGetAttribute(void *value, int attribute, uintptr_t address) {
    CALL;
    int code = INVALID;
    pthread_mutex_lock(&lock);
    for (const allocation *a = allocations; a && code; a = a->next) {
        if (address < (uintptr_t)a->start || address >= (uintptr_t)a->end) continue;
        *(int *)value = a->gpu;
        code = 0;
    }
    pthread_mutex_unlock(&lock);
    return code;
}

/* Releases are never made to fail: nothing could be done about it. */
int cuMemFree_v2(void *memory) {
    UNSAFE_IN_A_CAPTURE;
    pthread_mutex_lock(&lock);
    allocation **link = &allocations;
    while ((*link)->start != memory) link = &(*link)->next;
    allocation *old = *link;
    *link = old->next;
    pthread_mutex_unlock(&lock);
    free(old);
    free(memory);
    objects--;
    return 0;
}

int cuMemFreeHost(void *memory) { return cuMemFree_v2(memory); }

/* ---- Streams and events. Ours point to whether they have work pending. ---- */

static bool is_ours(const void *stream) { return stream > (void *)16; }

static void mark(void *stream, bool busy) {
    if (!is_ours(stream)) return;
    pending += busy - *(bool *)stream;
    *(bool *)stream = busy;
}

int cuStreamCreate(void **stream, unsigned flags) {
    CALL_IN_CONTEXT;
    objects++;
    GIVE(stream, calloc(1, 1));
}

int cuStreamDestroy_v2(void *stream) {
    free(stream);
    objects--;
    return 0;
}

int cuStreamIsCapturing(void *stream, int *status) {
    CALL_IN_CONTEXT;
    GIVE(status, capturing);
}

static bool has_deferred(const void *stream) { return deferred.bytes && deferred.stream == stream; }

static void do_deferred(const void *stream) {
    if (!has_deferred(stream)) return;
    memcpy(deferred.to, deferred.from, deferred.bytes);
    deferred.bytes = 0;
}

int cuStreamQuery(void *stream) {
    CALL_IN_CONTEXT;
    if (capturing) abort();
    return has_deferred(stream) ? CUDA_ERROR_NOT_READY : 0;
}

/* An event points to the stream that it was recorded in. */
int cuStreamWaitEvent(void *stream, void *event, unsigned flags) {
    CALL_IN_CONTEXT;
    do_deferred(*(void **)event);
    return 0;
}

int cuStreamSynchronize(void *stream) {
    CALL_IN_CONTEXT;
    if (capturing) abort();
    UNSAFE_IN_A_CAPTURE;
    do_deferred(stream);
    waits++;
    mark(stream, false);
    return 0;
}

/* No mode allows this in a capture. */
int cuCtxSynchronize(void) {
    return capturing || capturing_elsewhere ? spoiled_captures++, IN_CAPTURE : 0;
}

int cuThreadExchangeStreamCaptureMode(int *mode) {
    const int before = own_capture_mode;
    own_capture_mode = *mode;
    GIVE(mode, before);
}

int cuEventCreate(void **event, unsigned flags) {
    CALL_IN_CONTEXT;
    objects++;
    GIVE(event, calloc(1, sizeof(void *)));
}

int cuEventDestroy_v2(void *event) { return cuStreamDestroy_v2(event); }

int cuEventRecord(void *event, void *stream) {
    CALL_IN_CONTEXT;
    GIVE((void **)event, stream);
}

int cuEventElapsedTime(float *milliseconds, void *start, void *end) {
    CALL_IN_CONTEXT;
    GIVE(milliseconds, 1);
}

static int copy(void *to, const void *from, size_t bytes, const void *on_gpu, void *stream) {
    if (reach(on_gpu) < bytes) return ILLEGAL_ADDRESS;
    memcpy(to, from, bytes);
    mark(stream, true);
    return 0;
}

int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream) {
    CALL_IN_CONTEXT;
    return copy(to, from, bytes, to, stream);
}

int cuMemcpyDtoHAsync_v2(void *to, void *from, size_t bytes, void *stream) {
    CALL_IN_CONTEXT;
    return copy(to, from, bytes, from, stream);
}

/* ---- Programs ---- */

typedef struct {
    char *source, *image;
} unit;

int nvrtcVersion(int *major, int *minor) {
    CALL;
    *major = nvrtc_major;
    GIVE(minor, nvrtc_minor);
}

enum { ARCHITECTURES = 4 };

static const int *supported(void) {
    static const int of_12[ARCHITECTURES] = {70, 75, 80, 90}, of_13[] = {75, 80, 90, 120};
    return nvrtc_major == 12 ? of_12 : of_13;
}

int nvrtcGetNumSupportedArchs(int *count) {
    CALL;
    GIVE(count, ARCHITECTURES);
}

int nvrtcGetSupportedArchs(int *architectures) {
    CALL;
    return !memcpy(architectures, supported(), ARCHITECTURES * sizeof(int));
}

static int architecture_in(const char *options) { return atoi(strchr(options, '_') + 1); }

static bool is_ptx(const char *options) { return strncmp(options, " -arch=compute_", 15) == 0; }

int nvrtcCreateProgram(void **program, const char *source, const char *name, int headers,
                       const char *const *texts, const char *const *names) {
    CALL;
    unit *made = calloc(1, sizeof *made);
    made->source = strdup(source);
    objects++;
    GIVE(program, made);
}

int nvrtcDestroyProgram(void **program) {
    free(((unit *)*program)->source);
    free(((unit *)*program)->image);
    free(*program);
    objects--;
    return 0;
}

int nvrtcCompileProgram(void *program, int count, const char *const *options) {
    CALL;
    unit *u = program;
    char *at = u->image = malloc(strlen(u->source) + 1024);
    for (int k = 0; k < count; k++) at += sprintf(at, " %s", options[k]);
    sprintf(at, "\n%s", u->source);
    compilations++;
    for (int k = 0; k < ARCHITECTURES; k++)
        if (supported()[k] == architecture_in(u->image)) return 0;
    return INVALID;
}

int nvrtcGetProgramLogSize(void *program, size_t *bytes) { GIVE(bytes, sizeof "the log"); }
int nvrtcGetProgramLog(void *program, char *log) { return !strcpy(log, "the log"); }

int nvrtcGetPTXSize(void *program, size_t *bytes) {
    CALL;
    GIVE(bytes, strlen(((unit *)program)->image) + 1);
}

int nvrtcGetPTX(void *program, char *image) {
    CALL;
    return !strcpy(image, ((unit *)program)->image);
}

int nvrtcGetCUBINSize(void *program, size_t *bytes) {
    CALL;
    if (is_ptx(((unit *)program)->image)) return INVALID;
    GIVE(bytes, strlen(((unit *)program)->image) + 1);
}

int nvrtcGetCUBIN(void *program, char *image) {
    CALL;
    return !strcpy(image, ((unit *)program)->image);
}

/* With the options of our OpenCL backend, so that the driver's cache serves both. */
int cuModuleLoadData(void **module, const void *image) {
    CALL_IN_CONTEXT;
    const int target = architecture_in(image);
    if (is_ptx(image) ? target > architecture : target != architecture) return NO_BINARY;
    ptx_modules += is_ptx(image);
    const char *defines = strstr(image, " -D"), *source = strchr(image, '\n');
    char options[1024];
    sprintf(options, "-cl-std=CL1.2 -w%.*s", (int)(source - defines), defines);
    *module = OCL_CALL(clCreateProgramWithSource, context, 1, &source, NULL, NULL);
    return OCL_CALL(clBuildProgram, (cl_program)*module, 1, &device, options, NULL, NULL);
}

int cuModuleGetFunction(void **function, void *module, const char *name) {
    CALL_IN_CONTEXT;
    cl_int code = 0;
    *function = OCL_CALL(clCreateKernel, (cl_program)module, name, &code);
    return code;
}

int cuFuncGetAttribute(int *value, int attribute, void *function) {
    CALL_IN_CONTEXT;
    GIVE(value, 1024);
}

/* The arguments are addresses, for as long as OpenCL takes them, and then a struct. */
int cuLaunchKernel(void *function, unsigned groups, unsigned groups_y, unsigned groups_z,
                   unsigned items, unsigned items_y, unsigned items_z, unsigned shared_bytes,
                   void *stream, void **parameters, void **extra) {
    CALL_IN_CONTEXT;
    static pthread_mutex_t launching = PTHREAD_MUTEX_INITIALIZER;
    cl_kernel kernel = function;
    void **arguments = extra[1];
    const size_t bytes = *(size_t *)extra[3], local = items, global = local * groups;
    cl_mem wraps[16] = {0};
    int count = 0, code = 0;
    pthread_mutex_lock(&launching);
    /* CL_INVALID_ARG_INDEX, once past the struct */
    while (OCL_CALL(clSetKernelArg, kernel, count + 1, sizeof(cl_mem), &wraps[15]) != -49) count++;
    for (int k = 0; k < count; k++) {
        if (arguments[k] && reach(arguments[k]))
            wraps[k] = OCL_CALL(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, reach(arguments[k]),
                                arguments[k], NULL);
        if (arguments[k] && !wraps[k]) code = ILLEGAL_ADDRESS;
        OCL_CALL(clSetKernelArg, kernel, k, sizeof(cl_mem), &wraps[k]);
    }
    if (!code)
        code = OCL_CALL(clSetKernelArg, kernel, count, bytes - count * sizeof(void *),
                        arguments + count) ||
               OCL_CALL(clEnqueueNDRangeKernel, queue, kernel, 1, NULL, &global, &local, 0, NULL,
                        NULL) ||
               OCL_CALL(clFinish, queue);
    for (int k = 0; k < count; k++)
        if (wraps[k]) OCL_CALL(clReleaseMemObject, wraps[k]);
    pthread_mutex_unlock(&launching);
    mark(stream, true);
    return code;
}

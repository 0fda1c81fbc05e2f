#include "device/opencl/workers.h"

#include <stdatomic.h>
#include <time.h>

#include "base/affinity.h"
#include "device/opencl/quirks.h"

/* A worker that does not come in this time is busy for another library, or does not exist. */
#define ROLL_CALL_NANOSECONDS 200000000L
#define NANOSECONDS_PER_SECOND 1000000000L

static pthread_mutex_t search_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(const ocl_device *) searched; /* a process has one such device */

/* The lock guards all below. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t all_present = PTHREAD_COND_INITIALIZER;
static pthread_t workers[CPU_SETSIZE];
static int worker_count;
static atomic_bool are_apart;

typedef struct {
    int expected;
    struct timespec deadline;
} roll_call;

/* Runs on a worker, with the driver's copy of the roll_call. It holds that worker, so that the next
 * such command goes to another. */
static void answer(void *argument) {
    const roll_call *call = argument;
    pthread_mutex_lock(&lock);
    int known = 0;
    while (known < worker_count && !pthread_equal(workers[known], pthread_self())) known++;
    if (known == worker_count && known < call->expected) workers[worker_count++] = pthread_self();
    if (worker_count == call->expected) pthread_cond_broadcast(&all_present);
    for (int late = 0; worker_count < call->expected && !late;)
        late = pthread_cond_timedwait(&all_present, &lock, &call->deadline);
    pthread_mutex_unlock(&lock);
}

static clr_status call_roll(const ocl_context *context, clr_error *error) {
    roll_call call = {.expected = context->device->about.limits.compute_units};
    clock_gettime(CLOCK_REALTIME, &call.deadline);
    call.deadline.tv_nsec += ROLL_CALL_NANOSECONDS;
    call.deadline.tv_sec += call.deadline.tv_nsec / NANOSECONDS_PER_SECOND;
    call.deadline.tv_nsec %= NANOSECONDS_PER_SECOND;

    cl_int code = CL_SUCCESS;
    cl_command_queue queue = OCL_CALL(clCreateCommandQueue, context->handle, context->device->id,
                                      CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &code);
    if (code == CL_INVALID_QUEUE_PROPERTIES) return CLR_OK; /* Such queues are optional, */
    CLR_TRY(ocl_check(code, "clCreateCommandQueue", error));
    for (int k = 0; k < call.expected && code == CL_SUCCESS; k++)
        code = OCL_CALL(clEnqueueNativeKernel, queue, answer, &call, sizeof call, 0, NULL, NULL, 0,
                        NULL, NULL);
    if (code == CL_INVALID_OPERATION) code = CL_SUCCESS; /* and so are native kernels. */
    clr_status status = ocl_check(code, "clEnqueueNativeKernel", error);
    if (status == CLR_OK) status = OCL_CHECKED(error, clFinish, queue);
    OCL_CALL(clReleaseCommandQueue, queue);
    return status;
}

clr_status ocl_find_workers(const ocl_context *context, clr_error *error) {
    const dev_device *about = &context->device->about;
    const int units = about->limits.compute_units;
    if (!ocl_crowds_its_workers(about) || units < 2 || units > CPU_SETSIZE) return CLR_OK;
    pthread_mutex_lock(&search_lock);
    const clr_status status = searched ? CLR_OK : call_roll(context, error);
    if (!searched && status == CLR_OK) searched = context->device;
    pthread_mutex_unlock(&search_lock);
    return status;
}

/* Read anew each time, since the process may have been moved to other cores. */
static void find_cores_of_workers(cpu_set_t *cores) {
    CPU_ZERO(cores);
    for (int k = 0; k < worker_count; k++) {
        cpu_set_t own;
        if (pthread_getaffinity_np(workers[k], sizeof own, &own) == 0) CPU_OR(cores, cores, &own);
    }
    clr_undo_openmp_binding(cores);
}

/* Deals the cores into `hands` sets, as cards are dealt, and gives each worker a set in turn. */
static void deal_cores(const cpu_set_t *cores, int hands) {
    for (int k = 0; k < worker_count; k++) {
        cpu_set_t own;
        CPU_ZERO(&own);
        for (int core = 0, dealt = 0; core < CPU_SETSIZE; core++)
            if (CPU_ISSET(core, cores) && dealt++ % hands == k % hands) CPU_SET(core, &own);
        pthread_setaffinity_np(workers[k], sizeof own, &own); /* A failure only costs time. */
    }
}

static void place_workers(const ocl_device *device, bool apart) {
    if (device != searched || apart == are_apart) return;
    pthread_mutex_lock(&lock);
    cpu_set_t cores;
    find_cores_of_workers(&cores);
    const int most_hands = CPU_COUNT(&cores) < worker_count ? CPU_COUNT(&cores) : worker_count;
    deal_cores(&cores, apart ? most_hands : 1);
    are_apart = apart;
    pthread_mutex_unlock(&lock);
}

void ocl_separate_workers(const ocl_device *device) { place_workers(device, true); }

void ocl_unbind_workers(const ocl_device *device) { place_workers(device, false); }

/* Starts the drivers, lists their devices, and says what went wrong on the way. */
#include "device/opencl/device.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "device/opencl/address_space.h"
#include "device/opencl/loader.h"
#include "device/opencl/quirks.h"
#include "device/opencl/signal_guard.h"

enum { MAX_DEVICES = 64 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ocl_device listed[MAX_DEVICES];
static int listed_count;
static ocl_device *unlisted;
static bool has_tableless;  /* as in ocl_platforms */
static atomic_bool settled; /* the list is final, and is read without the lock */
static _Atomic(const char *) diagnosis = "";

typedef struct {
    ocl_text problems;
    bool call_failed;
} search;

static void note_failure(search *found, const char *platform, const clr_error *error) {
    const bool call_failed = error->status != CLR_NO_DEVICE;
    ocl_append(&found->problems, "- %s: %s.%s\n", platform, error->message,
               call_failed ? " Update or remove this driver." : "");
    found->call_failed |= call_failed;
}

static void list_devices(cl_platform_id platform, search *found) {
    clr_error error;
    char name[sizeof listed->about.platform];
    if (ocl_platform_name(platform, name, sizeof name, &error) != CLR_OK) {
        note_failure(found, "A platform without a name", &error);
        return;
    }
    cl_device_id ids[MAX_DEVICES];
    cl_uint count = 0;
    const cl_int code =
        OCL_CALL(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, ids, &count);
    if (code == CL_DEVICE_NOT_FOUND || (code == CL_SUCCESS && count == 0)) {
        ocl_append(&found->problems, "- The platform %s has no devices. %s\n", name,
                   ocl_cure_for_no_devices(name));
        return;
    }
    if (ocl_check(code, "clGetDeviceIDs", &error) != CLR_OK) {
        note_failure(found, name, &error);
        return;
    }
    for (cl_uint i = 0; i < count && i < MAX_DEVICES && listed_count < MAX_DEVICES; i++) {
        ocl_device *device = &listed[listed_count];
        if (ocl_describe(ids[i], device, &error) == CLR_OK) {
            device->about.index = listed_count++;
        } else {
            note_failure(found, name, &error);
        }
    }
}

static void explain_absence(ocl_text *text, const ocl_platforms *platforms, const char *problems) {
    ocl_append(text, "No OpenCL device was found.\n%s", problems);
    if (platforms->count == 0 && !problems[0]) {
        ocl_append(text, "- No OpenCL driver is %s.\n",
                   platforms->variable ? "registered where it was looked for" : "installed");
    }
    if (platforms->variable) {
        ocl_append(text, "- %s limits the search to %s. Unset it to search everywhere.\n",
                   platforms->variable, platforms->place);
    }
    if (!platforms->has_loader) {
        ocl_append(text, "- The OpenCL loader, libOpenCL.so.1, is missing or broken. Drivers that "
                         "are registered in an unusual way need it (ocl-icd-libopencl1).\n");
    }
    ocl_append(text, "%s", ocl_installation_advice());
}

static void diagnose(const ocl_platforms *platforms, const char *problems) {
    ocl_text text = {""};
    if (listed_count == 0) {
        explain_absence(&text, platforms, problems);
    } else if (problems[0]) {
        ocl_append(&text, "Some OpenCL drivers do not work.\n%.*s", (int)strlen(problems) - 1,
                   problems);
    }
    if (strcmp(text.chars, diagnosis) == 0) return;
    const char *copy = strdup(text.chars); /* never freed: readers hold no lock */
    if (copy) diagnosis = copy;
}

static clr_status start_drivers(clr_error *error) {
    CLR_TRY(ocl_check_address_space(OCL_TO_START, error));
    ocl_signal_guard guard;
    ocl_platforms platforms;
    search found = {0};
    ocl_guard_signals(&guard);
    ocl_find_platforms(&platforms, &found.problems);
    for (int i = 0; i < platforms.count; i++) list_devices(platforms.ids[i], &found);
    ocl_restore_signals(&guard);
    diagnose(&platforms, found.problems.chars);
    /* If a failed call left us with nothing, the next caller tries again. */
    settled = listed_count > 0 || !(found.call_failed || platforms.call_failed);
    has_tableless = platforms.has_tableless;
    return CLR_OK;
}

clr_status ocl_device_count(int *count, clr_error *error) {
    if (settled) {
        *count = listed_count;
        return CLR_OK;
    }
    CLR_TRY(dev_enter(&ocl_gate, error));
    pthread_mutex_lock(&lock);
    const clr_status status = settled ? CLR_OK : start_drivers(error);
    *count = listed_count;
    pthread_mutex_unlock(&lock);
    return dev_leave(&ocl_gate, status);
}

const dev_device *ocl_device_at(int index) { return &listed[index].about; }

const char *ocl_diagnosis(void) { return diagnosis; }

static clr_status find_or_add(cl_device_id id, ocl_device **found, clr_error *error) {
    for (int i = 0; i < listed_count; i++) {
        *found = &listed[i];
        if (listed[i].id == id) return CLR_OK;
    }
    for (*found = unlisted; *found; *found = (*found)->next) {
        if ((*found)->id == id) return CLR_OK;
    }
    if (has_tableless)
        return clr_fail(error, CLR_NO_DEVICE, "cannot use the array's device. %s", ocl_diagnosis());
    ocl_device *device = calloc(1, sizeof *device);
    if (!device) return clr_no_memory(error);
    clr_status status = ocl_describe(id, device, error);
    /* The handle of a sub-device could otherwise come to mean another. */
    if (status == CLR_OK) status = OCL_CHECKED(error, clRetainDevice, id);
    if (status != CLR_OK) {
        free(device);
        return status;
    }
    device->about.index = -1;
    device->next = unlisted;
    *found = unlisted = device;
    return CLR_OK;
}

clr_status ocl_device_for(cl_device_id id, ocl_device **device, clr_error *error) {
    pthread_mutex_lock(&lock);
    clr_status status = settled ? CLR_OK : start_drivers(error);
    if (status == CLR_OK) status = find_or_add(id, device, error);
    pthread_mutex_unlock(&lock);
    return status;
}

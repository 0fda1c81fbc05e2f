#include "run/placement.h"

#include <strings.h>

#include "plan/pretend.h"
#include "run/float_mode.h"

static bool is_host(const char *device) { return device && strcasecmp(device, "host") == 0; }

static const char *named_device(const clr_request *request) {
    if (request->device) return request->device;
    return *request->settings.device ? request->settings.device : NULL;
}

bool clr_stays_on_host(const clr_request *request) {
    const char *named = named_device(request);
    return !request->arrays[CLR_X].at.buffer && request->vector < 0 && (!named || is_host(named));
}

clr_target clr_target_for(const clr_request *request, const dev_device *device) {
    if (!device)
        return (clr_target){.on_host = true,
                            .vector = true,
                            .limits = {DEV_CPU, .compute_units = 1, .takes_assembly = true}};
    return (clr_target){
        .limits = clr_limits_of(device),
        .vector = request->vector != 0,
        .groups = device->limits.kind == DEV_GPU || request->settings.groups,
    };
}

clr_status clr_required_device(const char *device, const clr_settings *settings,
                               const dev_device **found, clr_error *error) {
    if (is_host(device))
        return clr_fail(error, CLR_BAD_VALUE, "device='host' has no OpenCL, which this call needs");
    if (device) return dev_find(device, "device", found, error);
    const char *preset = settings->device;
    return dev_find(!*preset || is_host(preset) ? NULL : preset, "CLREDUCE_DEVICE", found, error);
}

static clr_status check_named_device(const clr_request *request, const dev_device *home,
                                     clr_error *error) {
    const dev_device *named = NULL;
    if (!request->device) return CLR_OK;
    /* A kind names any device of that kind, not only the first. */
    if (strcasecmp(request->device, home->limits.kind == DEV_GPU ? "gpu" : "cpu") == 0 &&
        home->limits.kind != DEV_OTHER)
        return CLR_OK;
    if (!is_host(request->device)) CLR_TRY(dev_find(request->device, "device", &named, error));
    if (named == home) return CLR_OK;
    return clr_fail(error, CLR_BAD_VALUE, "device='%s', but the array is on another device: %s",
                    request->device, home->name);
}

static clr_status find_context(const clr_request *request, dev_context **context,
                               clr_error *error) {
    const dev_buffer *buffer = request->arrays[CLR_X].at.buffer;
    if (buffer) {
        *context = dev_buffer_context(buffer);
        return check_named_device(request, dev_context_device(*context), error);
    }
    const dev_device *device = NULL;
    CLR_TRY(clr_required_device(request->device, &request->settings, &device, error));
    return dev_context_of(device, context, error);
}

static const char *reason_for(const clr_request *request) {
    const char *named = named_device(request);
    if (request->arrays[CLR_X].at.buffer) return "the array is on this device";
    if (request->vector >= 0 && (!named || is_host(named)))
        return "the default device, for vector=";
    if (!named) return "the array is in host memory";
    return request->device ? "named by device=" : "named by CLREDUCE_DEVICE";
}

clr_status clr_place(const clr_request *request, dev_context **context, const char **reason,
                     clr_error *error) {
    *context = NULL;
    *reason = reason_for(request);
    if (clr_stays_on_host(request)) return CLR_OK;
    clr_float_mode mode; /* loading a driver may change it */
    clr_enter_standard_mode(&mode);
    const clr_status status = find_context(request, context, error);
    clr_restore_mode(&mode);
    return status;
}

/* Where a call runs: where its data lies, unless it says otherwise. */
#ifndef CLR_RUN_PLACEMENT_H
#define CLR_RUN_PLACEMENT_H

#include "plan/plan.h"

/* Sets `*context` to null for the host engine, and says why in `*reason`. */
clr_status clr_place(const clr_request *request, dev_context **context, const char **reason,
                     clr_error *error);

/* Whether nothing in the request asks for a device. */
bool clr_stays_on_host(const clr_request *request);

/* The device that a call which needs one names with `device`, or else CLREDUCE_DEVICE. */
clr_status clr_required_device(const char *device, const clr_settings *settings,
                               const dev_device **found, clr_error *error);

/* What a problem is planned for on a device, or on the host for null. */
clr_target clr_target_for(const clr_request *request, const dev_device *device);

#endif

/* Selection on a device, as its trial sees it too. */
#ifndef CLR_RUN_SELECT_DEVICE_H
#define CLR_RUN_SELECT_DEVICE_H

#include "plan/select/launches.h"
#include "run/device_runner.h"
#include "run/select/select.h"

typedef struct {
    clr_runner *runner;
    const clr_selection *selection;
    const clr_reading *reading; /* that the caller keeps; or null */
    clr_select_plan plan;

    /* The rest is the run's own. */
    dev_kernel *kernels[SELECT_STAGES];
    dev_memory arrays[READ_ARRAYS], state, results, notes;
    clr_rounds rounds;
    select_job job;
    clr_box columns; /* of the round */
    i64 first_column;
    bool has_tile; /* the job's is all rows of those */
    clr_gather gather;
} clr_device_selection;

/* A step of its runner. */
clr_status clr_run_device_selection(void *selection);

#endif

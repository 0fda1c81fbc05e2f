/* What the files that run a scan share. */
#ifndef CLR_RUN_SCAN_ENGINE_H
#define CLR_RUN_SCAN_ENGINE_H

#include "plan/pretend.h"
#include "plan/scan/plan.h"
#include "run/runner.h"
#include "run/scan/scan.h"

typedef struct {
    clr_runner runner;
    const clr_request *request;
    clr_array out;
    scan_job job;
    const clr_scan_kernel *kernel; /* of the pass in hand */
    i64 marks;                     /* the sum of what that pass's items have returned */
    bool odd_mode;                 /* the device's doubles are not to be trusted */

    scan_memories host;
    struct {
        dev_memory carries, nodes, notes;
        dev_kernel *kernel;
        int group_items;
    } device;
} clr_scan_run;

/* ---- scan.c ---- */

/* Does the run's job with one state. `jobs` like it make up the call. */
clr_status clr_run_scan_pass(clr_scan_run *run, int state, i64 jobs);

/* ---- carry.c ---- */

/* A new array for free(), with so many carries of the request's; null if out of memory. */
scan_carry *clr_make_carries(const clr_request *request, i64 count);

/* ---- host.c, device.c ---- */

/* Each does the job's items from 0 to `items`. An item reads about `item_length` elements. */
clr_status clr_scan_on_host(clr_scan_run *run, i64 items, i64 item_length);
clr_status clr_scan_on_device(clr_scan_run *run, i64 items, i64 item_length);

/* Before a pass's launches, and after them. */
clr_status clr_begin_device_pass(clr_scan_run *run, i64 node_bytes);
clr_status clr_await_device_pass(clr_scan_run *run);

/* A whole first pass, for a job that clr_is_series(). `least_rounds` is for clr_plan_series(). */
clr_status clr_run_series_pass(clr_scan_run *run, i64 least_rounds);

/* Sends so many of the host's carries. */
clr_status clr_await_carries(clr_scan_run *run, i64 count);

/* ---- quantiles/host.c, quantiles/device.c ---- */

/* Each does the run's job, of a moving quantile. `jobs` like it make up the call. */
clr_status clr_quantiles_on_host(clr_scan_run *run, i64 jobs);
clr_status clr_quantiles_on_device(clr_scan_run *run, i64 jobs);

#endif

/* What the parts of the scan engine share. */
#ifndef CLR_RUN_SCAN_ENGINE_H
#define CLR_RUN_SCAN_ENGINE_H

#include "plan/pretend.h"
#include "plan/scan/plan.h"
#include "run/progress.h"
#include "run/scan/scan.h"

/* The host's build of one state for one instruction set. */
typedef struct clr_scan_kernel {
    int state;
    int lanes;
    int node_bytes; /* no less than a device's */
    /* Does the items from `first` to `end`, and sums up what scan_items() returns. */
    i64 (*run)(const scan_job *j, const scan_memories *m, i64 first, i64 end);
} clr_scan_kernel;

/* One scan on the host, or on the device of `stream`. */
typedef struct {
    const clr_request *request;
    clr_array out;
    scan_job job;
    const clr_scan_kernel *kernel; /* of the tier in hand */
    int units;                     /* threads, or compute units */
    bool on_gpu;
    clr_progress progress;
    clr_report *report;
    clr_error *error;

    scan_memories host;

    dev_stream *stream;
    dev_limits limits;
    dev_memory carries, nodes, notes;
    dev_kernel *built;
    int group_items;

    i64 marks;     /* the sum of what the tier's items have returned */
    bool odd_mode; /* the device's doubles are not to be trusted */
} clr_scan_run;

/* ---- scan.c, trial.c ---- */

/* Does the run's job with one state. `jobs` like it make up the call. */
clr_status clr_run_scan_tier(clr_scan_run *run, int state, i64 jobs);

dev_trial clr_try_scan; /* the subject is the clr_scan_run that wants the program */

/* ---- carry.c ---- */

/* A new array for free(), with a carry for each state of the ledger; null if out of memory. */
scan_carry *clr_make_carries(const clr_stored_sums *ledger);

/* ---- host.c, device.c ---- */

/* Each does the job's items, from 0 to `items`, of which each reads about `item_length` elements.
 */
clr_status clr_scan_on_host(clr_scan_run *run, i64 items, i64 item_length);
clr_status clr_scan_on_device(clr_scan_run *run, i64 items, i64 item_length);

/* Before a tier's launches, and after them. */
clr_status clr_begin_device_tier(clr_scan_run *run, i64 node_bytes);
clr_status clr_end_device_tier(clr_scan_run *run);

clr_status clr_upload_carries(clr_scan_run *run, i64 bytes);

#endif

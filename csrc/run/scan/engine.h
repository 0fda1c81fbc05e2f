/* What the files that run a scan share. */
#ifndef CLR_RUN_SCAN_ENGINE_H
#define CLR_RUN_SCAN_ENGINE_H

#include "plan/pretend.h"
#include "plan/scan/plan.h"
#include "run/scan/lineup/lineup.h"
#include "run/scan/scan.h"

typedef struct {
    clr_runner runner;
    const clr_request *request;
    clr_array out;
    scan_job job;
    const clr_scan_kernel *kernel; /* of the pass in hand */
    i64 item_length;               /* about how many elements an item of the launch in hand reads */
    i64 marks;                     /* the sum of what that pass's items have returned */
    bool odd_mode;                 /* the device's doubles are not to be trusted */

    clr_lineup lineup; /* if the request clr_lists_bounds() */
    bool is_lined_up;
    clr_pages bounds; /* of the tile in hand */

    scan_memories host;
    u8 *rooms; /* the kernel's room_bytes for each thread */
    struct {
        dev_buffer *rows, *bounds;
        dev_memory carries, nodes, notes;
        dev_kernel *kernel;
        int group_items;
    } device;
} clr_scan_run;

/* ---- scan.c ---- */

/* Within a step, does what has to precede the first job. Then clr_end_scan() is due. */
clr_status clr_prepare_scan(clr_scan_run *run);
void clr_end_scan(clr_scan_run *run);

/* Completes a planned job if its bounds are listed. The first such lines up the rows. */
clr_status clr_bound_scan_job(clr_scan_run *run);

/* Does the segments of `job` from its first_segment on, as many as it has. Where bounds are listed,
 * that takes several tiles: `step(context)` is called for each, with the job set for it. */
clr_status clr_each_scan_tile(clr_scan_run *run, scan_job *job, clr_step *step, void *context);

/* Does the run's job with one state. `jobs` like it make up the call. */
clr_status clr_run_scan_pass(clr_scan_run *run, int state, i64 jobs);

/* ---- carry.c ---- */

/* A new array for free(), with so many carries of the request's; null if out of memory. */
scan_carry *clr_make_carries(const clr_request *request, i64 count);

/* ---- totals.c ---- */

/* Does the run's job on the host, if that suits the short cut and all its entries are proven. */
clr_status clr_try_totals(clr_scan_run *run, i64 jobs, bool *is_done);

/* ---- host.c, device.c ---- */

/* Each does all items of the job of a clr_scan_run. */
clr_step clr_scan_on_host, clr_scan_on_device;

/* Before a pass's launches, and after them. */
clr_status clr_begin_device_pass(clr_scan_run *run, i64 node_bytes);
clr_status clr_await_device_pass(clr_scan_run *run);

/* A whole first pass, for a job that clr_is_series(). `least_rounds` is for clr_plan_series(). */
clr_status clr_run_series_pass(clr_scan_run *run, i64 least_rounds);

/* The first arguments of a kernel, as SCAN_INPUT_PARAMETERS has them. */
enum { CLR_SCAN_INPUTS = 6 };
void clr_scan_inputs(const clr_scan_run *run, dev_memory *memories);

/* Sends an array of the host's to a buffer, which grows if it has to. */
clr_status clr_await_list(clr_scan_run *run, const void *list, i64 bytes, dev_buffer **buffer);

/* Sends so many of the host's carries. */
clr_status clr_await_carries(clr_scan_run *run, i64 count);

/* ---- quantiles/host.c, quantiles/device.c ---- */

/* Each does the run's job, of a moving quantile. `jobs` like it make up the call. */
clr_status clr_quantiles_on_host(clr_scan_run *run, i64 jobs);
clr_status clr_quantiles_on_device(clr_scan_run *run, i64 jobs);

#endif

/* How a scan is cut into jobs and segments, and which kernels do them. Pure. */
#ifndef CLR_PLAN_SCAN_PLAN_H
#define CLR_PLAN_SCAN_PLAN_H

#include "kernels/scan/job.h"
#include "plan/plan.h"

/* The host's build of one state for one instruction set. */
typedef struct clr_scan_kernel {
    int state;
    int lanes;
    int node_bytes; /* no less than a device's */
    int room_bytes; /* that each thread needs */
    /* Does the items from `first` to `end`, and sums up what scan_items() returns. */
    i64 (*run)(const scan_job *j, const scan_memories *m, i64 first, i64 end);
} clr_scan_kernel;

/* Fills in all of the job that does not depend on the pass. A job has all lines, unless they take
 * more than SCAN_DIMENSIONS dimensions: then the next one starts job->lines after `first_line`. */
void clr_plan_scan(const clr_request *request, const clr_array *out, i64 first_line, scan_job *job);

/* Makes short lines that follow each other in memory one line with a period, if each entry whose
 * window would then reach into another line has too few elements anyway. */
void clr_join_lines(scan_job *job);

/* The OPERAND_ that one of the request's arrays is. */
int clr_scan_operand(const clr_request *request, int array);

/* The state that runs first. A fast one falls back on STATE_EXACT_SUM. */
int clr_scan_state(const scan_job *job, bool fp64);

/* Whether the big numbers of the exact tier are short enough for a device: see bignum.h. */
bool clr_redoes_on_device(const clr_request *request);

/* The kind of program that a device runs, as scan.cl names them. A job that `redoes` in a fast
 * state has a pass to make only if the answer is SCAN_RESCALED. */
int clr_scan_program(const scan_job *job, int state);

/* That program, with its macros. */
void clr_describe_scan(const clr_target *target, const scan_job *job, int state,
                       dev_program *program);

/* Whether kernels/scan/series.cl takes the place of the first pass, and its program. */
bool clr_is_series(const clr_target *target, const scan_job *job, int state);
void clr_describe_series(const clr_target *target, const scan_job *job, dev_program *program);

/* Sets the job's segments, and their length, which is at least so many of a work-group's rounds. */
void clr_plan_series(const clr_target *target, int group_items, i64 least_rounds, scan_job *job);

/* Sets the job's segment_length, and returns the levels of its pyramid. For the host, the target's
 * compute units are the threads. A pass that redoes may know that there are at most so many
 * `marked_items`; else that is 0. */
int clr_plan_segments(const clr_target *target, const clr_scan_kernel *kernel, i64 marked_items,
                      scan_job *job);

#endif

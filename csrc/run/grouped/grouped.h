/* Runs a grouped, weighted or paired reduction. */
#ifndef CLR_RUN_GROUPED_GROUPED_H
#define CLR_RUN_GROUPED_GROUPED_H

#include "kernels/grouped/cpu/vectors.h"
#include "plan/grouped/programs.h"
#include "plan/grouped/strips.h"
#include "run/runner.h"

/* What each of the host's threads has to itself. */
typedef struct {
    clr_pages scratch, states;
    split_sums split;
    extent found[OPERANDS];
    i64 redone;
    unsigned taken; /* the CLR_TOOK_ bits of its tiles */
} clr_grouped_worker;

/* Points into itself, so it cannot be moved once it has begun. */
typedef struct {
    clr_grouped_problem problem;
    clr_runner runner;
    clr_progress progress;
    clr_report report;
    clr_strip_plan strips;       /* of the host; has no columns if the run fills tables */
    clr_grouped_worker *workers; /* during a step on the host */
    bin_line bin_line;           /* if the host labels the values of a histogram */
    bool tries_balls;            /* the host first fills tables of ball_cells.h */
    _Atomic bool balls_fail;     /* they cannot take some element, or prove some result */

    /* On a device */
    clr_grouped_kernel kernel; /* the latest to be wanted, for its trial */
    bool tries_strips;         /* before each table */
    int least_digits; /* of the finishing kernel's big numbers, so that it serves other cells too */
    int most_digits;  /* of those: the host finishes cells that need more */
    bool keeps_marks; /* for trials: no table redoes what strips leave unproven */
} clr_grouped_run;

/* ---- grouped.c ---- */

/* For a run that has only its problem. Computes its outputs, or fills its request's sink. */
clr_status clr_run_grouped(clr_grouped_run *run, clr_error *error);

/* Its parts: the start, in a context or on the host, and the runner's steps. */
clr_status clr_start_grouped(clr_grouped_run *run, dev_context *context, clr_error *error);
clr_step clr_survey, clr_tabulate;

/* Those of the big numbers in the run's finishing kernel. */
int clr_big_digits_of(const clr_grouped_run *run);

/* Whether the host finishes the tables of a device, in place of that kernel. */
bool clr_host_finishes(const clr_grouped_run *run);

/* ---- host.c, host_strips.c, device.c ---- */

clr_status clr_survey_on_device(clr_grouped_run *run, extent found[OPERANDS]);
clr_status clr_tabulate_on_device(clr_grouped_run *run);

/* Surveys the data into `found` or, if that is null, computes the results. */
clr_status clr_group_on_host(clr_grouped_run *run, extent *found);
clr_status clr_reduce_in_strips(clr_grouped_run *run);

/* Writes any labels of a tile that come from offsets or bins to `scratch`. */
void clr_label_on_host(const clr_grouped_run *run, const clr_grouped_tile *tile, u8 *scratch);

/* Gathers what it must of a tile, and says where the operands lie. Their offsets in the job become
 * 0. */
clr_status clr_feed_worker(const clr_grouped_run *run, int worker, clr_grouped_tile *tile,
                           tile_memory *m, clr_error *error);

/* ---- bins.c ---- */

/* Due before the first clr_bin_on_host(). */
void clr_prepare_bins(clr_grouped_run *run);

/* Both write the labels of a tile to `scratch`, once it has been gathered. */
void clr_bin_on_host(const clr_grouped_run *run, const clr_grouped_tile *tile, u8 *scratch);
clr_status clr_queue_binning(const clr_runner *runner, bins_job j, dev_memory values,
                             dev_memory bounds, dev_memory scratch);

/* ---- to_sink.c ---- */

/* In place of finishing a share of `span` cells of a full table, adds them to the request's sink.
 */
clr_status clr_sink_cells(const clr_grouped_problem *problem, const clr_table *table, u64 *words,
                          i64 share, i64 span, clr_error *error);

/* ---- host_loops.c, host_finish.c: the kernels, compiled for the host ---- */

/* Returns the ways of the vector code that some rows took. */
enum { CLR_TOOK_SHORT_CUT = 1, CLR_TOOK_BATCHES = 2 };
unsigned clr_add_tile(const tile_job *j, tile_memory m, split_sums *split);

/* False if the balls cannot take some element. */
bool clr_add_tile_to_balls(const tile_job *j, tile_memory m);

void clr_survey_tile(const tile_job *j, tile_memory m, extent found[OPERANDS]);
void clr_do_upkeep(const upkeep_job *j, u64 *memory, const u8 *offsets, i64 share);

/* The outputs' offsets are addresses. Returns how many cells the fast tier could not prove. */
i64 clr_finish_cells(const finish_job *j, u64 *table, i64 share);

#endif

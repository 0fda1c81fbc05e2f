/* Runs a grouped, weighted or paired reduction, in two calls: the first settles the form of the
 * cells, which the size of a result may depend on. Neither is called with Python's GIL held. */
#ifndef CLR_RUN_GROUPED_GROUPED_H
#define CLR_RUN_GROUPED_GROUPED_H

#include "kernels/grouped/tuning.h"
#include "plan/grouped/strips.h"
#include "run/runner.h"

/* Points into itself, so it cannot be moved once it has begun. */
typedef struct {
    clr_grouped_problem problem;
    clr_runner runner;
    clr_progress progress;
    clr_report report;
    clr_strip_plan strips; /* of the host; has no columns if the run fills tables */

    /* On a device */
    struct {
        dev_memory tile[TILE_OPERANDS], table;
    } device;
    bool tries_strips;  /* before each table */
    bool host_finishes; /* the tables are so small that it beats another launch */
    bool always_widest; /* the finishing kernel has room for any cell, and not only for these */
    bool always_orders; /* for trials: see clr_choose_adding() */
    bool keeps_marks;   /* for trials: no table redoes what strips leave unproven */
} clr_grouped_run;

/* ---- grouped.c ---- */

/* Chooses where to run, and surveys the data if that pays. */
clr_status clr_begin_grouped(const clr_grouping *grouping, clr_grouped_run *run, clr_error *error);

/* Computes the outputs of run->problem.grouping, whose offsets may have been set meanwhile. */
clr_status clr_complete_grouped(clr_grouped_run *run);

/* The parts of those two: the start, in a context or on the host, and the runner's steps. */
clr_status clr_start_grouped(const clr_grouping *grouping, dev_context *context,
                             clr_grouped_run *run, clr_error *error);
clr_step clr_survey, clr_tabulate;

/* Whether the run's finishing kernel has the widest big numbers. */
bool clr_has_widest_numbers(const clr_grouped_run *run);

/* ---- host.c, host_strips.c, device.c ---- */

clr_status clr_survey_on_host(clr_grouped_run *run, extent found[2]);
clr_status clr_survey_on_device(clr_grouped_run *run, extent found[2]);
clr_status clr_tabulate_on_host(clr_grouped_run *run);
clr_status clr_tabulate_on_device(clr_grouped_run *run);
struct clr_grouped_vectors;
clr_status clr_reduce_in_strips(clr_grouped_run *run, const struct clr_grouped_vectors *vectors);

/* Makes a tile's copies and labels in `scratch`; or only any labels that come from offsets. */
void clr_gather_grouped(const clr_grouped_run *run, const clr_grouped_tile *tile, u8 *scratch);
void clr_label_on_host(const clr_grouped_run *run, const clr_grouped_tile *tile, u8 *scratch);

/* Where the host finds a gathered tile's operands. Their offsets in the job become 0. */
tile_memory clr_locate_grouped(clr_grouped_tile *tile, const u8 *scratch, u64 *words);

/* ---- host_loops.c, host_finish.c: the kernels, compiled for the host ---- */

/* Returns whether some rows took the short cut. */
bool clr_add_tile(const tile_job *j, tile_memory m);
void clr_survey_tile(const tile_job *j, tile_memory m, extent found[2]);
void clr_do_upkeep(const upkeep_job *j, u64 *memory, const u8 *offsets, i64 share);

/* The outputs' offsets are addresses. Returns how many cells the fast tier could not prove. */
i64 clr_finish_cells(const finish_job *j, u64 *table, i64 share);

#endif

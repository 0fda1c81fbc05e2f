/* Runs a grouped, weighted or paired reduction, in two steps: the first settles the form of the
 * cells, which the size of a result may depend on. Neither is called with Python's GIL held. */
#ifndef CLR_RUN_GROUPED_GROUPED_H
#define CLR_RUN_GROUPED_GROUPED_H

#include "kernels/grouped/tuning.h"
#include "plan/grouped/strips.h"
#include "run/progress.h"

typedef struct {
    clr_grouped_problem problem;
    dev_context *context; /* null for the host */
    clr_target target;
    clr_progress progress;
    clr_report report;
    clr_error *error;
    clr_strip_plan strips; /* has no columns if the run fills tables */
    bool tries_strips;     /* on a device, before each table */
    bool keeps_marks;      /* and makes no table for what those leave */
    bool host_finishes;
    bool orders_rows;    /* wherever it can, and not only where that pays */
    bool widest_numbers; /* the finishing kernel is to have room for any cell */
} clr_grouped_run;

/* ---- grouped.c ---- */

/* Chooses where to run, and surveys the data if that pays. */
clr_status clr_begin_grouped(const clr_grouping *grouping, clr_grouped_run *run, clr_error *error);

/* Computes the outputs of run->problem.grouping, whose offsets may have been set meanwhile. */
clr_status clr_complete_grouped(clr_grouped_run *run);

/* The first step's parts: in a context or on the host, and the survey. */
void clr_start_grouped(const clr_grouping *grouping, dev_context *context, clr_grouped_run *run,
                       clr_error *error);
clr_status clr_survey(clr_grouped_run *run);

/* ---- host.c, host_strips.c, device.c ---- */

clr_status clr_survey_on_host(clr_grouped_run *run, extent found[2]);
clr_status clr_survey_on_device(clr_grouped_run *run, extent found[2]);
clr_status clr_tabulate_on_host(clr_grouped_run *run);
clr_status clr_tabulate_on_device(clr_grouped_run *run);
struct clr_grouped_vectors;
clr_status clr_reduce_in_strips(clr_grouped_run *run, const struct clr_grouped_vectors *vectors);

/* Makes a tile's copies and labels in `scratch`, for the host or for a device. */
void clr_gather_grouped(const clr_grouped_run *run, const clr_grouped_tile *tile, u8 *scratch,
                        bool for_device);

/* Where the host finds a gathered tile's operands. Their offsets in the job become 0. */
tile_memory clr_locate_grouped(clr_grouped_tile *tile, const u8 *scratch, u64 *words);

/* ---- host_loops.c, host_finish.c: the kernels, compiled for the host ---- */

/* Returns whether some rows took the short cut. */
bool clr_add_tile(const tile_job *j, tile_memory m);
void clr_survey_tile(const tile_job *j, tile_memory m, extent found[2]);
void clr_do_upkeep(const upkeep_job *j, u64 *memory, const u8 *offsets, i64 share);

/* The outputs' offsets are addresses. Returns how many cells the fast tier could not prove. */
i64 clr_finish_cells(const finish_job *j, u64 *table, i64 share);

/* ---- trial.c: the subject is the clr_grouped_run that wants the program ---- */

dev_trial clr_try_grouped;

#endif

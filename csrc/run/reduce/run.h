/* Takes a problem through an engine, tile by tile and tier by tier. */
#ifndef CLR_RUN_REDUCE_RUN_H
#define CLR_RUN_REDUCE_RUN_H

#include "run/reduce/engine.h"

/* ---- run.c ---- */

/* The step that computes all outputs of a clr_run. */
clr_step clr_execute;

/* Its first part, inside a step: gives the run the engine for its runner. */
clr_status clr_start_engine(clr_run *run);

/* Computes those from `first` to `end`, on as many threads as the plan has. */
clr_status clr_reduce_outputs(clr_run *run, const clr_plan *plan, i64 first, i64 end);

/* Adds the reduced elements from `first` to `end` to the records of the outputs in hand. It stops
 * early once the kernels find those settled, and then sets `*settled`. */
clr_status clr_add_elements(clr_run *run, const clr_plan *plan, const clr_box *kept, i64 first,
                            i64 end, bool *settled);

/* Lets the caller stop the run, if this is its thread. */
clr_status clr_poll_caller(clr_run *run);

/* Frees what the run allocated, once no device can be reading it. */
void clr_release_run(clr_run *run);

/* ---- host_shares.c: the same two steps, with a run on each of the host's threads ---- */

clr_status clr_share_outputs(clr_run *run, const clr_plan *plan, i64 first, i64 end);

/* Leaves a part for each thread in the run's own records. */
clr_status clr_share_elements(clr_run *run, const clr_plan *plan, const clr_box *kept);

/* ---- redo.c ---- */

/* Hands what the `notes` on some outputs leave open to the exact tier. */
clr_status clr_redo_unproven(clr_run *run, unsigned notes, i64 first, i64 end);

/* Redoes the marked ones of the outputs in hand, from a tile that has all their elements. */
clr_status clr_redo_tile(clr_run *run, const clr_plan *plan, const clr_box *kept,
                         const clr_box *reduced);

/* After a failure: sets to zero those results that are still marked as unproven, as far as it can.
 */
void clr_erase_marks(clr_run *run, i64 first, i64 end);

#endif

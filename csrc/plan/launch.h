/* The traversal and the launch sizes for one tile. Pure. */
#ifndef CLR_PLAN_LAUNCH_H
#define CLR_PLAN_LAUNCH_H

#include "plan/tile.h"

typedef struct {
    int traversal;
    int features;
    int rows;  /* of group_short */
    int width; /* elements to a load */
    i64 groups;
    i64 parts; /* records that each output gets */
} clr_launch;

/* Fills in the launch and the job's geometry. One launch takes the whole tile, unless rows are
 * folded and some are left over: then the tile is cut down to those rows, and the result is false.
 */
bool clr_plan_launch(const clr_plan *plan, clr_tile *tile, bool only_tile, i64 most_parts,
                     clr_launch *launch, job *j);

#endif

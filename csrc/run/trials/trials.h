/* The trials of the programs that a reduction needs, for dev_check_kernel(). Each launches only
 * the program on trial, so it makes the driver build nothing. */
#ifndef CLR_RUN_TRIALS_TRIALS_H
#define CLR_RUN_TRIALS_TRIALS_H

#include "plan/launch.h"

/* The launch that wants a traversal. */
typedef struct {
    const clr_plan *plan;
    const clr_launch *launch;
} clr_planned_launch;

dev_trial clr_try_traversal; /* the subject is a clr_planned_launch */
dev_trial clr_try_merge;     /* a clr_plan */
dev_trial clr_try_redo;      /* a clr_plan */
dev_trial clr_try_copy;      /* an int: the size of the program's work-groups */

#endif

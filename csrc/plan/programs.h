/* The programs that a device builds for a plain reduction. Pure. */
#ifndef CLR_PLAN_PROGRAMS_H
#define CLR_PLAN_PROGRAMS_H

#include "plan/launch.h"

void clr_traversal_program(const clr_plan *plan, const clr_launch *launch, dev_program *program);
void clr_merge_program(const clr_plan *plan, dev_program *program);
void clr_redo_program(const clr_plan *plan, const clr_launch *launch, dev_program *program);

/* Each of these sets the fields of the job that share out the work, and returns the number of
 * work-groups. A merge of `parts` may take several rounds: this one leaves j->parts_after. */
i64 clr_share_merge(const clr_plan *plan, i64 parts, job *j);
i64 clr_share_redo(const clr_plan *plan, int group_items, job *j);

#endif

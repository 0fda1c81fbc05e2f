/* Whether kernels read a problem's elements in place, or gathered. Pure. */
#ifndef CLR_PLAN_FEED_H
#define CLR_PLAN_FEED_H

#include "plan/plan.h"

/* These set the plan's `feed`, `stored` and the dimensions of its boxes. The first may turn rows
 * into columns, or back. */
void clr_choose_feed(const clr_problem *problem, clr_plan *plan);
void clr_choose_gathering(const clr_problem *problem, clr_plan *plan);

/* Once the feed is chosen: whether a work-item has the states of both components of an output. */
bool clr_loads_both_components(const clr_problem *problem, const clr_plan *plan);

#endif

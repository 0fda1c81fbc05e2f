/* Which grouped problems the fast tier takes, and how the host cuts them into strips: some columns
 * of all rows. Pure. */
#ifndef CLR_PLAN_GROUPED_STRIPS_H
#define CLR_PLAN_GROUPED_STRIPS_H

#include "plan/grouped/tables.h"

typedef struct {
    i64 columns;    /* the most in one strip */
    int dimensions; /* the most that a strip's columns run through */
    bool gathers;
    i64 least_columns; /* that strips are narrowed to */
} clr_strip_plan;

/* False if tables suit the problem better. Otherwise this also makes the columns the inner
 * dimension of the problem's tiles. */
bool clr_plan_strips(clr_grouped_problem *problem, bool surveyed, clr_strip_plan *plan);

/* The strip that starts at `column` and ends by `end`, as a table of all groups. */
void clr_strip_at(const clr_grouped_problem *problem, const clr_strip_plan *plan, i64 column,
                  i64 end, clr_table *table);

/* Whether a GPU's fast tier is tried on each table before it is filled. */
bool clr_device_takes_strips(const clr_grouped_problem *problem, const clr_target *target);

/* Whether the host first tries a table of kernels/grouped/cpu/ball_cells.h. */
bool clr_host_takes_balls(const clr_grouped_problem *problem);

/* Whether the fast tier can finish the cells of a table. */
bool clr_fast_tier_finishes(const finish_job *j);

#endif

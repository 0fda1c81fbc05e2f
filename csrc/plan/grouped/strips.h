/* Which grouped problems the host's fast tier takes, and how it cuts them into strips: some columns
 * of all rows. Pure. */
#ifndef CLR_PLAN_GROUPED_STRIPS_H
#define CLR_PLAN_GROUPED_STRIPS_H

#include "plan/grouped/tables.h"

/* No product of two numbers underflows if both are multiples of 2^LEAST_SAFE_UNIT, as every double
 * from LEAST_SAFE_SIZE up is. */
#define LEAST_SAFE_UNIT (-452)
#define LEAST_SAFE_SIZE 0x1p-400

typedef struct {
    i64 columns;    /* the most that one has */
    int dimensions; /* the most that those run through */
    bool gathers;
} clr_strip_plan;

/* False if tables suit the problem better. Otherwise its tiles now have their columns inside. */
bool clr_plan_strips(clr_grouped_problem *problem, bool surveyed, clr_strip_plan *plan);

/* The strip that starts at `column` and ends by `end`, as a table of all groups. */
void clr_strip_at(const clr_grouped_problem *problem, const clr_strip_plan *plan, i64 column,
                  i64 end, clr_table *table);

/* Whether the fast tier can finish the cells of a table. */
bool clr_fast_tier_finishes(const finish_job *j);

#endif

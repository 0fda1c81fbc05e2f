/* The programs that a device builds for a grouped reduction, and how each launch is shared out
 * among work-groups. Pure. */
#ifndef CLR_PLAN_GROUPED_PROGRAMS_H
#define CLR_PLAN_GROUPED_PROGRAMS_H

#include "plan/grouped/tables.h"

typedef enum {
    /* The ways in which grouped_add.cl takes a tile. These have a tile_job. */
    CLR_IN_SLICES,    /* a CPU's: each worker has a copy of the table */
    CLR_IN_STRETCHES, /* a GPU's: atomic operations, in local memory where there is room */
    CLR_BY_COLUMNS,   /* without labels: a work-item sums part of a column in registers */

    CLR_SURVEY, /* a tile_job */
    CLR_UPKEEP, /* an upkeep_job */
    CLR_BINS,   /* a bins_job */
    CLR_FINISH, /* a finish_job */
    CLR_STRIP   /* a strip_job */
} clr_grouped_kernel;

#define CLR_ADDS(kernel) ((kernel) <= CLR_BY_COLUMNS)

clr_grouped_kernel clr_choose_adding(const clr_grouped_problem *problem, const clr_target *target);

/* With `for_strips`, the tables are wider than cells could be, since they may never be filled. */
void clr_plan_device_tables(const clr_grouped_problem *problem, const clr_target *target,
                            bool for_strips, clr_table_plan *plan);

/* Whether a ROUND_ after the first has to go through the rows. */
bool clr_needs_round(const clr_grouped_problem *problem, const clr_target *target, int round);

/* The rows that the table can take between carries. */
i64 clr_rows_between_carries(const clr_target *target, const table_form *table);

/* The most factors that the formulas multiply, and the digits that their big numbers then need. */
int clr_degree_to_finish(const clr_grouped_problem *problem);
int clr_digits_to_finish(const clr_grouped_problem *problem);

/* `big_digits` is for CLR_FINISH. */
void clr_describe_grouped(const clr_target *target, const cell_form *form,
                          clr_grouped_kernel kernel, int big_digits, dev_program *program);

/* Sets the fields of the kernel's job that share out the work, and returns the number of
 * work-groups. */
i64 clr_share_grouped(const clr_target *target, clr_grouped_kernel kernel, int group_items,
                      void *job);

#endif

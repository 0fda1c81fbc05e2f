/* The programs that a device builds for a grouped reduction, and how each launch is shared out
 * among work-groups. Pure. */
#ifndef CLR_PLAN_GROUPED_PROGRAMS_H
#define CLR_PLAN_GROUPED_PROGRAMS_H

#include "plan/grouped/tables.h"

/* The ways in which grouped_add.cl takes a tile. */
typedef enum {
    CLR_IN_SLICES,    /* a CPU's: each worker has a copy of the table */
    CLR_IN_STRETCHES, /* a GPU's: atomic operations, in local memory where there is room */
    CLR_BY_COLUMNS,   /* without labels: a work-item sums part of a column in registers */
    CLR_IN_ORDER      /* the same for wide rows, once grouped_order.cl has listed them by group */
} clr_adding;

/* With `always_orders`, the answer is CLR_IN_ORDER wherever that works, even if it does not pay. */
clr_adding clr_choose_adding(const clr_grouped_problem *problem, const clr_target *target,
                             const tile_job *j, bool always_orders);

/* With `for_strips`, the tables are wider than cells could be, since they may never be filled. */
void clr_plan_device_tables(const clr_grouped_problem *problem, const clr_target *target,
                            bool for_strips, clr_table_plan *plan);

/* Whether a ROUND_ after the first has to go through the rows. */
bool clr_needs_round(const clr_grouped_problem *problem, const clr_target *target, int round);

/* The rows that the table can take between carries. */
i64 clr_rows_between_carries(const clr_target *target, const table_form *table);

/* Whether finishing such cells takes the widest big numbers. */
bool clr_needs_widest_numbers(const cell_form *form);

void clr_add_program(const clr_target *target, const cell_form *form, clr_adding adding,
                     dev_program *program);
void clr_order_program(const clr_target *target, dev_program *program);
void clr_survey_program(const clr_target *target, const cell_form *form, dev_program *program);
void clr_upkeep_program(const clr_target *target, dev_program *program);
void clr_finish_program(const clr_target *target, bool widest_numbers, dev_program *program);
void clr_strip_program(const clr_target *target, const cell_form *form, dev_program *program);

/* For trials, whose cases have to reach the program. */
extern const char *const clr_source_grouped_survey[], *const clr_source_grouped_strip[];
bool clr_needs_ordered_rows(const dev_program *program);

/* Each sets the fields of the job that share out the work, and returns the number of work-groups.
 */
i64 clr_share_add(const clr_target *target, clr_adding adding, int group_items, tile_job *j);
i64 clr_share_survey(const clr_target *target, int group_items, tile_job *j);
i64 clr_share_upkeep(const clr_target *target, int group_items, upkeep_job *j);
i64 clr_share_finish(const clr_target *target, int group_items, finish_job *j);

#endif

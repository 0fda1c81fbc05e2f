/* How a grouped problem is cut into tables, and those into tiles. Pure. */
#ifndef CLR_PLAN_GROUPED_TABLES_H
#define CLR_PLAN_GROUPED_TABLES_H

#include "kernels/grouped/bins.h"
#include "plan/grouped/problem.h"
#include "plan/tile.h"

typedef struct {
    i64 groups, columns; /* the most that one table has */
    int copies;          /* of a table that the workers fill together */
    int threads;         /* of the host */
    bool table_each;     /* each thread fills and finishes tables of its own */
    bool splits_sums;    /* the host tries the short cut of cpu/split_sums.h */
    i64 tile_items;      /* the most in a tile of which some operand is gathered */
    i64 in_place_items;  /* the most in a tile that is read in place */
} clr_table_plan;

/* Whether a GPU takes the problem through gpu/unlabelled.h. */
bool clr_holds_sums(const clr_grouped_problem *problem, const clr_target *target);

/* The most elements in a tile of which some operand is gathered, and in any other. */
i64 clr_tile_items(const clr_target *target);
i64 clr_in_place_items(const clr_target *target);

/* Whether a survey would save more than it costs. */
bool clr_repays_survey(const clr_grouped_problem *problem, const clr_target *target);

/* The tables of a survey have all groups, and are never made. */
void clr_plan_tables(const clr_grouped_problem *problem, const clr_target *target, bool surveys,
                     clr_table_plan *plan);

/* Some groups times a box of columns. */
typedef struct {
    i64 first_group, groups, first_column;
    clr_box columns;
    table_form form;
} clr_table;

/* The words from one copy of a table to the next, which keep them a cache line apart. */
INLINE i64 clr_copy_words(i64 cells, const cell_form *form) {
    return divide_up(cells * form->words, 8) * 8 + 16;
}

/* Steps to the next table whose columns are before `end`, or returns false. To begin with, `table`
 * is zeros but for its first column. */
bool clr_next_table(const clr_grouped_problem *problem, const clr_target *target,
                    const clr_table_plan *plan, i64 end, clr_table *table);

void clr_make_finish_job(const clr_grouped_problem *problem, const clr_table *table, finish_job *j);

/* Each operand of a tile lies in place, in the array `source`, or else in scratch memory. The
 * `copies` gather operands there, and label_rows() writes the labels that come from offsets. */
typedef struct {
    tile_job job;
    i64 rows;
    int source[TILE_ARRAYS]; /* an array, CLR_NOWHERE or CLR_IN_SCRATCH */
    clr_gather gather;
    bool needs_labels;
    bins_job binning;  /* writes the labels of a histogram; has no items otherwise */
    int values_source; /* as `source`, for the values that it reads */
} clr_grouped_tile;

enum { CLR_NOWHERE = -1, CLR_IN_SCRATCH = -2 };

/* The tile that starts at `row` and ends by `end`. The tile of a survey has no mask and no labels.
 */
void clr_take_grouped_tile(const clr_grouped_problem *problem, const clr_target *target,
                           const clr_table_plan *plan, const clr_table *table, i64 row, i64 end,
                           bool surveys, clr_grouped_tile *tile);

/* The tile of all rows, without their labels. */
void clr_take_strip(const clr_grouped_problem *problem, const clr_table *table,
                    clr_grouped_tile *tile);

/* The job that writes the labels of a tile that needs them, as one share. */
upkeep_job clr_labelling_job(const clr_grouped_problem *problem, const clr_grouped_tile *tile);

#endif

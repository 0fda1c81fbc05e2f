/* The programs, tiles and launches of a selection on a device. Pure. */
#ifndef CLR_PLAN_SELECT_LAUNCHES_H
#define CLR_PLAN_SELECT_LAUNCHES_H

#include "kernels/select/gpu/job.h"
#include "plan/select/problem.h"
#include "plan/tile.h"

typedef struct {
    bool is_staged; /* the arrays are in host memory */
    bool by_teams, is_simple;
    int local_words;
    i64 tile_items;
    dev_program programs[SELECT_STAGES];
} clr_select_plan;

/* Which of a selection's arrays kernels read as READ_X, and so on. */
extern const int clr_read_arrays[READ_ARRAYS];

/* A reading that the caller keeps cannot go by teams. */
void clr_plan_selection(const clr_selection *s, const clr_target *target, bool must_count,
                        clr_select_plan *plan);

/* Whether teams take the slices, now that the size of their work-groups is known. */
bool clr_fits_teams(const clr_selection *s, const clr_select_plan *plan);

/* The most that a reading is to find. */
int clr_digit_bits(const clr_selection *s, const clr_select_plan *plan);

/* What all launches share. */
void clr_begin_select_job(const clr_selection *s, const clr_select_plan *plan, select_job *job);

/* Puts a tile into the job. If it is staged, `gather` gets the copies that make it. */
void clr_place_select_tile(const clr_selection *s, const clr_select_plan *plan,
                           const clr_box *columns, const clr_box *rows, select_job *job,
                           clr_gather *gather);

/* Each completes the job for a launch on its tile, and returns the number of work-groups. */
i64 clr_shape_teams(const clr_select_plan *plan, select_job *job);
i64 clr_shape_reading(const clr_select_plan *plan, const dev_limits *limits, select_job *job);
i64 clr_shape_narrowing(const clr_select_plan *plan, select_job *job);

#endif

/* The host's vector code for grouped reductions. csrc/run/grouped/host_kernels.c builds it for each
 * instruction set. An x86-64 without AVX2 does without it. */
#ifndef CLR_KERNELS_GROUPED_CPU_VECTORS_H
#define CLR_KERNELS_GROUPED_CPU_VECTORS_H

#include "kernels/base/builds_host.h"
#include "kernels/grouped/bins.h"
#include "kernels/grouped/loads.h"
#include "kernels/grouped/survey.h"
#include "kernels/grouped/tuning.h"

/* Some groups of a tile that has all rows, and whose inner dimension has the columns. */
typedef struct clr_strip_job {
    const tile_job *tile;
    tile_memory memory;
    const finish_job *finish; /* the outputs' offsets are the addresses of group 0 and column 0 */
    i64 group_step, column_step; /* in results */
    i64 first_group, end_group;
    const u32 *starts; /* group g has the rows order[starts[g]] to order[starts[g + 1] - 1] */
    const u32 *order;  /* null if they are in order */
    void *states;      /* has `state_bytes` for each vector of columns, and is aligned for that */
} clr_strip_job;

typedef struct {
    u32 first, end;
} index_range;

/* As cpu/bins.h explains. */
typedef struct {
    double origin, slope, slack;
} bin_line;

/* A worker's, as cpu/split_sums.h explains. */
typedef struct {
    u64 *words; /* two for each cell, aligned for both; null if the worker has no split sums */
    int top;
    bool has_top;
} split_sums;

enum { CONDENSED_PARTS = 5 };

/* The exact sums of a run, but for its outliers. */
typedef struct {
    sum_part parts[2][CONDENSED_PARTS]; /* of the elements, and of their squares or products */
    int count, outliers;                /* the count includes the outliers */
    u16 places[LONGEST_RUN];            /* of the outliers */
} clr_condensed;

typedef struct clr_grouped_vectors {
    int lanes, state_bytes, ball_cell_bytes;

    /* Adds up to LONGEST_RUN rows of one column to the cell `c`, if ADDS_IN_DIGITS() or
     * PICKS_ONLY(). On false, the cell is unchanged. */
    bool (*add_run)(const tile_job *j, tile_memory m, u64 *c, u32 column, u32 row, int items);

    /* Sums the first rows of a tile's first column, for a plain reduction. False if most of them
     * are outliers. */
    bool (*condense)(const tile_job *j, tile_memory m, int items, clr_condensed *found);

    /* Adds a part of a tile that is whole vectors along the inner dimension, if ADDS_IN_DIGITS().
     */
    void (*add_batches)(const tile_job *j, tile_memory m, index_range outer, index_range inner);

    /* Adds some rows of a tile's only column, whose labels are neighbours. Returns the
     * first row that it has left. At most CARRY_ROWS later, the sums have to go to the table. */
    u32 (*add_to_split_sums)(const tile_job *j, tile_memory m, split_sums *s, index_range rows);
    void (*deposit_split_sums)(split_sums *s, const table_form *t, u64 *table);

    extent (*survey)(const tile_job *j, const u8 *items, int operand, extent e);

    /* For histograms. The second takes whole vectors of values, and leaves the rest. */
    bin_line (*fit_line)(const u8 *bounds, int bins, int type);
    void (*label_in_bins)(const bins_job *j, const bin_line *line, const u8 *values,
                          const i64 *bounds, i32 *labels);

    /* The fast tier, for the problems that plan/grouped/strips.h allows. Both return how many
     * outputs they left to the exact tier. */
    i64 (*reduce_strip)(const clr_strip_job *job);
    i64 (*finish_cells)(const finish_job *j, u64 *table, u32 first, u32 end);

    /* As add_run() and finish_cells(), for the table of ball_cells.h. No unproven cell is redone.
     */
    bool (*add_run_to_balls)(const tile_job *j, tile_memory m, u64 *c, u32 column, u32 row,
                             int items);
    i64 (*finish_ball_cells)(const finish_job *j, u64 *table, u32 first, u32 end);
} clr_grouped_vectors;

/* Null if the processor has none. */
INLINE const clr_grouped_vectors *clr_best_vectors(void) {
    return clr_find_build(clr_grouped_builds, CLR_ANY, CLR_ANY)->kernel_set;
}

/* With a constant step, the compiler makes vector code of it. */
INLINE extent survey_run(extent e, const u8 *first, i64 step, i64 count, int element) {
    for (i64 k = 0; k < count; k++) extend(&e, load_bits(first + k * step, element), element);
    return e;
}

INLINE extent survey_operand(const tile_job *j, const u8 *items, int operand, extent e) {
    const byte_strides at = j->at[operand];
    const i64 count = at.inner ? j->inner : 1;
    for (i64 outer = 0; outer < (at.outer ? j->outer : 1); outer++) {
        const u8 *first = items + place_in(j, operand, outer, 0);
        if (j->table.form.element == TYPE_F32)
            e = at.inner == 4 ? survey_run(e, first, 4, count, TYPE_F32)
                              : survey_run(e, first, at.inner, count, TYPE_F32);
        else
            e = at.inner == 8 ? survey_run(e, first, 8, count, TYPE_F64)
                              : survey_run(e, first, at.inner, count, TYPE_F64);
    }
    return e;
}

/* ---- host_loops.c ---- */

/* Adds one item to the cell `c`. */
void clr_add_one(const tile_job *j, u64 *c, item it);

/* ---- host_finish.c: the exact tier, for what the fast one leaves ---- */

/* Stores the outputs of the cell `words` at `place`. */
void clr_finish_cell(const finish_job *j, const u64 *words, i64 place);

/* Makes the cell of one group and column, and finishes it. */
void clr_redo_in_strip(const clr_strip_job *job, i64 group, u32 column);

#endif

/* The host's loops for extremes and their positions. They find the winning element, in lanes as
 * narrow as the elements. They are built for each width of integers and each type of floats. */
#ifndef CLR_KERNELS_REDUCE_CPU_PICKS_PICKS_H
#define CLR_KERNELS_REDUCE_CPU_PICKS_PICKS_H

#include "kernels/base/builds_host.h"
#include "kernels/base/job.h"

/* What to look for in a dense tile. Elements that the job leaves out never win, and a NaN does. */
typedef struct {
    const job *job;
    const memories *memory;
    int element;
    bool least;      /* the least element wins, and not the greatest */
    bool indexed;    /* both zeros are equal, and of equal elements the lowest position wins */
    bool magnitudes; /* each element stands as the negative of its magnitude */
} clr_pick_job;

/* The winners of some neighbouring outputs. `elements` and `numbers` have the elements' width. */
typedef struct {
    _Alignas(64) u8 elements[8 * PICK_OUTPUTS];
    u8 numbers[8 * PICK_OUTPUTS]; /* 0 for no winner. In columns, its row, counted from 1 */
    i64 positions[PICK_OUTPUTS];  /* in rows */
} clr_winners;

/* Some rows of neighbouring columns. Offsets and steps are in items. */
typedef struct {
    i64 x, mask, x_step, mask_step;
    int rows, columns;
} clr_band;

#define MOST_BAND_ROWS(element) (TYPE_BYTES(element) == 1 ? 255 : 65535)

typedef struct clr_picks {
    int lanes;

    /* Both loops need at least `lanes` neighbours. in_rows() returns whether no later tile can
     * change its last output. in_columns() returns whether every column has a winner other than
     * NaN. */
    bool (*in_rows)(const clr_pick_job *, u32 first_output, int outputs, clr_winners *);
    bool (*in_columns)(const clr_pick_job *, const clr_band *, clr_winners *);
} clr_picks;

/* The loops with the widest vectors that so many neighbours fill, or null. */
INLINE const clr_picks *clr_picks_for(int element, i64 neighbours) {
    const int type = TYPE_IS_FLOAT(element) ? element : TYPE_I8 | (element & 3);
    for (const clr_build *build = clr_picks_builds;; build++) {
        build = clr_find_build(build, CLR_ANY, type);
        const clr_picks *picks = build->kernel_set;
        if (!picks || picks->lanes <= neighbours) return picks;
    }
}

#endif

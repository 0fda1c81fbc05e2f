/* How a problem is cut into tiles for one engine and one tier. Pure: a device is only its limits.
 */
#ifndef CLR_PLAN_PLAN_H
#define CLR_PLAN_PLAN_H

#include "plan/layout.h"

typedef struct {
    const clr_request *request;
    clr_recipe recipe;
    clr_layout layout;
} clr_problem;

/* What a problem is planned for. */
typedef struct {
    bool on_host;
    dev_limits limits; /* of the device; each of the host's threads is one compute unit */
    int threads;       /* that the host may use; 0 is as 1 */
    bool vector;
    bool groups; /* the GPU-shaped traversals */
    bool results_on_device;
} clr_target;

/* How a tile's elements reach the kernels. */
typedef enum {
    CLR_IN_PLACE,
    CLR_GATHERED, /* into scratch memory, by the engine that reduces them */
    CLR_STAGED    /* gathered by the host, and sent to the device */
} clr_feed;

typedef struct {
    const clr_target *target;
    const clr_kernel_set *kernels;
    clr_feed feed;
    int stored;   /* the type that the kernels load */
    bool columns; /* kept elements lie closer together than reduced ones */
    bool bins;    /* long rows go to group_bins */
    bool host_finishes;
    bool traversal_may_finish; /* if it sees all of an output's elements in one part */
    bool finishes_pairs;       /* and so it may with complex variances, of two states each */
    int group_items;
    i64 tile_items;
    int threads;       /* of the host, that the problem is worth */
    i64 share_items;   /* that one of several takes at a time */
    i64 share_outputs; /* the same in whole outputs, or 0 if those are too few or too long */
    i64 record_bytes;  /* the most that the live records may take */
    clr_box_limits kept, reduced;
} clr_plan;

/* With `exact`, for what the first plan could not prove. */
void clr_make_plan(const clr_problem *problem, const clr_target *target, bool exact,
                   clr_plan *plan);

/* Changes a plan so that a tile has all the elements of its outputs, if they are few enough. */
void clr_keep_outputs_whole(const clr_problem *problem, clr_plan *plan);

/* The next tile's outputs and its reduced elements, each of which end by `end`. */
void clr_take_outputs(const clr_problem *problem, const clr_plan *plan, i64 position, i64 end,
                      clr_box *kept);
void clr_take_reduced(const clr_problem *problem, const clr_plan *plan, const clr_box *kept,
                      i64 position, i64 end, clr_box *reduced);

/* Of local memory, left for the driver. */
enum { CLR_SPARE_LOCAL_BYTES = 256 };

/* The size of a work-group: the largest power of two that the device and its local memory allow. */
int clr_fit_group(const dev_limits *limits, i64 local_bytes_per_item);

/* The same for the kernels that merge the plan's states by teams. */
int clr_team_group(const clr_plan *plan);

/* The longest row that is not worth lanes or work-items of its own. */
i64 clr_short_row(const clr_plan *plan);

/* Whether the kernels take a mask with the elements. */
bool clr_is_masked(const clr_problem *problem);

/* Whether a term depends on both components of a complex number. */
bool clr_needs_pairs(const clr_problem *problem);

/* What kernels read in place beside x, if the request has it: CLR_Y, or else CLR_MASK. */
int clr_second_operand(const clr_problem *problem);

/* The bytes of an operand's items where they lie. A complex number is two. */
i64 clr_item_bytes(const clr_problem *problem, int operand);

#endif

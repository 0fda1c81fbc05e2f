/* One tile's elements: where the kernels find them, and the copies that bring them there. Pure. */
#ifndef CLR_PLAN_TILE_H
#define CLR_PLAN_TILE_H

#include "kernels/base/copy.h"
#include "plan/plan.h"

/* In items. */
typedef struct {
    i64 extent, x, y, index;
} clr_axis;

/* At most three of these four extents exceed 1. Offsets are in items, but for the mask's. */
typedef struct {
    clr_axis kept_outer, kept_inner, reduced_outer, reduced_inner;
    i64 x_offset, y_offset, index_offset, mask_offset_bytes;
    int masked; /* 0, or a MASK_ */
    bool pairs; /* kept_inner is the components of a complex number, as FEATURE_PAIRS has them */
} clr_tile;

/* An operand's bytes from its lowest element in a tile to the end of its highest. */
typedef struct {
    i64 start, end;
} clr_reach;

clr_reach clr_tile_reach(const clr_problem *problem, const clr_box *kept, const clr_box *reduced,
                         int operand);

/* The tile where it lies, with offsets from the start of its buffers, or from address 0. */
void clr_tile_in_place(const clr_problem *problem, const clr_box *kept, const clr_box *reduced,
                       clr_tile *tile);

/* The copies, to be made in order, that gather a tile into `bytes` of scratch memory. */
typedef struct {
    int count;
    i64 bytes;
    int operands[CLR_ARRAYS + 1];
    copy_job copies[CLR_ARRAYS + 1];
} clr_gather;

/* Adds a copy of one value of an operand. Each clr_extend_copy() then takes it through a further
 * box, innermost first, to a dense target. With `twisted`, the index's strides are those of the
 * twist. */
copy_job *clr_add_copy(clr_gather *gather, const clr_array *arrays, int operand, i64 from_offset,
                       int via_type, int to_type);
void clr_extend_copy(copy_job *copy, const clr_box *box, int operand, bool twisted);

/* Adds a part to the scratch memory, aligned for any load, and returns its offset. */
i64 clr_reserve(clr_gather *gather, i64 bytes);

void clr_tile_gathered(const clr_problem *problem, const clr_plan *plan, const clr_box *kept,
                       const clr_box *reduced, clr_tile *tile, clr_gather *gather);

#endif

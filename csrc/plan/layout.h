/* Shapes, strides and axes as a canonical problem: kept dimensions times reduced ones. Pure. */
#ifndef CLR_PLAN_LAYOUT_H
#define CLR_PLAN_LAYOUT_H

#include "plan/recipe.h"

/* Beside the arrays, one more operand has strides: the position that the arg functions report or,
 * for complex elements, the twist of copy.h. */
enum { CLR_INDEX = CLR_ARRAYS, CLR_OPERANDS };

typedef struct {
    i64 extent;
    i64 stride[CLR_OPERANDS]; /* in bytes, but for the index */
} clr_dimension;

/* Innermost first; never empty. Only a lone dimension can have an extent of 1. An extent of 0 comes
 * with strides of 0. */
typedef struct {
    int count;
    i64 items;
    const clr_seams *seams[CLR_OPERANDS]; /* of a lone dimension, which no box crosses; or null */
    clr_dimension at[CLR_MAX_AXES + 1 + CLR_AXES_OF_Q];
} clr_dimensions;

typedef struct {
    clr_dimensions kept, reduced;
    i64 offset[CLR_OPERANDS]; /* of the first element */
    /* Results are dense in the order of `kept`. These are their strides, in results, by axis. */
    i64 result_strides[CLR_MAX_AXES];
} clr_layout;

clr_status clr_make_layout(const clr_request *request, const clr_recipe *recipe, clr_layout *layout,
                           clr_error *error);

/* Lists the kept or the reduced axes, outermost first: as x lies in memory if `sorted`, else in C
 * order. Returns their number. */
int clr_list_axes(const clr_request *request, bool reduced, bool sorted, int *axes);

/* One axis of some arrays, which become its first operands. */
clr_dimension clr_dimension_of(const clr_array *arrays, int array_count, const i64 *shape,
                               int axis);

/* For building dimensions by hand: adds an outer one, merged with the last if they are as one. */
void clr_append_dimension(clr_dimensions *dimensions, const clr_dimension *outer);

/* How far apart neighbours along a dimension lie in x. Repeats count as furthest. */
i64 clr_pitch(const clr_dimension *dimension);

enum { CLR_PAGE_BYTES = 4096 }; /* dev_wrap() rounds a start down to this at most */

/* Roughly how many elements of x lie on the pages that one core may have to fault in at a time. */
i64 clr_items_within_pages(const clr_layout *layout);

enum { CLR_BOX_DIMENSIONS = 6 };

/* Consecutive positions among some dimensions that make a box. Unused dimensions have extent 1. */
typedef struct {
    int count;
    i64 items;
    i64 offset[CLR_OPERANDS];
    clr_dimension at[CLR_BOX_DIMENSIONS];
} clr_box;

typedef struct {
    i64 items;
    int dimensions;
    i64 span_bytes; /* between the furthest elements of x, of y, and of a mask */
} clr_box_limits;

/* The largest box within the limits that starts at `position`. It has at least one item. */
void clr_take_box(const clr_dimensions *from, i64 position, clr_box_limits limits, clr_box *box);

#endif

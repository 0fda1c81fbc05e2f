#include "plan/tile.h"

static i64 offset_of(const clr_problem *problem, const clr_box *kept, const clr_box *reduced,
                     int operand) {
    return problem->layout.offset[operand] + kept->offset[operand] + reduced->offset[operand];
}

clr_reach clr_tile_reach(const clr_problem *problem, const clr_box *kept, const clr_box *reduced,
                         int operand) {
    const i64 first = offset_of(problem, kept, reduced, operand);
    clr_reach reach = {first, first + clr_item_bytes(problem, operand)};
    for (int d = 0; d < kept->count + reduced->count; d++) {
        const clr_dimension *at = d < kept->count ? &kept->at[d] : &reduced->at[d - kept->count];
        const i64 length = (at->extent - 1) * at->stride[operand];
        *(length < 0 ? &reach.start : &reach.end) += length;
    }
    return reach;
}

/* How to find the items of x and of the second operand from their bytes. */
typedef struct {
    int second, x_shift, second_shift;
} scales;

static clr_axis axis_in_place(const clr_dimension *dimension, scales s) {
    if (dimension->extent == 1) return (clr_axis){.extent = 1};
    return (clr_axis){dimension->extent, dimension->stride[CLR_X] >> s.x_shift,
                      dimension->stride[s.second] >> s.second_shift, dimension->stride[CLR_INDEX]};
}

void clr_tile_in_place(const clr_problem *problem, const clr_box *kept, const clr_box *reduced,
                       clr_tile *tile) {
    const int second = clr_second_operand(problem);
    const scales s = {second, __builtin_ctzll(clr_item_bytes(problem, CLR_X)),
                      __builtin_ctzll(clr_item_bytes(problem, second))};
    *tile = (clr_tile){
        .kept_inner = axis_in_place(&kept->at[0], s),
        .kept_outer = axis_in_place(&kept->at[1], s),
        .reduced_inner = axis_in_place(&reduced->at[0], s),
        .reduced_outer = axis_in_place(&reduced->at[1], s),
        .x_offset = offset_of(problem, kept, reduced, CLR_X) >> s.x_shift,
        .y_offset = offset_of(problem, kept, reduced, second) >> s.second_shift,
        .index_offset = offset_of(problem, kept, reduced, CLR_INDEX),
    };
    tile->pairs = clr_needs_pairs(problem);
    if (clr_is_masked(problem) && !tile->pairs)
        tile->masked = problem->request->mask_keeps[0] ? MASK_KEEPS : MASK_HIDES;
    if (problem->recipe.components == CLR_COMPONENTS_CROSSED) {
        tile->kept_inner = (clr_axis){2, 1, 1, 0};
        tile->reduced_inner = tile->reduced_outer;
        tile->reduced_outer = (clr_axis){.extent = 1};
    }
    if (tile->pairs && kept->count == 3) { /* The first two are one dense run. */
        tile->kept_inner.extent *= tile->kept_outer.extent;
        tile->kept_outer = axis_in_place(&kept->at[2], s);
    }
}

/* Adds a dimension to a copy whose target is dense, merged with the last where that can be. */
static void extend_copy(copy_job *copy, i64 extent, i64 stride, i64 twist) {
    if (extent == 1) return;
    const int last = copy->dimensions - 1;
    if (last >= 0 && !twist && !copy->twist_stride[last] &&
        stride == copy->from_stride[last] * copy->extent[last]) {
        copy->extent[last] *= extent;
    } else {
        copy->extent[last + 1] = extent;
        copy->from_stride[last + 1] = stride;
        copy->to_stride[last + 1] = copy->items * TYPE_BYTES(copy->to_type);
        copy->twist_stride[last + 1] = (i8)twist;
        copy->dimensions++;
    }
    copy->items *= extent;
}

void clr_extend_copy(copy_job *copy, const clr_box *box, int operand, bool twisted) {
    for (const clr_dimension *at = box->at; at < box->at + box->count; at++)
        extend_copy(copy, at->extent, at->stride[operand], twisted ? at->stride[CLR_INDEX] : 0);
}

copy_job *clr_add_copy(clr_gather *gather, const clr_array *arrays, int operand, i64 from_offset,
                       int via_type, int to_type) {
    copy_job *copy = &gather->copies[gather->count];
    gather->operands[gather->count++] = operand;
    *copy = (copy_job){.from_offset = from_offset,
                       .items = 1,
                       .from_type = arrays[operand].dtype.type,
                       .via_type = via_type,
                       .to_type = to_type,
                       .from_swapped = arrays[operand].dtype.swapped};
    return copy;
}

typedef struct {
    const clr_problem *problem;
    const clr_box *inner, *outer;
    clr_gather *gather;
} gatherer;

static void add_copy(const gatherer *g, int operand, int action, int type, i64 to_offset) {
    const clr_array *arrays = g->problem->request->arrays;
    const clr_recipe *recipe = &g->problem->recipe;
    const bool twisted = recipe->elements.is_complex && operand <= CLR_Y;
    copy_job *copy =
        clr_add_copy(g->gather, arrays, operand, offset_of(g->problem, g->inner, g->outer, operand),
                     recipe->truths ? TYPE_BOOL : recipe->elements.type, type);
    copy->to_offset = to_offset;
    copy->action = action;
    copy->twist = twisted ? (i32)offset_of(g->problem, g->inner, g->outer, CLR_INDEX) : 0;
    copy->from_real = twisted && !arrays[operand].dtype.is_complex;
    clr_extend_copy(copy, g->inner, operand, twisted);
    clr_extend_copy(copy, g->outer, operand, twisted);
}

i64 clr_reserve(clr_gather *gather, i64 bytes) {
    const i64 start = divide_up(gather->bytes, 128) * 128;
    gather->bytes = start + bytes;
    return start;
}

static void gather_masks(const gatherer *g, i64 offset) {
    const clr_request *request = g->problem->request;
    const int first = g->gather->count;
    for (int k = 0; k < 2; k++)
        if (request->arrays[CLR_MASK + k].strides_bytes)
            add_copy(g, CLR_MASK + k, request->mask_keeps[k] ? COPY_KEEP_TRUE : COPY_KEEP_FALSE,
                     TYPE_BOOL, offset);
    if (g->problem->recipe.hides_complex_nan)
        add_copy(g, CLR_X, COPY_KEEP_NUMBER, TYPE_BOOL, offset);
    for (int k = first + 1; k < g->gather->count; k++) g->gather->copies[k].refine = true;
}

void clr_tile_gathered(const clr_problem *problem, const clr_plan *plan, const clr_box *kept,
                       const clr_box *reduced, clr_tile *tile, clr_gather *gather) {
    const clr_recipe *recipe = &problem->recipe;
    const int element = plan->kernels->element;
    const i64 items = kept->items * reduced->items, item_bytes = TYPE_BYTES(element);
    const i64 kept_step = plan->columns ? 1 : reduced->items;
    const i64 reduced_step = plan->columns ? kept->items : 1;
    *tile = (clr_tile){
        .kept_outer = {.extent = 1},
        .kept_inner = {kept->items, kept_step, kept_step, 0},
        .reduced_outer = {.extent = 1},
        .reduced_inner = {reduced->items, reduced_step, reduced_step,
                          reduced->at[0].stride[CLR_INDEX]},
        .index_offset = offset_of(problem, kept, reduced, CLR_INDEX),
        .masked = clr_is_masked(problem) ? MASK_KEEPS : 0,
    };
    if (recipe->indexed && reduced->count == 2) { /* the index may jump between them */
        const i64 step = reduced_step * reduced->at[0].extent;
        tile->reduced_inner.extent = reduced->at[0].extent;
        tile->reduced_outer =
            (clr_axis){reduced->at[1].extent, step, step, reduced->at[1].stride[CLR_INDEX]};
    }

    const gatherer g = {problem, plan->columns ? kept : reduced, plan->columns ? reduced : kept,
                        gather};
    gather->count = 0;
    gather->bytes = 0;
    add_copy(&g, CLR_X, recipe->x_action, element, clr_reserve(gather, items * item_bytes));
    if (problem->request->arrays[CLR_Y].strides_bytes) {
        const i64 offset = clr_reserve(gather, items * item_bytes);
        add_copy(&g, CLR_Y, recipe->y_action, element, offset);
        tile->y_offset = offset / item_bytes;
    }
    if (tile->masked) {
        const i64 offset = clr_reserve(gather, items);
        gather_masks(&g, offset);
        tile->mask_offset_bytes = offset - tile->y_offset;
    }
}

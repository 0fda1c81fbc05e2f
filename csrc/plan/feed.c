#include "plan/feed.h"

#include "kernels/base/copy.h"
#include "kernels/tuning.h"

static bool reads_as_is(const clr_problem *problem, const clr_plan *plan) {
    const int type = problem->recipe.elements.type;
    return problem->recipe.truths ? TYPE_BYTES(type) == 1
                                  : clr_kernel_set_reads(plan->kernels, type);
}

/* Whether the kernels can convert the elements as they load them. */
static bool converts(const clr_problem *problem, const clr_plan *plan) {
    const int type = problem->recipe.elements.type, element = plan->kernels->element;
    return plan->target->groups && !reads_as_is(problem, plan) &&
           (problem->recipe.truths || !TYPE_IS_FLOAT(type) ||
            (TYPE_BYTES(type) == 2 && element == TYPE_F32));
}

static bool is_readable(const clr_problem *problem, const clr_plan *plan, int operand) {
    const clr_array *array = &problem->request->arrays[operand];
    if (!array->strides_bytes) return true;
    const clr_dtype elements = problem->recipe.elements;
    return !array->dtype.swapped && array->dtype.type == elements.type &&
           (array->dtype.is_complex || !elements.is_complex) &&
           (reads_as_is(problem, plan) || converts(problem, plan)) &&
           clr_is_aligned(array, problem->request->axis_count, problem->request->shape,
                          TYPE_BYTES(elements.type));
}

/* Whether each complex number of the operand suits one load. */
static bool has_aligned_pairs(const clr_problem *problem, int operand) {
    const clr_request *request = problem->request;
    const clr_array *array = &request->arrays[operand];
    return !array->strides_bytes ||
           (array->at.buffer && clr_is_aligned(array, request->axis_count, request->shape,
                                               clr_dtype_bytes(array->dtype)));
}

/* Only the GPU-shaped fast tier with wide loads can, as FEATURE_PAIRS. */
static bool reads_pairs(const clr_problem *problem, const clr_plan *plan) {
    const clr_components suited =
        problem->recipe.hides_complex_nan ? CLR_COMPONENTS_KEPT : CLR_COMPONENTS_CROSSED;
    return plan->target->groups && plan->target->vector && problem->recipe.components == suited &&
           STATE_HAS(plan->kernels->state, FAST_TIER) &&
           !problem->request->arrays[CLR_MASK].strides_bytes && has_aligned_pairs(problem, CLR_X) &&
           has_aligned_pairs(problem, CLR_Y);
}

static i64 items_within(const clr_dimensions *dimensions, int count) {
    i64 items = 1;
    for (int d = 0; d < count && d < dimensions->count; d++) items *= dimensions->at[d].extent;
    return items;
}

/* Whether the components and the next kept dimension are one dense run. The layout keeps them apart
 * for the sake of gathering. */
static bool pairs_are_dense(const clr_problem *problem) {
    const clr_dimensions *kept = &problem->layout.kept;
    const i64 bytes = 2 * clr_item_bytes(problem, CLR_X);
    return kept->count > 2 && kept->at[1].stride[CLR_X] == bytes &&
           (!problem->request->arrays[CLR_Y].strides_bytes || kept->at[1].stride[CLR_Y] == bytes);
}

/* Kernels take one mask, in place of a second operand. Only a GPU's are quick with one that has a
 * byte for two components. */
static bool masks_are_readable(const clr_problem *problem, const clr_plan *plan) {
    const clr_array *arrays = problem->request->arrays;
    return !clr_is_masked(problem) ||
           (!arrays[CLR_Y].strides_bytes && !arrays[CLR_SECOND_MASK].strides_bytes &&
            (!problem->recipe.elements.is_complex || plan->target->groups));
}

static bool is_dense(const clr_problem *problem, const clr_dimension *along) {
    const int second = clr_second_operand(problem);
    return along->stride[CLR_X] == clr_item_bytes(problem, CLR_X) &&
           (!problem->request->arrays[second].strides_bytes ||
            along->stride[second] == clr_item_bytes(problem, second));
}

static int host_lanes(const clr_plan *plan) {
    return (int)greater(plan->kernels->lanes, plan->kernels->pick_lanes);
}

/* Whether the host's kernels can fill their lanes from the elements where they lie. They take whole
 * blocks from dense runs only, and a short row to each lane. */
static bool suits_host_lanes(const clr_problem *problem, const clr_plan *plan) {
    const clr_dimension *kept = problem->layout.kept.at, *reduced = problem->layout.reduced.at;
    const i64 length = problem->layout.reduced.items;
    const int lanes = host_lanes(plan);
    const bool spreads = !plan->kernels->pick_lanes; /* those loops are worth a gathering */
    if (lanes == 1 || problem->layout.kept.items * length <= HOST_LEAST_GATHER_ITEMS) return true;
    if (!plan->columns && length <= clr_short_row(plan))
        return spreads && reduced->extent == length && kept->extent >= lanes &&
               (lanes < 16 || length > 4);
    if (!plan->columns) return is_dense(problem, reduced) && reduced->extent > clr_short_row(plan);
    const bool folds = reduced->stride[CLR_X] == kept->extent * kept->stride[CLR_X] &&
                       reduced->extent >= (i64)lanes * TILE_ROWS && !problem->recipe.indexed &&
                       !clr_is_masked(problem);
    return kept->extent >= lanes ? is_dense(problem, kept) || (spreads && length < BLOCK)
                                 : is_dense(problem, kept) && folds;
}

/* Gathering can transpose. Many short rows become columns. Too few columns to fill a vector become
 * long rows, unless they are all the outputs and can fold. */
static bool gathers_as_columns(const clr_problem *problem, const clr_plan *plan) {
    const clr_dimensions *kept = &problem->layout.kept, *reduced = &problem->layout.reduced;
    const int lanes = host_lanes(plan);
    if (reduced->items <= clr_short_row(plan) && kept->items >= lanes) return true;
    if (!plan->columns || kept->at[0].extent >= lanes) return plan->columns;
    if (kept->count == 1) return !problem->recipe.indexed;
    return clr_pitch(&kept->at[1]) < clr_pitch(reduced->at) ||
           reduced->at[0].extent < LEAST_STRETCH_ITEMS || problem->recipe.components != CLR_WHOLE;
}

bool clr_loads_both_components(const clr_problem *problem, const clr_plan *plan) {
    return plan->feed == CLR_IN_PLACE && plan->target->groups && plan->target->vector &&
           STATE_HAS(plan->kernels->state, FAST_TIER) && !clr_is_masked(problem) &&
           has_aligned_pairs(problem, CLR_X);
}

void clr_choose_gathering(const clr_problem *problem, clr_plan *plan) {
    const bool from_host = !plan->target->on_host && !problem->request->arrays[CLR_X].at.buffer;
    plan->feed = from_host ? CLR_STAGED : CLR_GATHERED;
    plan->stored = plan->kernels->element;
    plan->kept = plan->reduced = (clr_box_limits){0, CLR_BOX_DIMENSIONS, INT64_MAX};
}

void clr_choose_feed(const clr_problem *problem, clr_plan *plan) {
    const clr_layout *layout = &problem->layout;
    const clr_recipe *recipe = &problem->recipe;
    const clr_target *target = plan->target;
    const bool from_host = !target->on_host && !problem->request->arrays[CLR_X].at.buffer;

    /* A kernel has three dimensions. Looping over the others pays only if those hold enough. */
    const bool pairs = clr_needs_pairs(problem);
    int kept = plan->columns || pairs || layout->reduced.items <= GROUP_SHORT_ROW ? 2 : 1;
    const int reduced = 3 - kept + (recipe->components == CLR_COMPONENTS_CROSSED);
    if (pairs && pairs_are_dense(problem)) kept++;
    const i64 reach = items_within(&layout->kept, kept) * items_within(&layout->reduced, reduced);
    const bool reachable = reach == layout->kept.items * layout->reduced.items ||
                           reach >= (target->on_host ? HOST_DIRECT_ITEMS : DEVICE_DIRECT_ITEMS);
    const bool readable =
        (pairs ? reads_pairs(problem, plan) : masks_are_readable(problem, plan)) &&
        (!target->on_host || suits_host_lanes(problem, plan)) && recipe->x_action == COPY_VALUE &&
        is_readable(problem, plan, CLR_X) && is_readable(problem, plan, CLR_Y);

    if (reachable && readable && (!from_host || target->limits.shares_memory)) {
        /* Two boxes of two operands may have to share one buffer over the host's memory. */
        const i64 span = from_host ? target->limits.max_allocation_bytes / 5 : INT64_MAX;
        plan->feed = CLR_IN_PLACE;
        plan->columns |= pairs;
        plan->stored = converts(problem, plan) ? recipe->elements.type : plan->kernels->element;
        plan->kept = (clr_box_limits){0, kept, span};
        plan->reduced = (clr_box_limits){0, reduced, span};
    } else {
        if (target->on_host) plan->columns = gathers_as_columns(problem, plan);
        clr_choose_gathering(problem, plan);
    }
}

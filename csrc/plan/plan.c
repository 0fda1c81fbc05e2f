#include "plan/plan.h"

#include "kernels/arith/limbs.h"
#include "kernels/tuning.h"
#include "plan/feed.h"
#include "plan/pretend.h"
#include "plan/shares.h"

/* Kernels count in 32 bits, and an exact state is carried after each tile. */
#define MOST_TILE_ITEMS (1 << 30)
#define MOST_EXACT_TILE_ITEMS LIMB_TERMS

/* group_bins needs a work-item for each word of a record and each bin, and 16 bins for each. */
#define LEAST_BINS_GROUP 16
#define BINS_BYTES_PER_ITEM 128
bool clr_is_masked(const clr_problem *problem) {
    return problem->request->arrays[CLR_MASK].strides_bytes || problem->recipe.hides_complex_nan;
}

bool clr_needs_pairs(const clr_problem *problem) {
    const clr_recipe *recipe = &problem->recipe;
    return recipe->components == CLR_COMPONENTS_CROSSED || recipe->hides_complex_nan;
}

i64 clr_short_row(const clr_plan *plan) {
    if (plan->target->groups) return GROUP_SHORT_ROW;
    const int pick_lanes = plan->target->on_host ? plan->kernels->pick_lanes : 0;
    return pick_lanes ? greater(pick_lanes - 1, PICK_SHORT_ROW) : SLICE_SHORT_ROW;
}

int clr_second_operand(const clr_problem *problem) {
    return problem->request->arrays[CLR_Y].strides_bytes ? CLR_Y : CLR_MASK;
}

i64 clr_item_bytes(const clr_problem *problem, int operand) {
    return TYPE_BYTES(problem->request->arrays[operand].dtype.type);
}

/* Of one output, in all its results. */
static i64 result_bytes(const clr_problem *problem) {
    i64 bytes = 0;
    for (int result = 0; result < PLAIN_FORMULAS; result++)
        if (problem->recipe.terms.result_type[result] >= 0)
            bytes += TYPE_BYTES(problem->recipe.terms.result_type[result]);
    return bytes;
}

/* A stream keeps its staging buffers, and for a device that shares memory all of them take the
 * host's. Such a device has no link to keep busy, so small tiles do. */
static i64 stage_bytes(const clr_target *target) {
    return target->limits.shares_memory ? STAGE_BYTES / 4 : STAGE_BYTES;
}

static i64 choose_tile_items(const clr_problem *problem, const clr_plan *plan) {
    const clr_target *target = plan->target;
    const bool exact = STATE_HAS(plan->kernels->state, EXACT_TIER);
    const bool ill_suited = !target->vector || target->groups != (target->limits.kind == DEV_GPU);
    const bool slow = (exact && !plan->bins) || (ill_suited && target->limits.kind != DEV_GPU);
    i64 items =
        (i64)target->limits.compute_units * (slow ? SLOW_TILE_ITEMS_PER_UNIT : TILE_ITEMS_PER_UNIT);
    items = lesser(items, exact && !plan->bins ? MOST_EXACT_TILE_ITEMS : MOST_TILE_ITEMS);

    if (target->on_host) items = HOST_TILE_ITEMS >> (slow ? 2 : 0);

    if (plan->feed != CLR_IN_PLACE) {
        const int operands = problem->request->arrays[CLR_Y].strides_bytes ? 2 : 1;
        const i64 item_bytes =
            operands * TYPE_BYTES(plan->kernels->element) + clr_is_masked(problem);
        i64 bytes = plan->columns && problem->layout.reduced.items > SLICE_SHORT_ROW
                        ? HOST_GATHER_COLUMN_BYTES
                        : HOST_GATHER_BYTES;
        if (!target->on_host)
            bytes = lesser(plan->feed == CLR_STAGED ? stage_bytes(target) : DEVICE_GATHER_BYTES,
                           target->limits.max_allocation_bytes / 2);
        items = lesser(items, bytes / item_bytes);
    }
    const clr_layout *layout = &problem->layout;
    if (!problem->request->arrays[CLR_X].at.buffer &&
        layout->kept.items * layout->reduced.items > TILE_PAGES_PER_UNIT) {
        const i64 readers = lesser(target->limits.compute_units,
                                   plan->feed == CLR_STAGED ? COPY_THREADS : INT64_MAX);
        items = lesser(items, readers * clr_items_within_pages(layout));
    }
    if (clr_pretence.tile_items > 0) items = lesser(items, clr_pretence.tile_items);
    return greater(items, 2);
}

/* As many outputs as make a tile compact in memory: it grows along whichever dimension is next
 * innermost, but keeps room for enough reduced elements to be worth a record. */
static i64 compact_outputs(const clr_layout *layout, i64 tile_items, i64 tile_rows) {
    const i64 least_reduced = lesser(greater(layout->reduced.items, 1), tile_rows);
    i64 outputs = 1, reduced = 1;
    for (int k = 0, r = 0; k < layout->kept.count; k++) {
        const clr_dimension *kept = &layout->kept.at[k];
        for (; r < layout->reduced.count && clr_pitch(&layout->reduced.at[r]) <= clr_pitch(kept);
             r++)
            reduced *= greater(layout->reduced.at[r].extent, 1);
        const i64 room = tile_items / greater(reduced, least_reduced);
        if (outputs * kept->extent > room) return greater(outputs, room);
        outputs *= kept->extent;
    }
    return outputs;
}

/* Long rows of complex numbers are gathered one at a time, which transposes nothing. */
static bool gathers_one_row(const clr_problem *problem, const clr_plan *plan) {
    const clr_dimensions *kept = &problem->layout.kept, *reduced = &problem->layout.reduced;
    return plan->target->on_host && plan->feed == CLR_GATHERED && plan->columns &&
           problem->recipe.components == CLR_COMPONENTS_KEPT && kept->count > 1 &&
           kept->at[0].extent == 2 && clr_pitch(reduced->at) < clr_pitch(&kept->at[1]) &&
           reduced->at[0].extent >= COPY_SHORT_RUN && reduced->items >= HOST_LEAST_ROW_ALONE;
}

static i64 choose_tile_outputs(const clr_problem *problem, const clr_plan *plan) {
    const clr_target *target = plan->target;
    const clr_layout *layout = &problem->layout;
    if (layout->kept.items == 1) return 1;
    if (gathers_one_row(problem, plan)) return 2;
    /* Finishing an output can take as long as adding several elements, and a tile has to be brief.
     */
    i64 outputs = lesser(
        compact_outputs(layout, plan->tile_items, target->on_host ? HOST_TILE_ROWS : TILE_ROWS),
        target->on_host ? HOST_TILE_OUTPUTS
                        : (i64)target->limits.compute_units * SLOW_TILE_ITEMS_PER_UNIT);

    /* A record for the parts so far and one for the next, unless the traversal can finish. */
    clr_box_limits limits = plan->reduced;
    limits.items = plan->tile_items / greater(outputs, 2);
    clr_box reduced;
    clr_take_box(&layout->reduced, 0, limits, &reduced);
    if (!plan->traversal_may_finish || reduced.items < layout->reduced.items || reduced.items == 0)
        outputs = lesser(outputs, plan->record_bytes / 2 / plan->kernels->record_bytes);
    if (!target->on_host && !target->results_on_device) {
        const i64 bytes = lesser(RESULT_TILE_BYTES, target->limits.max_allocation_bytes / 2);
        outputs = lesser(outputs, bytes / greater(result_bytes(problem), 1));
    }
    /* The components of a complex output stay together. */
    return problem->recipe.components == CLR_WHOLE ? greater(outputs, 1) : greater(outputs & ~1, 2);
}

int clr_fit_group(const dev_limits *limits, i64 bytes_per_item) {
    int items = GROUP_ITEMS;
    while (items > 1 && (items > limits->max_group_items ||
                         items * bytes_per_item + CLR_SPARE_LOCAL_BYTES > limits->local_bytes))
        items /= 2;
    return items;
}

int clr_team_group(const clr_plan *plan) {
    const clr_kernel_set *kernels = plan->kernels;
    const bool merges = STATE_MERGES_IN_GROUP(kernels->state, kernels->element);
    return clr_fit_group(&plan->target->limits, merges ? kernels->record_bytes : 0);
}

void clr_make_plan(const clr_problem *problem, const clr_target *target, bool exact,
                   clr_plan *plan) {
    const clr_recipe *recipe = &problem->recipe;
    const clr_layout *layout = &problem->layout;
    const dev_limits *limits = &target->limits;
    *plan = (clr_plan){.target = target, .group_items = 1};
    /* The components of a complex product come first among both, and say nothing of the layout. */
    const int d = recipe->components == CLR_COMPONENTS_CROSSED && layout->kept.count > 1 &&
                  layout->reduced.count > 1;
    plan->columns = clr_pitch(&layout->kept.at[d]) < clr_pitch(&layout->reduced.at[d]);

    const bool has_fast_tier = target->on_host || (limits->fp64 && limits->float_subnormals);
    const bool has_bins = target->groups && recipe->exact &&
                          STATE_HAS(recipe->exact->state, ADDITIVE) &&
                          recipe->exact->element == TYPE_F32 && !plan->columns &&
                          clr_fit_group(limits, BINS_BYTES_PER_ITEM) >= LEAST_BINS_GROUP;
    /* The bins never need a second pass, but have larger records than the fast tier. */
    const bool prefers_bins = has_bins && recipe->elements.type == TYPE_F32 &&
                              layout->kept.items == 1 && !target->results_on_device;
    exact = recipe->exact && (exact || !recipe->first || !has_fast_tier || prefers_bins);
    plan->kernels = exact ? recipe->exact : recipe->first;
    plan->bins = exact && has_bins && (prefers_bins || layout->reduced.items >= GROUP_ITEMS);
    if (target->groups)
        plan->group_items =
            plan->bins ? clr_fit_group(limits, BINS_BYTES_PER_ITEM) : clr_team_group(plan);

    const bool kernels_finish = !problem->request->sink;
    plan->host_finishes = target->on_host || !kernels_finish || layout->reduced.items == 0 ||
                          (layout->kept.items <= HOST_FINISH_OUTPUTS && !target->results_on_device);
    plan->record_bytes = target->on_host
                             ? HOST_RECORD_BYTES
                             : lesser(DEVICE_RECORD_BYTES, limits->max_allocation_bytes / 2);
    clr_choose_feed(problem, plan);
    plan->finishes_pairs = recipe->states_to_result == 2 && !plan->host_finishes &&
                           clr_loads_both_components(problem, plan);
    plan->traversal_may_finish = kernels_finish &&
                                 (recipe->states_to_result == 1 || plan->finishes_pairs) &&
                                 !plan->bins && (target->on_host || !plan->host_finishes);
    plan->tile_items = choose_tile_items(problem, plan);
    plan->kept.items = choose_tile_outputs(problem, plan);
    if (target->threads > 1) clr_choose_shares(problem, plan);
}

void clr_keep_outputs_whole(const clr_problem *problem, clr_plan *plan) {
    if (problem->layout.reduced.count > plan->reduced.dimensions) {
        clr_choose_gathering(problem, plan);
        plan->tile_items = choose_tile_items(problem, plan);
    }
    const i64 most = (i64)plan->target->limits.compute_units * REDO_OUTPUTS_PER_UNIT;
    plan->kept.items =
        greater(lesser(plan->tile_items / problem->layout.reduced.items, most) & ~1, 2);
}

void clr_take_outputs(const clr_problem *problem, const clr_plan *plan, i64 position, i64 end,
                      clr_box *kept) {
    clr_box_limits limits = plan->kept;
    limits.items = lesser(limits.items, end - position);
    clr_take_box(&problem->layout.kept, position, limits, kept);
    if (problem->recipe.components == CLR_COMPONENTS_KEPT && kept->items % 2) {
        limits.items = greater(kept->items - 1, 2);
        limits.span_bytes = INT64_MAX;
        clr_take_box(&problem->layout.kept, position, limits, kept);
    }
}

void clr_take_reduced(const clr_problem *problem, const clr_plan *plan, const clr_box *kept,
                      i64 position, i64 end, clr_box *reduced) {
    clr_box_limits limits = plan->reduced;
    const bool crosses_pairs =
        plan->feed == CLR_IN_PLACE && problem->recipe.components == CLR_COMPONENTS_CROSSED;
    limits.items =
        lesser(greater(plan->tile_items / kept->items, 1 + crosses_pairs), end - position);
    clr_take_box(&problem->layout.reduced, position, limits, reduced);
}

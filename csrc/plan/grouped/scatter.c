#include "plan/grouped/scatter.h"

#include <string.h>

#include "plan/describe.h"
#include "plan/pretend.h"
#include "plan/statistics.h"

enum {
    LISTING = 1 << STAGE_CLEAR | 1 << STAGE_COUNT | 1 << STAGE_PLACE | 1 << STAGE_FILL,
    SURVEYING = 1 << STAGE_CLEAR | 1 << STAGE_SURVEY,
    WIDEST_PACK_BYTES = 16
};

/* Kernels count items and words in 32 bits, and may go a work-group's span beyond the last. */
#define MOST_ITEMS ((i64)UINT32_MAX - (1 << 24))

STATIC_ASSERT(MOST_PART_SHIFT + 1 < MOST_OWNED_BITS, "a work-item has room for an addend");

/* A device without fp64 is taken to lack 64-bit atomic operations too. */
bool clr_can_scatter(const clr_target *target) {
    return target->groups && target->limits.fp64 &&
           target->limits.local_bytes >= (i64)sizeof(u32) * 4 * SCATTER_SLOTS;
}

/* ---- From a request to a job ---- */

static bool is_extreme(int formula) { return formula == FORMULA_MIN || formula == FORMULA_MAX; }

static bool is_plain(const clr_array *array, int axis_count, const i64 *shape) {
    return !array->dtype.is_complex && !array->dtype.swapped && !array->dtype.time.kind &&
           clr_is_aligned(array, axis_count, shape, TYPE_BYTES(array->dtype.type));
}

static bool suits_statistic(const clr_request *request, const clr_array *out) {
    const clr_array *x = &request->arrays[CLR_X];
    const int formula = request->statistics[0]->formula, type = x->dtype.type;
    const int counts_as = clr_element_dtype(request).type;
    const bool only_widens = TYPE_IS_FLOAT(counts_as) && TYPE_BYTES(counts_as) > TYPE_BYTES(type);
    const bool adds = formula == FORMULA_SUM || formula == FORMULA_MEAN;
    for (int k = CLR_Y; k < CLR_ARRAYS; k++)
        if (request->arrays[k].strides_bytes) return false;
    return request->domain == CLR_BY_GROUPS && !request->groups.bins.count &&
           request->statistic_count == 1 && !(request->statistics[0]->traits & MAGNITUDES) &&
           !request->skip_nan && !request->initial && !request->sink && TYPE_IS_FLOAT(type) &&
           (counts_as == type || only_widens) && is_plain(x, request->axis_count, request->shape) &&
           TYPE_IS_FLOAT(out->dtype.type) && !out->dtype.is_complex &&
           (adds || (is_extreme(formula) && out->dtype.type == type));
}

static bool take_labels(const clr_array *labels, i64 step, scatter_job *j) {
    const int type = labels->dtype.type;
    j->labels_offset = labels->at.offset_bytes;
    j->label_step = step;
    j->label_bytes = TYPE_BYTES(type);
    return (type == TYPE_I32 || type == TYPE_I64) && !labels->dtype.swapped &&
           (j->labels_offset | step) % j->label_bytes == 0;
}

/* The second operand of a dimension is the labels for the rows, and the results for the columns. */
static void join_axes(const clr_request *request, bool reduced, const clr_array *second,
                      clr_dimensions *joined) {
    const clr_array arrays[] = {request->arrays[CLR_X], *second};
    int axes[CLR_MAX_AXES];
    joined->count = 0;
    clr_append_dimension(joined, &(clr_dimension){.extent = 1});
    for (int k = clr_list_axes(request, reduced, !reduced, axes) - 1; k >= 0; k--) {
        const clr_dimension next = clr_dimension_of(arrays, 2, request->shape, axes[k]);
        clr_append_dimension(joined, &next);
    }
}

static bool take_shape(const clr_request *request, const clr_array *out, scatter_job *j) {
    const clr_groups *groups = &request->groups;
    const bool has_offsets = groups->offsets.strides_bytes;
    clr_dimensions rows, columns;
    join_axes(request, true, has_offsets ? request->arrays : &groups->labels, &rows);
    join_axes(request, false, out, &columns);
    if (rows.count > 1 || columns.count > 2 || rows.items > MOST_SCATTER_ROWS ||
        groups->count > MOST_SCATTER_ROWS || !rows.items || !columns.items || !groups->count ||
        columns.items > MOST_ITEMS / groups->count)
        return false;

    /* Neighbouring work-items go along `inner`, so that must lie closer together than the rows. */
    const clr_dimension none = {.extent = 1};
    clr_dimension inner = columns.at[0], outer = columns.count > 1 ? columns.at[1] : none;
    if (columns.count == 1 && rows.items > 1 && clr_pitch(&inner) > clr_pitch(rows.at))
        outer = inner, inner = none;
    j->outer = (u32)outer.extent;
    j->rows = (u32)rows.items;
    j->inner = (u32)inner.extent;
    j->groups = (u32)groups->count;
    j->x = (scatter_strides){request->arrays[CLR_X].at.offset_bytes, outer.stride[0],
                             rows.at->stride[0], inner.stride[0]};
    j->out = (scatter_strides){out->at.offset_bytes, outer.stride[1],
                               out->strides_bytes[request->axis_count], inner.stride[1]};
    return has_offsets ? take_labels(&groups->offsets, sizeof(i64), j)
                       : take_labels(&groups->labels, rows.at->stride[1], j);
}

static bool holds_packs(const scatter_strides *s, int type, int width) {
    return s->inner == TYPE_BYTES(type) &&
           (s->offset | s->outer | s->row) % (width * TYPE_BYTES(type)) == 0;
}

static int choose_width(const clr_scatter_plan *plan, const clr_target *target) {
    const scatter_job *j = &plan->job;
    int width = target->vector ? WIDEST_PACK_BYTES / TYPE_BYTES(plan->element) : 1;
    while (width > 1 && (j->inner % width || !holds_packs(&j->x, plan->element, width) ||
                         !holds_packs(&j->out, plan->result, width) ||
                         j->addend_offset % (width * TYPE_BYTES(plan->element))))
        width /= 2;
    return width;
}

/* ---- The way ---- */

static i64 columns_of(const scatter_job *j) { return (i64)j->outer * j->inner; }

/* With the most limbs that they could need. */
static i64 cell_words(const clr_scatter_plan *plan, i64 places) {
    const int planes = planes_of((int)plan->job.formula, SCATTER_LIMBS(plan->element));
    return places * columns_of(&plan->job) * planes;
}

static i64 anchors_among(i64 rows, int part_shift) {
    return rows > 2 << part_shift ? divide_up(rows, 1 << part_shift) : 0;
}

void clr_choose_scatter_way(clr_scatter_plan *plan, int way, int part_shift, bool surveys) {
    scatter_job *j = &plan->job;
    const bool lists = way == ROWS_BY_LIST && !plan->has_list;
    j->way = (u32)way;
    j->part_shift = (u32)part_shift;
    j->is_surveyed = surveys;
    j->places = way == ROWS_BY_LABEL ? j->groups : (u32)anchors_among(j->rows, part_shift);
    j->cells = (u32)(j->places * columns_of(j));
    if (way == ROWS_BY_LABEL)
        plan->stages = (surveys ? SURVEYING : 0) | 1 << STAGE_OPEN | 1 << STAGE_ADD;
    else
        plan->stages = (lists ? LISTING : 0) | 1 << STAGE_OWN | (j->places ? 1 << STAGE_PARTS : 0);
    if (j->places) plan->stages |= 1 << STAGE_FINISH;

    const i64 rank_words = lists ? divide_up(j->rows, 2) : 0;
    plan->scratch_bytes = SCATTER_HEAD_BYTES + 8 * greater(cell_words(plan, j->places), rank_words);
    if (!plan->has_list) j->list_offset = lists ? plan->scratch_bytes : 0;
    if (lists) plan->scratch_bytes += list_words(j->groups, j->rows) * (i64)sizeof(u32);
}

/* Parts are long enough to make their cells cheap, and short enough to fill the device. If the
 * owners keep it busy by themselves, a group of the mean size is not cut. */
static int choose_part_shift(const clr_scatter_plan *plan, const clr_target *target) {
    const scatter_job *j = &plan->job;
    const i64 packs = columns_of(j) / plan->width, units = target->limits.compute_units;
    i64 rows = j->rows * packs / (units * SCATTER_ITEMS_PER_UNIT) / 2;
    if (j->groups * packs >= units * SCATTER_OWNERS_PER_UNIT)
        rows = greater(rows, j->rows / j->groups * 3 / 4);
    int shift = LEAST_PART_SHIFT + (plan->element == TYPE_F64);
    while (shift < MOST_PART_SHIFT && 1 << shift < rows) shift++;
    return shift;
}

static void choose_way(clr_scatter_plan *plan, const clr_target *target, bool has_offsets) {
    const scatter_job *j = &plan->job;
    const i64 items = j->rows * columns_of(j), words = cell_words(plan, j->groups);
    const i64 few = clr_pretence.tile_items > 0 ? clr_pretence.tile_items : SMALL_SCATTER_ITEMS;
    const bool is_small = items <= few && 8 * words <= SMALL_SCATTER_CELL_BYTES;
    const bool is_narrow = columns_of(j) <= NARROW_SCATTER_COLUMNS &&
                           8 * words <= SCATTER_CELL_BYTES_PER_ITEM * items &&
                           greater(items, words) <= MOST_ITEMS;
    if (has_offsets || plan->has_list || !(is_small || is_narrow)) {
        clr_choose_scatter_way(plan, has_offsets ? ROWS_BY_OFFSETS : ROWS_BY_LIST,
                               choose_part_shift(plan, target), false);
        return;
    }
    clr_choose_scatter_way(plan, ROWS_BY_LABEL, 0, !is_small && !is_extreme((int)j->formula));
}

bool clr_plan_scatter(const clr_request *request, const clr_array *out, const clr_target *target,
                      clr_scatter_plan *plan) {
    const clr_groups *groups = &request->groups;
    if (!clr_can_scatter(target) || !suits_statistic(request, out)) return false;
    *plan = (clr_scatter_plan){.element = request->arrays[CLR_X].dtype.type,
                               .result = out->dtype.type,
                               .has_list = groups->list.buffer};
    plan->job = (scatter_job){.addend_offset = groups->addend.offset_bytes,
                              .list_offset = groups->list.offset_bytes,
                              .empty_bits = groups->is_strict ? 0 : NAN_BITS(plan->result),
                              .formula = (u32)request->statistics[0]->formula,
                              .has_addend = groups->addend.buffer != NULL,
                              .is_strict = groups->is_strict,
                              .one = 1};
    if (!take_shape(request, out, &plan->job)) return false;
    plan->width = choose_width(plan, target);
    choose_way(plan, target, groups->offsets.strides_bytes);
    return cell_words(plan, plan->job.places) <= MOST_ITEMS;
}

bool clr_plan_listing(const clr_array *labels, i64 rows, i64 groups, bool has_list,
                      clr_scatter_plan *plan) {
    *plan = (clr_scatter_plan){.job = {.rows = (u32)rows, .groups = (u32)groups}};
    clr_choose_scatter_way(plan, ROWS_BY_LIST, 0, false);
    plan->stages = LISTING;
    plan->has_list = has_list;
    if (has_list) plan->scratch_bytes = plan->job.list_offset, plan->job.list_offset = 0;
    return rows > 0 && groups > 0 && greater(rows, groups) <= MOST_SCATTER_ROWS &&
           take_labels(labels, labels->strides_bytes[0], &plan->job);
}

/* A table has more room in local memory, but would have to gather floats of two bytes. */
bool clr_scatter_pays(const clr_scatter_plan *plan, const clr_target *target) {
    const scatter_job *j = &plan->job;
    const bool is_long = j->is_surveyed && j->rows * columns_of(j) > SMALL_SCATTER_ITEMS;
    if (is_long && plan->element == TYPE_F64) return false;
    if (is_long && plan->element == TYPE_F32 && j->cells < LEAST_SCATTER_CELLS) return false;
    return plan->scratch_bytes <= lesser(MOST_TABLE_BYTES, target->limits.max_allocation_bytes / 2);
}

/* ---- Launches ---- */

void clr_describe_scatter(const clr_scatter_plan *plan, const clr_target *target, int stage,
                          dev_program *program) {
    extern const char *const clr_source_grouped_scatter[];
    const bool is_named = stage == STAGE_OWN || stage == STAGE_ADD; /* by profile() */
    clr_describe_program(program, clr_source_grouped_scatter,
                         !is_named        ? "grouped_scatter"
                         : target->vector ? "grouped_vector_workgroup_"
                                          : "grouped_scalar_workgroup_",
                         clr_fit_group(&target->limits, 0));
    if (is_named) stpcpy(strchr(program->entry, '\0'), stage == STAGE_OWN ? "rows" : "cells");
    clr_define_word(program, "NAME", program->entry);
    clr_define(program, "STAGE", stage);
    if (stage <= STAGE_FILL) return;
    const bool rounds = stage == STAGE_OWN || stage == STAGE_FINISH;
    clr_define(program, "ELEMENT", plan->element);
    clr_define(program, "RESULT", rounds ? plan->result : plan->element);
    clr_define(program, "IS_EXTREME", is_extreme((int)plan->job.formula));
    if (stage > STAGE_PARTS) return;
    clr_define(program, "WIDTH", plan->width);
    clr_define(program, "ALIGNED", target->limits.kind == DEV_GPU);
}

/* Each work-group takes whole batches. */
static i64 share_elements(scatter_job *j, const clr_target *target, i64 items, int group_items) {
    const i64 batch = (i64)group_items * SCATTER_BATCH;
    const i64 members = (i64)target->limits.compute_units * SCATTER_ITEMS_PER_UNIT;
    const i64 batches = divide_up(items, members * SCATTER_BATCH);
    j->span = (u32)(batch * lesser(batches, MOST_SCATTER_BATCHES));
    return divide_up(items, j->span);
}

i64 clr_share_scatter(clr_scatter_plan *plan, const clr_target *target, int stage,
                      int group_items) {
    scatter_job *j = &plan->job;
    const i64 batch = (i64)group_items * SCATTER_BATCH, columns = columns_of(j);
    switch (stage) {
    case STAGE_CLEAR:
        j->span = LIST_HEAD_WORDS + (j->way == ROWS_BY_LIST ? j->groups : 0);
        return divide_up(j->span, batch);
    case STAGE_COUNT:
    case STAGE_FILL: return divide_up(j->rows, batch);
    case STAGE_PLACE: return divide_up(j->groups, batch);
    case STAGE_OWN: return divide_up(j->groups * columns / plan->width, group_items);
    case STAGE_PARTS: return divide_up(j->cells / plan->width, group_items);
    case STAGE_SURVEY:
        return share_elements(j, target, greater(j->rows * columns, j->cells), group_items);
    case STAGE_ADD: return share_elements(j, target, j->rows * columns, group_items);
    default: return divide_up(lesser(j->groups, j->places) * columns, group_items);
    }
}

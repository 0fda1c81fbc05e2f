/* Where the kernels find the operands of a tile. */
#include "plan/grouped/tables.h"

typedef struct {
    const clr_grouped_problem *problem;
    const clr_box *inner, *outer;
    bool staged; /* the kernels cannot reach the arrays */
    clr_grouped_tile *tile;
} tiler;

/* Whether one stride takes an array through the box. */
static bool is_flat(const clr_box *box, int array, i64 *stride) {
    i64 items = 1;
    *stride = 0;
    for (int d = 0; d < box->count; d++) {
        if (box->at[d].extent == 1) continue;
        if (items == 1) *stride = box->at[d].stride[array];
        if (box->at[d].stride[array] != *stride * items) return false;
        items *= box->at[d].extent;
    }
    return true;
}

static i64 start_of(const tiler *t, int array) {
    return t->problem->arrays[array].at.offset_bytes + t->inner->offset[array] +
           t->outer->offset[array];
}

static bool read_in_place(const tiler *t, int operand, int array, int type) {
    const clr_dtype has = t->problem->arrays[array].dtype;
    byte_strides at = {start_of(t, array), 0, 0};
    if (t->staged || has.type != type || has.swapped || !is_flat(t->inner, array, &at.inner) ||
        !is_flat(t->outer, array, &at.outer) ||
        (at.offset | at.inner | at.outer) & (TYPE_BYTES(type) - 1))
        return false;
    t->tile->job.at[operand] = at;
    t->tile->source[operand] = array;
    return true;
}

static i64 reserve(clr_grouped_tile *tile, int operand, i64 bytes) {
    tile->source[operand] = CLR_IN_SCRATCH;
    return tile->job.at[operand].offset = clr_reserve(&tile->gather, bytes);
}

/* Adds a box to a copy, unless the array only repeats there. Returns the box's stride. */
static i64 extend_over(copy_job *copy, const clr_box *box, int array, bool keeps_repeats) {
    i64 stride = 0;
    const bool flat = is_flat(box, array, &stride);
    if (box->items == 1 || (flat && stride == 0 && !keeps_repeats)) return 0;
    const i64 pitch = copy->items * TYPE_BYTES(copy->to_type);
    clr_extend_copy(copy, box, array, false);
    return pitch;
}

static copy_job *gather(const tiler *t, int operand, int array, int via, int type) {
    clr_grouped_tile *tile = t->tile;
    copy_job *copy =
        clr_add_copy(&tile->gather, t->problem->arrays, array, start_of(t, array), via, type);
    copy->refine = array == CLR_SECOND_MASK;
    byte_strides *at = &tile->job.at[operand];
    at->inner = extend_over(copy, t->inner, array, operand == TILE_MASK);
    at->outer = extend_over(copy, t->outer, array, operand == TILE_MASK);
    copy->to_offset =
        copy->refine ? at->offset : reserve(tile, operand, copy->items * TYPE_BYTES(type));
    return copy;
}

/* To a copy, times are the integers that they are stored as. */
static int stored_type(int type) { return type == TYPE_TIME ? TYPE_I64 : type; }

static void place_elements(const tiler *t, int operand) {
    const int via = stored_type(t->problem->via_types[operand]);
    const int type = stored_type(t->problem->form.types[operand]);
    if (via != type || !read_in_place(t, operand, operand, type))
        gather(t, operand, operand, via, type);
}

static void place_masks(const tiler *t) {
    const clr_array *arrays = t->problem->arrays;
    const bool *keeps = t->problem->request->mask_keeps;
    if (!arrays[CLR_MASK].strides_bytes) return;
    const int count = arrays[CLR_SECOND_MASK].strides_bytes ? 2 : 1;
    t->tile->job.masked = keeps[0] ? MASK_KEEPS : MASK_HIDES;
    if (count == 1 && read_in_place(t, TILE_MASK, CLR_MASK, TYPE_BOOL)) return;
    t->tile->job.masked = MASK_KEEPS;
    for (int k = 0; k < count; k++) {
        copy_job *copy = gather(t, TILE_MASK, CLR_MASK + k, TYPE_BOOL, TYPE_BOOL);
        copy->action = keeps[k] ? COPY_KEEP_TRUE : COPY_KEEP_FALSE;
    }
}

/* The types that kernels/grouped/cpu/bins.h reads. */
static int type_to_bin(int type, int bound_type) {
    if (TYPE_BYTES(type) < 4) return TYPE_F32; /* which holds every value */
    return TYPE_IS_UNSIGNED(type) ? bound_type : type;
}

/* Values in host memory are labelled there, so they need not be staged. */
static void place_bins(tiler t) {
    const clr_bins *bins = &t.problem->request->groups.bins;
    const int bound_type = bins->bounds.dtype.type;
    const int type = type_to_bin(t.problem->arrays[CLR_LABELS].dtype.type, bound_type);
    clr_grouped_tile *tile = t.tile;
    t.staged = false;
    if (!read_in_place(&t, TILE_LABELS, CLR_LABELS, type))
        gather(&t, TILE_LABELS, CLR_LABELS, type, type);
    const byte_strides values = tile->job.at[TILE_LABELS];
    tile->values_source = tile->source[TILE_LABELS];
    tile->job.label_bytes = sizeof(i32);
    const i64 labels = reserve(tile, TILE_LABELS, tile->rows * tile->job.label_bytes);
    tile->job.at[TILE_LABELS] = (byte_strides){labels, 0, tile->job.label_bytes};
    tile->binning = (bins_job){.values_offset_bytes = values.offset,
                               .value_step_bytes = values.inner,
                               .bounds_offset_bytes = bins->bounds.at.offset_bytes,
                               .labels_offset_bytes = labels,
                               .items = (u32)tile->rows,
                               .value_type = type,
                               .bound_type = bound_type,
                               .bins = bins->count,
                               .first_bin = bins->first};
    if (!clr_counts_bins(t.problem->request)) return;
    tile->job.at[OPERAND_X] = tile->job.at[TILE_LABELS];
    tile->source[OPERAND_X] = CLR_IN_SCRATCH;
}

static void place_labels(const tiler *t) {
    clr_grouped_tile *tile = t->tile;
    if (t->problem->request->groups.bins.count) {
        place_bins(*t);
    } else if (t->problem->request->groups.offsets.strides_bytes) {
        reserve(tile, TILE_LABELS, tile->rows * 8);
        byte_strides *at = &tile->job.at[TILE_LABELS];
        *(t->problem->rows_inner ? &at->inner : &at->outer) = tile->job.label_bytes = 8;
        tile->needs_labels = true;
    } else if (t->problem->arrays[CLR_LABELS].strides_bytes) {
        const int has = t->problem->arrays[CLR_LABELS].dtype.type;
        const int type = TYPE_BYTES(has) == 8 ? has : has == TYPE_U32 ? TYPE_I64 : TYPE_I32;
        tile->job.label_bytes = TYPE_BYTES(type);
        if (!read_in_place(t, TILE_LABELS, CLR_LABELS, type))
            gather(t, TILE_LABELS, CLR_LABELS, type, type);
    }
}

static bool is_dense(const clr_grouped_tile *tile) {
    const tile_job *j = &tile->job;
    bool dense = j->rows_inner && j->outer == 1 && !j->masked;
    for (int operand = 0; operand < TILE_ARRAYS; operand++) {
        const i64 bytes =
            operand == TILE_LABELS ? (int)j->label_bytes : TYPE_BYTES(j->table.form.element);
        if (tile->source[operand] != CLR_NOWHERE)
            dense = dense && j->at[operand].inner == bytes && j->at[operand].offset % 16 == 0;
    }
    return dense;
}

/* The tile gets the operands before number `operands`: with TILE_MASK, only x, y and w. */
static void make_tile(const clr_grouped_problem *problem, bool on_host, const clr_table *table,
                      i64 row, i64 most_rows, int operands, clr_grouped_tile *tile) {
    clr_box rows;
    clr_take_box(&problem->rows, row, (clr_box_limits){most_rows, CLR_BOX_DIMENSIONS, INT64_MAX},
                 &rows);
    const bool rows_inner = problem->rows_inner, groups_first = problem->groups_first;
    const tiler t = {problem, rows_inner ? &rows : &table->columns,
                     rows_inner ? &table->columns : &rows,
                     !on_host && !problem->arrays[CLR_X].at.buffer, tile};
    tile->job = (tile_job){.table = table->form,
                           .first_group = table->first_group,
                           .rows_left = problem->rows.items - row,
                           .groups = (u32)table->groups,
                           .group_step = groups_first ? (u32)table->columns.items : 1,
                           .column_step = groups_first ? 1 : (u32)table->groups,
                           .outer = (u32)t.outer->items,
                           .inner = (u32)t.inner->items,
                           .rows_inner = rows_inner,
                           .skip_nan = problem->request->skip_nan,
                           .keeps_all_sums = problem->request->sink != NULL};
    tile->rows = rows.items;
    tile->gather.count = 0;
    tile->gather.bytes = 0;
    tile->needs_labels = false;
    tile->binning.items = 0;
    for (int operand = 0; operand < TILE_ARRAYS; operand++) tile->source[operand] = CLR_NOWHERE;
    for (int k = 0; k < OPERANDS && !clr_counts_bins(problem->request); k++)
        if (has_operand(problem->form.fields, k)) place_elements(&t, k);
    if (operands > TILE_MASK) place_masks(&t);
    if (operands > TILE_LABELS) place_labels(&t);
    tile->job.dense = is_dense(tile);
}

void clr_take_grouped_tile(const clr_grouped_problem *problem, const clr_target *target,
                           const clr_table_plan *plan, const clr_table *table, i64 row, i64 end,
                           bool surveys, clr_grouped_tile *tile) {
    const i64 columns = table->columns.items;
    const int operands = surveys ? TILE_MASK : TILE_ARRAYS;
    make_tile(problem, target->on_host, table, row,
              lesser(end - row, plan->in_place_items / columns), operands, tile);
    if (tile->gather.bytes > plan->tile_items * 8 && tile->rows * columns > plan->tile_items)
        make_tile(problem, target->on_host, table, row,
                  lesser(end - row, plan->tile_items / columns), operands, tile);
}

void clr_take_strip(const clr_grouped_problem *problem, const clr_table *table,
                    clr_grouped_tile *tile) {
    make_tile(problem, true, table, 0, problem->rows.items, TILE_LABELS, tile);
}

upkeep_job clr_labelling_job(const clr_grouped_problem *problem, const clr_grouped_tile *tile) {
    return (upkeep_job){.items = tile->rows,
                        .span = tile->rows,
                        .first_row = problem->rows.items - tile->job.rows_left,
                        .groups = problem->groups,
                        .offsets_offset_bytes = problem->request->groups.offsets.at.offset_bytes,
                        .labels_offset_bytes = tile->job.at[TILE_LABELS].offset,
                        .upkeep = UPKEEP_LABEL};
}

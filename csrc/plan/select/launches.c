#include "plan/select/launches.h"

#include "kernels/stats/quantile.h"
#include "kernels/tuning.h"
#include "plan/describe.h"
#include "plan/pretend.h"

extern const char *const clr_source_select[];

const int clr_read_arrays[READ_ARRAYS] = {CLR_X, CLR_ROW_LABELS, CLR_MASK, CLR_SECOND_MASK};

STATIC_ASSERT((int)SELECT_DIMENSIONS == CLR_BOX_DIMENSIONS, "a box fits a job");

/* A q that has more binary places than this is seldom met, and gets a program of its own. */
enum { USUAL_SHIFT = 128 };

/* Neighbouring columns are to be read in runs of so many bytes. */
enum { RUN_BYTES = 128 };

static bool has_groups(const clr_selection *s) {
    return clr_has_array(s, CLR_ROW_LABELS) || s->offsets.strides_bytes;
}

static bool is_simple(const clr_selection *s, bool is_staged) {
    if (has_groups(s) || clr_has_array(s, CLR_MASK)) return false;
    i64 bits = s->arrays[CLR_X].at.offset_bytes | s->rows.at[0].stride[CLR_X];
    for (int d = 0; d < s->columns.count; d++) bits |= s->columns.at[d].stride[CLR_X];
    return is_staged || (s->rows.count == 1 && !s->arrays[CLR_X].dtype.swapped &&
                         bits % TYPE_BYTES(s->wanted.type) == 0);
}

static void describe_programs(const clr_selection *s, const dev_limits *limits,
                              clr_select_plan *plan) {
    static const char *const names[] = {"select_teams", "select_counts", "select_narrow",
                                        "select_finish"};
    for (int stage = 0; stage < SELECT_STAGES; stage++) {
        dev_program *program = &plan->programs[stage];
        const i64 local_bytes =
            stage == SELECT_TEAMS ? 4 + SHOWN_KEYS * KEY_BYTES_OF(s->wanted.type) : 8;
        clr_describe_program(program, clr_source_select, names[stage],
                             clr_fit_group(limits, local_bytes));
        clr_define_word(program, "NAME", names[stage]);
        clr_define(program, "STAGE", (unsigned)stage);
        if (stage > SELECT_COUNT) continue;
        clr_define(program, "ELEMENT_BYTES", TYPE_BYTES(s->wanted.type));
        clr_define(program, "IS_SIMPLE", plan->is_simple);
    }
    clr_define(&plan->programs[SELECT_COUNT], "LOCAL_WORDS", (unsigned)plan->local_words);
    i64 shift = USUAL_SHIFT;
    for (i64 k = 0; k < s->wanted.count; k++)
        if (s->fractions[k].shift > shift) shift = GREATEST_SHIFT;
    clr_define(&plan->programs[SELECT_FINISH], "CLR_BIG_DIGITS",
               (unsigned)QUANTILE_DIGITS(s->wanted.type, shift));
}

void clr_plan_selection(const clr_selection *s, const clr_target *target, bool must_count,
                        clr_select_plan *plan) {
    const dev_limits *limits = &target->limits;
    plan->is_staged = !s->arrays[CLR_X].at.buffer;
    plan->is_simple = is_simple(s, plan->is_staged);
    plan->local_words =
        (int)greater(lesser(LOCAL_COUNTS, (limits->local_bytes - CLR_SPARE_LOCAL_BYTES) / 4), 1);
    plan->tile_items = lesser((i64)limits->compute_units * SLOW_TILE_ITEMS_PER_UNIT, 1 << 30);
    if (plan->is_staged) {
        i64 item_bytes = 0;
        for (int k = 0; k < CLR_ARRAYS; k++)
            if (clr_has_array(s, k)) item_bytes += TYPE_BYTES(s->arrays[k].dtype.type);
        const i64 bytes = lesser(STAGE_BYTES, limits->max_allocation_bytes / 2);
        plan->tile_items = lesser(plan->tile_items, bytes / greater(item_bytes, 1));
    }
    if (clr_pretence.tile_items > 0) plan->tile_items = clr_pretence.tile_items;
    describe_programs(s, limits, plan);
    plan->by_teams = !must_count && !has_groups(s) && s->rows.count <= CLR_BOX_DIMENSIONS &&
                     s->rows.items <= plan->tile_items && clr_fits_teams(s, plan);
}

bool clr_fits_teams(const clr_selection *s, const clr_select_plan *plan) {
    const i64 held = (i64)HELD_KEYS * plan->programs[SELECT_TEAMS].group_items;
    return s->rows.items <= lesser(held, SORTED_ROWS_PER_Q * s->wanted.count);
}

int clr_digit_bits(const clr_selection *s, const clr_select_plan *plan) {
    const i64 abreast = s->columns_are_inner ? s->columns.items : 1;
    const i64 words = count_words(s->wanted.count, (key_digit){1, LONG_DIGIT_BITS});
    const bool fits = abreast * s->groups <= plan->local_words / words;
    return fits && s->rows.items >= LONG_DIGIT_ROWS ? LONG_DIGIT_BITS : 8;
}

void clr_begin_select_job(const clr_selection *s, const clr_select_plan *plan, select_job *job) {
    const clr_dtype labels = s->arrays[CLR_ROW_LABELS].dtype;
    *job = (select_job){
        s->wanted,
        .grouping = s->offsets.strides_bytes ? GROUPS_BY_OFFSETS
                    : has_groups(s)          ? GROUPS_BY_LABELS
                                             : ONE_GROUP,
        .label_type = labels.type,
        .labels_are_swapped = labels.swapped && !plan->is_staged,
        .is_swapped = s->arrays[CLR_X].dtype.swapped && !plan->is_staged,
        .masks = clr_has_array(s, CLR_MASK) + clr_has_array(s, CLR_SECOND_MASK),
        .mask_keeps = {s->mask_keeps[0], s->mask_keeps[1]},
        .columns_are_inner = s->columns_are_inner,
        .q_step_bytes = s->q_step_bytes,
        .group_step_bytes = s->group_step_bytes,
        .column_step_bytes = s->column_step_bytes,
    };
    if (s->offsets.at.buffer) job->offsets_bytes[READ_LABELS] = s->offsets.at.offset_bytes;
}

static select_box box_in_place(const clr_box *box) {
    select_box made = {.dimensions = (u32)box->count, .items = (u32)box->items};
    for (int d = 0; d < box->count; d++) {
        made.extents[d] = (u32)box->at[d].extent;
        for (int k = 0; k < READ_ARRAYS; k++)
            made.strides_bytes[d][k] = box->at[d].stride[clr_read_arrays[k]];
    }
    return made;
}

static select_box dense_box(i64 items) {
    return (select_box){.extents = {(u32)items}, .dimensions = 1, .items = (u32)items};
}

/* Makes array `k` of the tile dense, in the order that it has in memory. Labels have only rows. */
static void stage_array(const clr_selection *s, const clr_box *columns, const clr_box *rows, int k,
                        select_job *job, clr_gather *gather) {
    const int own = clr_read_arrays[k], type = s->arrays[own].dtype.type;
    const bool has_columns = k != READ_LABELS, columns_lead = has_columns && s->columns_are_inner;
    copy_job *copy = clr_add_copy(gather, s->arrays, own, job->offsets_bytes[k], type, type);
    if (columns_lead) clr_extend_copy(copy, columns, own, false);
    clr_extend_copy(copy, rows, own, false);
    if (has_columns && !columns_lead) clr_extend_copy(copy, columns, own, false);
    const i64 bytes = TYPE_BYTES(type);
    job->offsets_bytes[k] = copy->to_offset = clr_reserve(gather, copy->items * bytes);
    job->rows.strides_bytes[0][k] = columns_lead ? bytes * columns->items : bytes;
    if (has_columns) job->columns.strides_bytes[0][k] = columns_lead ? bytes : bytes * rows->items;
}

void clr_place_select_tile(const clr_selection *s, const clr_select_plan *plan,
                           const clr_box *columns, const clr_box *rows, select_job *job,
                           clr_gather *gather) {
    job->columns = plan->is_staged ? dense_box(columns->items) : box_in_place(columns);
    job->rows = plan->is_staged ? dense_box(rows->items) : box_in_place(rows);
    gather->count = 0;
    gather->bytes = 0;
    for (int k = 0; k < READ_ARRAYS && rows->items > 0; k++) {
        const int own = clr_read_arrays[k];
        if (!clr_has_array(s, own)) continue;
        job->offsets_bytes[k] =
            s->arrays[own].at.offset_bytes + columns->offset[own] + rows->offset[own];
        if (plan->is_staged) stage_array(s, columns, rows, k, job, gather);
    }
}

i64 clr_shape_teams(const clr_select_plan *plan, select_job *job) {
    job->team = (u32)greater(divide_up(job->rows.items, HELD_KEYS), 1);
    job->span = (u32)plan->programs[SELECT_TEAMS].group_items / job->team;
    return divide_up(job->columns.items, job->span);
}

i64 clr_shape_reading(const clr_select_plan *plan, const dev_limits *limits, select_job *job) {
    const i64 group_items = plan->programs[SELECT_COUNT].group_items, rows = job->rows.items;
    const i64 column_words = job->groups * count_words(job->wanted.count, job->digit);
    i64 span = job->columns_are_inner ? RUN_BYTES / TYPE_BYTES(job->wanted.type)
                                      : divide_up(group_items, rows);
    span = lesser(lesser(span, group_items), job->columns.items);
    /* Later readings count so few keys that local memory is not worth narrower runs. */
    const i64 fitting = plan->local_words / column_words;
    const i64 least = job->digit.known_bits > job->digit.bits ? span : 1;
    job->counts_locally = fitting >= least;
    while (job->counts_locally && span > fitting) span = divide_up(span, 2);
    job->span = (u32)span;
    job->team = (u32)(group_items / span);

    const i64 across = divide_up(job->columns.items, span);
    const i64 parts = divide_up((i64)limits->compute_units * READING_GROUPS_PER_UNIT, across);
    const i64 step = (i64)job->team * LEAST_COUNTED;
    job->part_rows = (u32)(divide_up(divide_up(rows, parts), step) * step);
    job->parts = (u32)divide_up(rows, job->part_rows);
    return across * job->parts;
}

i64 clr_shape_narrowing(const clr_select_plan *plan, select_job *job) {
    const i64 group_items = plan->programs[SELECT_NARROW].group_items;
    job->team = (u32)lesser(divide_up((i64)1 << job->digit.bits, BINS_AT_ONCE), group_items);
    const i64 targets = job->columns.items * job->groups * 2 * job->wanted.count;
    return divide_up(greater(targets * job->team, job->next_words / BINS_AT_ONCE), group_items);
}

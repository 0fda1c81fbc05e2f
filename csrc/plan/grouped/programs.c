#include "plan/grouped/programs.h"

#include <string.h>

#include "kernels/grouped/tuning.h"
#include "plan/describe.h"

extern const char *const clr_source_grouped_add[], *const clr_source_grouped_bins[];
extern const char *const clr_source_grouped_upkeep[], *const clr_source_grouped_finish[];
extern const char *const clr_source_grouped_survey[], *const clr_source_grouped_strip[];

/* A strip has no cells, so only its results bound its width. Those may number four times the
 * elements of a gathered tile, which has room for four operands. */
void clr_plan_device_tables(const clr_grouped_problem *problem, const clr_target *target,
                            bool for_strips, clr_table_plan *plan) {
    clr_plan_tables(problem, target, for_strips, plan);
    const i64 column_results = plan->groups * problem->output_count;
    if (for_strips) plan->columns = greater(4 * plan->tile_items / greater(column_results, 4), 1);
}

/* A GPU finds an extreme 32 bits at a time, in a round through the rows for each. */
bool clr_needs_round(const clr_grouped_problem *problem, const clr_target *target, int round) {
    const cell_form *form = &problem->form;
    if (!target->groups || !(form->fields & FIELDS_OF_KEYS)) return false;
    if (round == ROUND_KEY_LOW) return form->element != TYPE_F32;
    return form->position && (round == ROUND_POSITION_LOW || problem->rows.items > UINT32_MAX);
}

/* ---- Near cells: those that a GPU's work-group keeps in local memory ---- */

static int near_capacity_words(const clr_target *target) {
    const i64 bytes = lesser(target->limits.local_bytes, MOST_NEAR_BYTES) - CLR_SPARE_LOCAL_BYTES;
    return target->groups ? (int)greater(bytes / 8, 1) : 0;
}

static int near_cell_words(const cell_form *form) {
    return form->words - (form->fields & FIELDS_OF_SUMS ? form->spare_limbs : 0);
}

static i64 near_capacity_cells(const clr_target *target, const cell_form *form) {
    return near_capacity_words(target) / near_cell_words(form);
}

/* Whether every cell is to be near, reached or not. That pays only for a table that needs carries,
 * which it then needs less often. */
static bool stays_near(const clr_target *target, const table_form *table) {
    return table->form.spare_limbs && table->cells <= near_capacity_cells(target, &table->form);
}

i64 clr_rows_between_carries(const clr_target *target, const table_form *table) {
    return stays_near(target, table) ? NEAR_CARRY_ROWS : CARRY_ROWS;
}

/* One work-group can reach at most `reached` cells. */
static void choose_near_cells(const clr_target *target, i64 reached, tile_job *j) {
    const i64 room = near_capacity_cells(target, &j->table.form);
    if (stays_near(target, &j->table)) reached = room;
    j->near_words = (u32)near_cell_words(&j->table.form);
    j->near_cells = (u32)lesser(room, lesser(reached, j->table.cells));
    j->near_inverse = (u32)divide_up((i64)1 << 32, greater(j->near_cells, 1));
    j->near_copies = 1;
    while (j->near_copies < MOST_NEAR_COPIES && (i64)j->near_cells * j->near_copies * 2 <= room)
        j->near_copies *= 2;
}

/* ---- Programs ---- */

clr_grouped_kernel clr_choose_adding(const clr_grouped_problem *problem, const clr_target *target) {
    if (!target->groups) return CLR_IN_SLICES;
    return clr_holds_sums(problem, target) ? CLR_BY_COLUMNS : CLR_IN_STRETCHES;
}

/* A moment has the degree of its highest sum, and one with weights is multiplied by their sum. */
int clr_degree_to_finish(const clr_grouped_problem *problem) {
    const int fields = problem->form.fields;
    int degree = 0;
    while (exceeds_degree(fields, degree)) degree++;
    if (is_weighted(fields) && degree > 2) degree++;
    for (int k = 0; k < problem->output_count; k++)
        if (SQUARES_MOMENTS(problem->outputs[k].formula)) return 2 * degree;
    return degree;
}

/* Each degree takes the digits of an operand and 6 more, as bignum.h explains. A double may lie far
 * from the data: it is added to a sum as `initial`, or taken from the weights as `ddof`. */
int clr_digits_to_finish(const clr_grouped_problem *problem) {
    const cell_form *form = &problem->form;
    const int degree = clr_degree_to_finish(problem), few = CLR_DIGITS_OF_DEGREE(1);
    int span = 0;
    for (int k = 0; k < OPERANDS; k++) span = (int)greater(span, form->exponent_span[k]);
    const int needed = degree * ((span + 95) / 32 + 6);
    const bool meets_double =
        problem->outputs[0].has_initial ? degree > 1 : is_weighted(form->fields) && degree > 2;
    return needed <= few && !meets_double ? few : (int)greater(needed, CLR_WIDE_DIGITS);
}

/* The commonest fields have programs of their own, and so do all where a cell is held in registers.
 * The other programs serve a family each, so that no call pays for the code of another family. */
static void define_fields(dev_program *program, clr_grouped_kernel kernel, int fields) {
    const int of_shape = FIELDS_OF_KURTOSIS & ~FIELDS_OF_VAR, of_weights = FIELD_WEIGHTS | FIELD_W;
    const bool fixed =
        kernel > CLR_IN_STRETCHES || fields == FIELDS_OF_SUM || fields == FIELDS_OF_MEAN;
    const int left_out =
        (fields & of_shape ? 0 : of_shape) | (fields & of_weights ? 0 : of_weights);
    clr_define(program, "FIELDS", fixed ? fields : (2 * FIELD_PAIRS - 1) & ~left_out);
    if (CLR_ADDS(kernel)) clr_define(program, "FIXED_FIELDS", fixed);
}

/* The entry of a kernel that profile() names is completed as in "grouped_vector_slice". */
static const struct {
    const char *const *source;
    const char *entry;
} KERNELS[] = {
    [CLR_IN_SLICES] = {clr_source_grouped_add, "slice"},
    [CLR_IN_STRETCHES] = {clr_source_grouped_add, "workgroup"},
    [CLR_BY_COLUMNS] = {clr_source_grouped_add, "workgroup"},
    [CLR_SURVEY] = {clr_source_grouped_survey, "grouped_survey"},
    [CLR_UPKEEP] = {clr_source_grouped_upkeep, "grouped_upkeep"},
    [CLR_BINS] = {clr_source_grouped_bins, "grouped_bins"},
    [CLR_FINISH] = {clr_source_grouped_finish, "grouped_finish"},
    [CLR_STRIP] = {clr_source_grouped_strip, "workgroup_strip"},
};

void clr_describe_grouped(const clr_target *target, const cell_form *form,
                          clr_grouped_kernel kernel, int big_digits, dev_program *program) {
    const bool adds = CLR_ADDS(kernel), is_named = adds || kernel == CLR_STRIP;
    const char *prefix = target->vector ? "grouped_vector_" : "grouped_scalar_";
    /* A CPU's work-groups have one work-item. */
    clr_describe_program(program, KERNELS[kernel].source, is_named ? prefix : "",
                         target->groups ? clr_fit_group(&target->limits, 0) : 1);
    stpcpy(strchr(program->entry, '\0'), KERNELS[kernel].entry);
    if (kernel == CLR_FINISH) clr_define(program, "CLR_BIG_DIGITS", big_digits);
    if (!is_named && kernel != CLR_SURVEY) return;

    clr_define(program, "ELEMENT", is_named ? form->element : FLOAT_OF(form->element));
    if (kernel != CLR_STRIP) clr_define(program, "VECTOR_LOADS", target->vector);
    if (!is_named) return;

    clr_define_word(program, "NAME", program->entry);
    define_fields(program, kernel, form->fields);
    if (!adds) return;

    clr_define(program, "SHARES_TABLE", target->groups);
    clr_define(program, "NEAR_WORDS", near_capacity_words(target));
    /* A device without fp64 does without 64-bit atomics too, so tests can pretend to lack both. */
    clr_define(program, "NARROW_ATOMICS", target->groups && !target->limits.fp64);
    clr_define(program, "UNLABELLED", kernel == CLR_BY_COLUMNS);
}

/* ---- Sharing out ---- */

static i64 groups_to_fill(const clr_target *target) {
    return (i64)target->limits.compute_units * GROUPED_GROUPS_PER_UNIT;
}

/* Each work-group takes a stretch of the elements: whole rounds of wide loads. */
static i64 share_survey(const clr_target *target, int group_items, tile_job *j) {
    const i64 items = (i64)j->outer * j->inner, round = (i64)group_items * LOAD_WIDTH;
    const i64 least = (i64)group_items * GROUPED_ITEMS_PER_MEMBER;
    const i64 wanted = greater(divide_up(items, groups_to_fill(target)), least);
    j->span = (u32)(divide_up(wanted, round) * round);
    return divide_up(items, j->span);
}

static i64 share_in_stretches(const clr_target *target, int group_items, tile_job *j) {
    const i64 groups = share_survey(target, group_items, j);
    const i64 columns_reached = j->span / j->inner + 2;
    const bool columns_apart = j->rows_inner && j->group_step == 1;
    choose_near_cells(target, columns_apart ? columns_reached * j->groups : j->table.cells, j);
    return groups;
}

static i64 share_in_slices(tile_job *j) {
    const i64 rows = j->rows_inner ? j->inner : j->outer;
    j->span = (u32)divide_up(rows, (i64)j->table.copies * LOAD_WIDTH) * LOAD_WIDTH;
    return j->table.copies;
}

static i64 share_by_columns(const clr_target *target, int group_items, tile_job *j) {
    const i64 rows = j->rows_inner ? j->inner : j->outer;
    const i64 columns = j->rows_inner ? j->outer : j->inner;
    const i64 members = groups_to_fill(target) * group_items;
    const i64 wanted = lesser(members / columns, divide_up(rows, LEAST_HELD_ROWS));
    j->span = (u32)greater(wanted, divide_up(rows, DIGIT_TERMS - LOAD_WIDTH));
    const i64 reached = j->rows_inner ? group_items / j->span + 2 : columns;
    choose_near_cells(target, j->rows_inner || columns < group_items ? reached : 0, j);
    return divide_up(columns * j->span, group_items);
}

/* A GPU's neighbouring work-items take neighbouring items, and a CPU's each take a long run. */
static i64 span_of(const clr_target *target, i64 items) {
    return target->groups ? 1 : divide_up(items, groups_to_fill(target));
}

static i64 share_upkeep(const clr_target *target, int group_items, upkeep_job *j) {
    j->span = span_of(target, j->items);
    if (j->upkeep == UPKEEP_LABEL) j->span = greater(j->span, LOAD_WIDTH); /* to share a search */
    return divide_up(j->items, j->span * group_items);
}

static i64 share_bins(const clr_target *target, int group_items, bins_job *j) {
    j->span = (u32)span_of(target, j->items);
    return divide_up(j->items, (i64)j->span * group_items);
}

static i64 share_finish(const clr_target *target, int group_items, finish_job *j) {
    const i64 members = (i64)target->limits.compute_units * FINISH_ITEMS_PER_UNIT;
    j->span = (u32)greater(span_of(target, j->table.cells), j->table.cells / members);
    return divide_up(j->table.cells, (i64)j->span * group_items);
}

i64 clr_share_grouped(const clr_target *target, clr_grouped_kernel kernel, int group_items,
                      void *job) {
    switch (kernel) {
    case CLR_IN_SLICES: return share_in_slices(job);
    case CLR_IN_STRETCHES: return share_in_stretches(target, group_items, job);
    case CLR_BY_COLUMNS: return share_by_columns(target, group_items, job);
    case CLR_SURVEY: return share_survey(target, group_items, job);
    case CLR_UPKEEP: return share_upkeep(target, group_items, job);
    case CLR_BINS: return share_bins(target, group_items, job);
    case CLR_FINISH: return share_finish(target, group_items, job);
    default: return divide_up(((strip_job *)job)->finish.table.cells, group_items);
    }
}

#include "run/grouped/programs.h"

#include <stdio.h>
#include <string.h>

#include "kernels/grouped/tuning.h"
#include "plan/pretend.h"
#include "run/reduce/run.h"

extern const char *const clr_source_grouped_add[], *const clr_source_grouped_upkeep[];
extern const char *const clr_source_grouped_finish[], *const clr_source_grouped_order[];

#define ORDERED_NAME "workgroup_ordered"

/* A sum of so many limbs has 27 digits, and a correlation the square of that times a count, and six
 * more to round it. A sum and any double need 67. */
enum { FEW_LIMBS = 48, FEW_DIGITS = 72, SPARE_LOCAL_BYTES = 256 };

/* Only a built kernel can tell how large its work-groups may be. A CPU's have one work-item. */
static clr_status find_kernel(const clr_grouped_launcher *l, const char *const *source,
                              const char *entry, const char *defines, dev_kernel **kernel,
                              int *group_items) {
    clr_grouped_run *run = l->run;
    dev_program program = {.source = source,
                           .flushes_subnormals = clr_pretence.flush_subnormals > 0};
    stpcpy(program.entry, entry);
    *group_items = 2 * (run->target.groups ? clr_fit_group(&run->target.limits, 0) : 1);
    do {
        *group_items /= 2;
        (void)snprintf(program.options, sizeof program.options, " -DGROUP=%d%s", *group_items,
                       defines);
        CLR_TRY(dev_kernel_for(l->stream, &program, kernel, run->error));
    } while (*group_items > 1 && dev_kernel_group_limit(*kernel) < *group_items);
    return dev_check_kernel(l->stream, *kernel, clr_try_grouped, run, run->error);
}

/* The elements to a work-group, or to a slice of a survey: whole rounds of wide loads. */
static u32 stretch_of(const clr_target *target, const tile_job *j, int group_items) {
    const i64 items = (i64)j->outer * j->inner, round = (i64)group_items * LOAD_WIDTH;
    const i64 even = divide_up(items, (i64)target->limits.compute_units * GROUPED_GROUPS_PER_UNIT);
    return (u32)(divide_up(greater(even, (i64)group_items * GROUPED_ITEMS_PER_MEMBER), round) *
                 round);
}

static int near_capacity(const clr_target *target) {
    const i64 bytes = lesser(target->limits.local_bytes, MOST_NEAR_BYTES) - SPARE_LOCAL_BYTES;
    return target->groups ? (int)greater(bytes / 8, 1) : 0;
}

static int near_words_of(const cell_form *form) {
    return form->words - (form->fields & FIELDS_OF_SUMS ? form->spare_limbs : 0);
}

static i64 near_room(const clr_target *target, const cell_form *form) {
    return near_capacity(target) / near_words_of(form);
}

/* Only a table that needs carries is worth keeping near beyond the cells that are reached. */
static bool stays_near(const clr_target *target, const table_form *table) {
    return table->form.spare_limbs && table->cells <= near_room(target, &table->form);
}

i64 clr_rows_between_carries(const clr_target *target, const table_form *table) {
    return stays_near(target, table) ? NEAR_CARRY_ROWS : CARRY_ROWS;
}

static void choose_near_cells(const clr_target *target, i64 reached, tile_job *j) {
    const i64 room = near_room(target, &j->table.form);
    if (stays_near(target, &j->table)) reached = room;
    j->near_words = (u32)near_words_of(&j->table.form);
    j->near_cells = (u32)lesser(room, lesser(reached, j->table.cells));
    j->near_inverse = (u32)divide_up((i64)1 << 32, greater(j->near_cells, 1));
    j->near_copies = 1;
    while (j->near_copies < MOST_NEAR_COPIES && (i64)j->near_cells * j->near_copies * 2 <= room)
        j->near_copies *= 2;
}

/* Each of these four says how a tile is shared out, and returns the number of work-groups. */
static i64 share_among_slices(tile_job *j) {
    const i64 rows = j->rows_inner ? j->inner : j->outer;
    j->span = (u32)divide_up(rows, (i64)j->table.copies * LOAD_WIDTH) * LOAD_WIDTH;
    return j->table.copies;
}

static i64 share_in_stretches(const clr_target *target, int group_items, tile_job *j) {
    j->span = stretch_of(target, j, group_items);
    const i64 columns_reached = j->span / j->inner + 2;
    const bool apart = j->rows_inner && j->group_step == 1;
    choose_near_cells(target, apart ? columns_reached * j->groups : j->table.cells, j);
    return divide_up((i64)j->outer * j->inner, j->span);
}

static i64 share_by_columns(const clr_target *target, int group_items, tile_job *j) {
    const i64 rows = j->rows_inner ? j->inner : j->outer;
    const i64 columns = j->rows_inner ? j->outer : j->inner;
    const i64 members = (i64)target->limits.compute_units * GROUPED_GROUPS_PER_UNIT * group_items;
    const i64 wanted = lesser(members / columns, divide_up(rows, LEAST_ANCHORED_ROWS));
    j->span = (u32)greater(wanted, divide_up(rows, ANCHORED_TERMS - LOAD_WIDTH));
    const i64 reached = j->rows_inner ? group_items / j->span + 2 : columns;
    choose_near_cells(target, j->rows_inner || columns < group_items ? reached : 0, j);
    return divide_up(columns * j->span, group_items);
}

static i64 share_in_order(int group_items, tile_job *j) {
    _Static_assert(ORDERED_PLACES_PER_MEMBER <= ANCHORED_TERMS, "a run needs one deposit");
    j->span = ORDERED_PLACES_PER_MEMBER;
    return divide_up(divide_up(ORDER_PLACES(j->outer, j->groups), j->span) * j->inner, group_items);
}

/* Whether the kernel is that of ordered.h. It has no near cells, so it would overflow a table that
 * relies on those for its carries. */
static bool takes_order(const clr_grouped_run *run, const tile_job *j) {
    const dev_limits *limits = &run->target.limits;
    if (!run->target.groups || !limits->fp64 || !j->label_bytes || j->rows_inner ||
        !CAN_ANCHOR(j->table.form.element, j->table.form.fields) ||
        stays_near(&run->target, &j->table))
        return false;
    return run->orders_rows ||
           (j->inner >= LEAST_ORDERED_COLUMNS && j->outer / LEAST_ORDERED_GROUP_ROWS >= j->groups &&
            j->groups >= (i64)limits->compute_units * LEAST_ORDERED_GROUPS_PER_UNIT &&
            (i64)j->outer * 16 <= limits->max_allocation_bytes);
}

static clr_status order_rows(clr_grouped_launcher *l, tile_job j) {
    clr_error *error = l->run->error;
    const i64 counters = ORDER_PLACES(j.outer, j.groups) + LOAD_WIDTH + j.groups + 1;
    upkeep_job clear = {.items = divide_up(counters, 2), .upkeep = UPKEEP_CLEAR};
    dev_kernel *kernel = NULL;
    int group_items = 0;
    CLR_TRY(find_kernel(l, clr_source_grouped_order, "grouped_order", "", &kernel, &group_items));
    CLR_TRY(dev_scratch(l->stream, SLOT_ORDER, clear.items * 8, &l->memories[CLR_ORDER], error));
    CLR_TRY(clr_launch_upkeep(l, &clear, l->memories[CLR_ORDER], NULL));
    const dev_memory memories[] = {l->memories[TILE_LABELS], l->memories[CLR_ORDER]};
    for (j.round = 0; j.round < ORDER_STEPS; j.round++) {
        const i64 items =
            j.round == ORDER_START ? divide_up(j.groups, ORDER_SHARE_GROUPS) : j.outer;
        CLR_TRY(dev_launch(l->stream, kernel, divide_up(items, group_items), group_items, memories,
                           2, &j, sizeof j, error));
    }
    return CLR_OK;
}

clr_status clr_launch_add(clr_grouped_launcher *l, tile_job *j) {
    const clr_target *target = &l->run->target;
    const cell_form *form = &j->table.form;
    const bool unlabelled = clr_is_anchored(&l->run->problem, target),
               ordered = takes_order(l->run, j);
    const bool fixed =
        unlabelled || ordered || form->fields == FIELDS_OF_SUM || form->fields == FIELDS_OF_MEAN;
    char *name = l->run->report.kernel, defines[192];
    stpcpy(stpcpy(name, target->vector ? "grouped_vector_" : "grouped_scalar_"),
           ordered          ? ORDERED_NAME
           : target->groups ? "workgroup"
                            : "slice");
    l->run->report.vector_width = target->vector && j->dense ? LOAD_WIDTH : 1;
    /* A device without fp64 does without 64-bit atomics too, so tests can pretend to lack both. */
    (void)snprintf(defines, sizeof defines,
                   " -DNAME=%s -DELEMENT=%d -DFIELDS=%d -DVECTOR_LOADS=%d -DSHARES_TABLE=%d"
                   " -DNEAR_WORDS=%d -DNARROW_ATOMICS=%d -DUNLABELLED=%d -DORDERED=%d",
                   name, form->element, fixed ? form->fields : 0, target->vector, target->groups,
                   near_capacity(target), target->groups && !target->limits.fp64, unlabelled,
                   ordered);
    dev_kernel *kernel = NULL;
    int group_items = 0;
    CLR_TRY(find_kernel(l, clr_source_grouped_add, name, defines, &kernel, &group_items));

    if (ordered) CLR_TRY(order_rows(l, *j));
    const i64 groups = unlabelled       ? share_by_columns(target, group_items, j)
                       : ordered        ? share_in_order(group_items, j)
                       : target->groups ? share_in_stretches(target, group_items, j)
                                        : share_among_slices(j);
    return dev_launch(l->stream, kernel, groups, group_items, l->memories, CLR_ORDER + 1, j,
                      sizeof *j, l->run->error);
}

bool clr_needs_order(const dev_program *program) {
    return program->source == clr_source_grouped_order || strstr(program->entry, ORDERED_NAME);
}

clr_status clr_launch_survey(const clr_grouped_launcher *l, tile_job *j) {
    char defines[64];
    (void)snprintf(defines, sizeof defines, " -DELEMENT=%d -DVECTOR_LOADS=%d",
                   j->table.form.element, l->run->target.vector);
    dev_kernel *kernel = NULL;
    int group_items = 0;
    CLR_TRY(find_kernel(l, clr_source_grouped_survey, "grouped_survey", defines, &kernel,
                        &group_items));
    j->span = stretch_of(&l->run->target, j, group_items);
    return dev_launch(l->stream, kernel, divide_up((i64)j->outer * j->inner, j->span), group_items,
                      l->memories, CLR_TABLE + 1, j, sizeof *j, l->run->error);
}

/* A GPU's neighbouring work-items take neighbouring items, and a CPU's each take a long run. */
static i64 span_of(const clr_target *target, i64 items) {
    if (target->groups) return 1;
    return divide_up(items, (i64)target->limits.compute_units * GROUPED_GROUPS_PER_UNIT);
}

clr_status clr_launch_upkeep(const clr_grouped_launcher *l, upkeep_job *j, dev_memory memory,
                             dev_memory offsets) {
    dev_kernel *kernel = NULL;
    int group_items = 0;
    CLR_TRY(find_kernel(l, clr_source_grouped_upkeep, "grouped_upkeep", "", &kernel, &group_items));
    j->span = span_of(&l->run->target, j->items);
    if (j->upkeep == UPKEEP_LABEL) j->span = greater(j->span, LOAD_WIDTH); /* to share a search */
    const dev_memory memories[] = {memory, offsets};
    return dev_launch(l->stream, kernel, divide_up(j->items, j->span * group_items), group_items,
                      memories, 2, j, sizeof *j, l->run->error);
}

/* A GPU sets aside the stack of every work-item that it could hold, so small numbers matter. */
bool clr_needs_widest_numbers(const clr_grouped_run *run) {
    bool widest = run->widest_numbers;
    for (int of = 0; of < CELL_SUMS; of++) widest |= run->problem.form.sums[of].limbs > FEW_LIMBS;
    return widest;
}

clr_status clr_launch_finish(const clr_grouped_launcher *l, finish_job *j, dev_memory results) {
    char defines[64];
    (void)snprintf(defines, sizeof defines, " -DCLR_BIG_DIGITS=%d",
                   clr_needs_widest_numbers(l->run) ? CLR_WIDEST_DIGITS : FEW_DIGITS);
    dev_kernel *kernel = NULL;
    int group_items = 0;
    CLR_TRY(find_kernel(l, clr_source_grouped_finish, "grouped_finish", defines, &kernel,
                        &group_items));
    const clr_target *target = &l->run->target;
    const i64 members = (i64)target->limits.compute_units * FINISH_ITEMS_PER_UNIT;
    j->span = (u32)greater(span_of(target, j->table.cells), j->table.cells / members);
    const dev_memory memories[] = {l->memories[CLR_TABLE], results};
    return dev_launch(l->stream, kernel, divide_up(j->table.cells, (i64)j->span * group_items),
                      group_items, memories, 2, j, sizeof *j, l->run->error);
}

clr_status clr_run_strip(const clr_grouped_launcher *l, strip_job *j, dev_memory results,
                         bool *marked) {
    clr_grouped_run *run = l->run;
    char *name = run->report.kernel, defines[128];
    stpcpy(stpcpy(name, run->target.vector ? "grouped_vector_" : "grouped_scalar_"),
           "workgroup_strip");
    (void)snprintf(defines, sizeof defines, " -DNAME=%s -DELEMENT=%d -DFIELDS=%d", name,
                   run->problem.form.element, run->problem.form.fields);
    dev_kernel *kernel = NULL;
    int group_items = 0;
    CLR_TRY(find_kernel(l, clr_source_grouped_strip, name, defines, &kernel, &group_items));
    dev_memory memories[] = {l->memories[TILE_X],
                             l->memories[TILE_Y],
                             l->memories[TILE_MASK],
                             l->memories[TILE_LABELS],
                             results,
                             NULL};
    CLR_TRY(dev_readback(l->stream, &memories[5], run->error));
    j->note_tag = clr_new_note_tag();
    j->one = 1;
    CLR_TRY(dev_launch(l->stream, kernel, divide_up(j->finish.table.cells, group_items),
                       group_items, memories, 6, j, sizeof *j, run->error));
    const void *slots = NULL;
    CLR_TRY(dev_readback_read(l->stream, NOTES * sizeof(u64), &slots, run->error));
    *marked = clr_read_notes(j->note_tag, slots) >> NOTE_UNPROVEN & 1;
    return CLR_OK;
}

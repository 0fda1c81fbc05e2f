#include "plan/grouped/tables.h"

#include "kernels/grouped/tuning.h"
#include "plan/pretend.h"

static int workers_of(const clr_target *target) {
    if (target->on_host) return (int)greater(target->threads, 1);
    return target->groups ? 1 : target->limits.compute_units;
}

static double items_of(const clr_grouped_problem *problem) {
    return (double)problem->rows.items * (double)problem->columns.items;
}

bool clr_holds_sums(const clr_grouped_problem *problem, const clr_target *target) {
    return target->groups && target->limits.fp64 && problem->request->domain != CLR_BY_GROUPS &&
           ADDS_IN_DIGITS(problem->form.fields);
}

bool clr_repays_survey(const clr_grouped_problem *problem, const clr_target *target) {
    if (!clr_can_narrow(problem) || problem->groups == 0) return false;
    const double words = (double)problem->groups * problem->form.words;
    const i64 columns = problem->rows_inner && target->on_host ? 1 : problem->columns.items;
    if (clr_holds_sums(problem, target)) return columns > FEW_COLUMNS;
    if (target->groups)
        return problem->form.element != TYPE_F32 ||
               words * (double)columns * 8 * UNSURVEYED_NEAR_COPIES >
                   (double)lesser(target->limits.local_bytes, MOST_NEAR_BYTES);
    return words * (double)columns * 8 > UNSURVEYED_TABLE_BYTES ||
           words * UNSURVEYED_ITEMS_PER_WORD * workers_of(target) > (double)problem->rows.items;
}

static i64 table_budget(const clr_grouped_problem *problem, const clr_target *target) {
    const i64 outputs = problem->groups * problem->columns.items;
    i64 bytes = lesser(TABLE_BYTES + TABLE_BYTES_PER_OUTPUT * lesser(outputs, MOST_TABLE_BYTES),
                       MOST_TABLE_BYTES);
    if (problem->request->sink) bytes /= SINK_TABLE_DIVISOR;
    if (!target->on_host) bytes = lesser(bytes, target->limits.max_allocation_bytes / 2);
    if (!target->on_host) bytes = lesser(bytes, target->limits.memory_bytes / 8);
    const i64 pretended = clr_pretence.max_allocation_bytes;
    return pretended > 0 ? lesser(bytes, pretended / 2) : bytes;
}

i64 clr_tile_items(const clr_target *target) {
    const i64 bytes = target->limits.max_allocation_bytes / 2, widest_item_bytes = 32;
    const i64 items = target->on_host
                          ? GROUPED_HOST_TILE_ITEMS
                          : lesser(GROUPED_GATHERED_TILE_ITEMS, bytes / widest_item_bytes);
    return clr_pretence.tile_items > 0 ? lesser(items, clr_pretence.tile_items) : items;
}

i64 clr_in_place_items(const clr_target *target) {
    if (clr_pretence.tile_items > 0) return clr_tile_items(target);
    if (target->on_host) return GROUPED_SHARE_ITEMS;
    return lesser((i64)target->limits.compute_units * GROUPED_TILE_ITEMS_PER_UNIT, 1 << 28);
}

/* A tile has all of a table's columns, and is to have enough rows beside them. */
static i64 choose_columns(const clr_grouped_problem *problem, const clr_target *target,
                          const clr_table_plan *plan, i64 column_bytes, i64 budget_bytes) {
    const i64 rows = lesser(greater(problem->rows.items, 1), problem->rows_inner ? 256 : 2);
    i64 columns = lesser(plan->tile_items / rows, budget_bytes / column_bytes);
    if (target->on_host) {
        const i64 cached = CACHED_TABLE_BYTES / 2 / column_bytes;
        const bool apart = problem->rows_inner && problem->columns.items >= FEW_COLUMNS;
        const i64 shared = problem->columns.items / (2 * plan->threads);
        const i64 brief = TABLE_EACH_ITEMS / greater(problem->rows.items, 1);
        columns = lesser(columns, greater(lesser(cached, lesser(shared, brief)),
                                          apart ? 1 : LEAST_TABLE_COLUMNS));
    }
    return greater(lesser(columns, problem->columns.items), 1);
}

void clr_plan_tables(const clr_grouped_problem *problem, const clr_target *target, bool surveys,
                     clr_table_plan *plan) {
    const i64 budget_bytes = table_budget(problem, target), cell_bytes = problem->form.words * 8;
    const i64 groups = greater(problem->groups, 1), columns = problem->columns.items;
    const bool pretended = clr_pretence.share_items > 0;
    const double worth = surveys ? items_of(problem) / GROUPED_THREAD_ITEMS / 4
                                 : items_of(problem) / GROUPED_THREAD_ITEMS +
                                       (double)groups * (double)columns / GROUPED_THREAD_CELLS;
    const int workers =
        worth < workers_of(target) && !pretended ? (int)greater((i64)worth, 1) : workers_of(target);
    *plan = (clr_table_plan){.threads = target->on_host ? workers : 1,
                             .tile_items = clr_tile_items(target),
                             .in_place_items = clr_in_place_items(target)};
    plan->groups = surveys ? groups : greater(lesser(groups, budget_bytes / cell_bytes), 1);
    const i64 column_bytes = surveys ? 1 : plan->groups * cell_bytes;
    plan->columns = choose_columns(problem, target, plan, column_bytes, budget_bytes);

    const i64 table_bytes = plan->columns * column_bytes;
    const i64 affordable = greater(budget_bytes / table_bytes, 1);
    plan->table_each = target->on_host && plan->groups == groups && affordable >= workers &&
                       columns / plan->columns >= 2 * workers &&
                       problem->rows.items <= TABLE_EACH_ITEMS / plan->columns &&
                       table_bytes <= TABLE_EACH_ITEMS * 8;
    /* Clearing and merging a copy takes about as long as adding an element to each cell. */
    const i64 repaid = pretended ? workers : greater(problem->rows.items / plan->groups / 2, 1);
    plan->copies = plan->table_each ? 1 : (int)lesser(workers, lesser(affordable, repaid));
    plan->splits_sums = problem->request->domain == CLR_BY_GROUPS && columns == 1 &&
                        !plan->table_each && problem->form.fields == FIELDS_OF_SUM &&
                        TYPE_IS_FLOAT(problem->form.element) && groups <= MOST_SPLIT_GROUPS &&
                        problem->rows.items >= LEAST_SPLIT_ROWS * groups * plan->copies;
}

bool clr_next_table(const clr_grouped_problem *problem, const clr_target *target,
                    const clr_table_plan *plan, i64 end, clr_table *table) {
    table->first_group += table->groups;
    if (table->first_group >= problem->groups) {
        table->first_group = 0;
        table->first_column += table->columns.items;
    }
    if (table->first_column >= end) return false;
    table->groups = lesser(plan->groups, problem->groups - table->first_group);
    const clr_box_limits limits = {lesser(plan->columns, end - table->first_column),
                                   CLR_BOX_DIMENSIONS, INT64_MAX};
    clr_take_box(&problem->columns, table->first_column, limits, &table->columns);

    /* On a GPU, the same word of all cells lies together, so that the few limbs which most terms
     * reach stay in the cache. */
    const i64 cells = table->groups * table->columns.items, words = problem->form.words;
    table->form = (table_form){.form = problem->form,
                               .copy_step = clr_copy_words(cells, &problem->form),
                               .cell_step = target->groups ? 1 : words,
                               .word_step = target->groups ? cells : 1,
                               .cells = (u32)cells,
                               .copies = (u32)plan->copies};
    return true;
}

void clr_make_finish_job(const clr_grouped_problem *problem, const clr_table *table,
                         finish_job *j) {
    const bool groups_first = problem->groups_first;
    const i64 run = groups_first ? table->columns.items : table->groups;
    const i64 pitch = groups_first ? problem->columns.items : problem->groups;
    *j = (finish_job){.table = table->form,
                      .rows = problem->rows.items,
                      .gap = run == table->form.cells ? 0 : pitch - run,
                      .run = (u32)run,
                      .output_count = (u32)problem->output_count,
                      .skip_nan = problem->request->skip_nan};
    __builtin_memcpy(&j->ddof, &problem->request->ddof, sizeof j->ddof);
    const i64 first = groups_first ? table->first_group * pitch + table->first_column
                                   : table->first_column * pitch + table->first_group;
    for (int k = 0; k < problem->output_count; k++) {
        j->outputs[k] = problem->outputs[k];
        j->outputs[k].offset_bytes += first * TYPE_BYTES(j->outputs[k].type);
    }
}

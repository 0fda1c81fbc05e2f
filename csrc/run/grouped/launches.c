#include "run/grouped/launches.h"

#include <string.h>

#include "plan/grouped/programs.h"
#include "run/trials/trial.h"

static clr_status find_kernel(const clr_grouped_run *run, dev_program *program,
                              dev_kernel **kernel) {
    return clr_find_kernel(&run->runner, program, &clr_grouped_cases, run, kernel);
}

clr_status clr_queue_upkeep(clr_grouped_run *run, upkeep_job *j, dev_memory memory,
                            dev_memory offsets) {
    dev_program program;
    dev_kernel *kernel = NULL;
    clr_upkeep_program(&run->runner.target, &program);
    CLR_TRY(find_kernel(run, &program, &kernel));
    const i64 groups = clr_share_upkeep(&run->runner.target, program.group_items, j);
    const dev_memory arguments[] = {memory, offsets};
    return CLR_QUEUE_LAUNCH(&run->runner, kernel, groups, arguments, j);
}

/* Lists the tile's rows by group, in `*order`. grouped_order.cl has its layout. */
static clr_status queue_ordering(clr_grouped_run *run, tile_job j, dev_memory *order) {
    dev_program program;
    dev_kernel *kernel = NULL;
    clr_order_program(&run->runner.target, &program);
    CLR_TRY(find_kernel(run, &program, &kernel));
    const i64 counters = ORDER_PLACES(j.outer, j.groups) + LOAD_WIDTH + j.groups + 1;
    upkeep_job clear = {.items = divide_up(counters, 2), .upkeep = UPKEEP_CLEAR};
    CLR_TRY(clr_scratch(&run->runner, CLR_SLOT_ORDER, clear.items * 8, order));
    CLR_TRY(clr_queue_upkeep(run, &clear, *order, NULL));
    const dev_memory arguments[] = {run->device.tile[TILE_LABELS], *order};
    for (j.round = 0; j.round < ORDER_STEPS; j.round++) {
        const i64 items =
            j.round == ORDER_START ? divide_up(j.groups, ORDER_SHARE_GROUPS) : j.outer;
        CLR_TRY(CLR_QUEUE_LAUNCH(&run->runner, kernel, divide_up(items, program.group_items),
                                 arguments, &j));
    }
    return CLR_OK;
}

#define TILE_ARGUMENTS(tile) (tile)[TILE_X], (tile)[TILE_Y], (tile)[TILE_MASK], (tile)[TILE_LABELS]

clr_status clr_queue_add(clr_grouped_run *run, tile_job *j) {
    const clr_target *target = &run->runner.target;
    const clr_adding adding = clr_choose_adding(&run->problem, target, j, run->always_orders);
    dev_program program;
    dev_kernel *kernel = NULL;
    dev_memory order = NULL;
    clr_add_program(target, &j->table.form, adding, &program);
    CLR_TRY(find_kernel(run, &program, &kernel));
    stpcpy(run->report.kernel, program.entry);
    run->report.vector_width = target->vector && j->dense ? LOAD_WIDTH : 1;
    if (adding == CLR_IN_ORDER) CLR_TRY(queue_ordering(run, *j, &order));
    const i64 groups = clr_share_add(target, adding, program.group_items, j);
    const dev_memory arguments[] = {TILE_ARGUMENTS(run->device.tile), run->device.table, order};
    return CLR_QUEUE_LAUNCH(&run->runner, kernel, groups, arguments, j);
}

clr_status clr_queue_survey(clr_grouped_run *run, tile_job *j) {
    dev_program program;
    dev_kernel *kernel = NULL;
    clr_survey_program(&run->runner.target, &j->table.form, &program);
    CLR_TRY(find_kernel(run, &program, &kernel));
    const i64 groups = clr_share_survey(&run->runner.target, program.group_items, j);
    const dev_memory arguments[] = {TILE_ARGUMENTS(run->device.tile), run->device.table};
    return CLR_QUEUE_LAUNCH(&run->runner, kernel, groups, arguments, j);
}

clr_status clr_queue_finish(clr_grouped_run *run, finish_job *j, dev_memory results) {
    dev_program program;
    dev_kernel *kernel = NULL;
    clr_finish_program(&run->runner.target, clr_has_widest_numbers(run), &program);
    CLR_TRY(find_kernel(run, &program, &kernel));
    const i64 groups = clr_share_finish(&run->runner.target, program.group_items, j);
    const dev_memory arguments[] = {run->device.table, results};
    return CLR_QUEUE_LAUNCH(&run->runner, kernel, groups, arguments, j);
}

clr_status clr_queue_strip(clr_grouped_run *run, strip_job *j, dev_memory results) {
    dev_program program;
    dev_kernel *kernel = NULL;
    dev_memory notes = NULL;
    clr_strip_program(&run->runner.target, &run->problem.form, &program);
    CLR_TRY(find_kernel(run, &program, &kernel));
    stpcpy(run->report.kernel, program.entry);
    CLR_TRY(dev_readback(run->runner.stream, &notes, run->runner.error));
    j->note_tag = clr_new_note_tag();
    j->one = 1;
    const i64 groups = divide_up(j->finish.table.cells, program.group_items);
    const dev_memory arguments[] = {TILE_ARGUMENTS(run->device.tile), results, notes};
    return CLR_QUEUE_LAUNCH(&run->runner, kernel, groups, arguments, j);
}

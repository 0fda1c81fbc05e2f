/* From the records of the plain loops to a sink. The components of a complex output become x and y.
 */
#include "plan/statistics.h"
#include "run/reduce/engine.h"
#include "state/sink.h"

static void add_state(clr_sheet *sheet, const clr_problem *problem, i64 index,
                      const clr_exact *exact) {
    const clr_components how = problem->recipe.components;
    const bool is_complex = how == CLR_COMPONENTS_KEPT || how == CLR_COMPONENTS_CROSSED;
    const int component = (int)(index & is_complex);
    const bool is_dot = !is_complex && clr_takes_y(problem->request->statistics[0]);
    const int of = is_dot ? OF_XY : OF_X + component;
    const int slot = clr_slot_of(sheet, clr_key_of(sheet->sink, 0, index >> is_complex));
    if (component == 0) clr_sheet_words(sheet, PART_COUNT)[slot] += (u64)exact->count;
    if (exact->specials) {
        clr_sheet_words(sheet, PART_FLAGS)[slot] |= exact->specials << SPECIALS_SHIFT(of);
        return;
    }
    clr_add_big(sheet, slot, of, &exact->sum);
    clr_add_big(sheet, slot, OF_XX + component, &exact->squares);
}

clr_status clr_sink_outputs(const clr_run *run, const clr_plan *plan, const memories *m,
                            unsigned *notes) {
    clr_sink *sink = run->problem->request->sink;
    clr_sheet *sheet = clr_take_sheet(sink);
    if (!sheet) return clr_no_memory(run->runner.error);
    clr_exact exact;
    for (u32 output = 0; output < run->job.outputs; output++) {
        const i64 index = run->first_output + output;
        if (sink->taken[index]) continue;
        if (!plan->kernels->export(&run->job, m, output, &exact)) {
            *notes |= 1U << NOTE_UNPROVEN;
            break;
        }
        sink->taken[index] = true;
        if (exact.count > 0)
            add_state(sheet, run->problem, index, &exact);
        else
            sink->has_empty = true;
    }
    return clr_return_sheet(sheet, run->runner.error);
}

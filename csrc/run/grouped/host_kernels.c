/* setup.py compiles this file once for each instruction set, with KERNEL_SET defined. */
#include "kernels/grouped/cpu/vectors.h"

#define WANTED_LANES (REGISTER_BYTES / 8)
#include "kernels/base/choose_lanes_host.h"

#include "kernels/grouped/cpu/batches.h"
#include "kernels/grouped/cpu/cells.h"
#include "kernels/grouped/cpu/condense.h"
#include "kernels/grouped/cpu/runs.h"
#include "kernels/grouped/cpu/strips.h"

static extent survey(const tile_job *j, const u8 *items, int operand, extent e) {
    return survey_operand(j, items, operand, e);
}

extern const clr_grouped_vectors KERNEL_SET;
const clr_grouped_vectors KERNEL_SET = {
    LANES, sizeof(moments), add_run, condense, add_batches, survey, reduce_strip, finish_in_lanes};

/* setup.py compiles this file once for each instruction set, with KERNEL_SET defined. */
#include "kernels/grouped/cpu/vectors.h"

#define WANTED_LANES (REGISTER_BYTES / 8)
#include "kernels/base/choose_lanes_host.h"

#include "kernels/grouped/cpu/ball_cells.h"
#include "kernels/grouped/cpu/batches.h"
#include "kernels/grouped/cpu/bins.h"
#include "kernels/grouped/cpu/cells.h"
#include "kernels/grouped/cpu/condense.h"
#include "kernels/grouped/cpu/runs.h"
#include "kernels/grouped/cpu/split_sums.h"
#include "kernels/grouped/cpu/strips.h"

static extent survey(const tile_job *j, const u8 *items, int operand, extent e) {
    return survey_operand(j, items, operand, e);
}

extern const clr_grouped_vectors KERNEL_SET;
const clr_grouped_vectors KERNEL_SET = {.lanes = LANES,
                                        .state_bytes = sizeof(moments),
                                        .ball_cell_bytes = sizeof(ball_cell),
                                        .add_run = add_run,
                                        .condense = condense,
                                        .add_batches = add_batches,
                                        .add_to_split_sums = add_to_split_sums,
                                        .deposit_split_sums = deposit_split_sums,
                                        .survey = survey,
                                        .fit_line = fit_line,
                                        .label_in_bins = label_in_lanes,
                                        .reduce_strip = reduce_strip,
                                        .finish_cells = finish_in_lanes,
                                        .add_run_to_balls = add_run_to_balls,
                                        .finish_ball_cells = finish_ball_cells};

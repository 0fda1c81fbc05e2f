/* setup.py compiles this file once for each instruction set, with KERNEL_SET defined. */
#include "kernels/grouped/cpu/vectors.h"

/* Lanes have to be spelt as a number. */
#if REGISTER_BYTES == 64
#define LANES 8
#elif REGISTER_BYTES == 32
#define LANES 4
#else
#define LANES 2
#endif

#include "kernels/grouped/cpu/batches.h"
#include "kernels/grouped/cpu/cells.h"
#include "kernels/grouped/cpu/condense.h"
#include "kernels/grouped/cpu/runs.h"
#include "kernels/grouped/cpu/strips.h"

static extent survey(const tile_job *j, const u8 *items, int operand, extent e) {
    return survey_operand(j, items, operand, e);
}

extern const clr_grouped_vectors KERNEL_SET;
const clr_grouped_vectors KERNEL_SET = {LANES,     sizeof(moments), add_run,      condense,
                                        add_batch, survey,          reduce_strip, finish_in_lanes};

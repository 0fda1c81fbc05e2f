/* setup.py compiles this file once for each element type and instruction set, with STATE, ELEMENT
 * and KERNEL_SET defined. */
#include "kernels/reduce/cpu/picks/picks.h"

#define WANTED_LANES (REGISTER_BYTES / TYPE_BYTES(ELEMENT))
#include "kernels/base/choose_lanes_host.h"

#include "kernels/reduce/cpu/picks/columns.h"
#include "kernels/reduce/cpu/picks/rows.h"

extern const clr_picks KERNEL_SET;
const clr_picks KERNEL_SET = {LANES, in_rows, in_columns};

/* setup.py compiles this file once for each instruction set, with KERNEL_SET defined. */
#include "kernels/grouped/cpu/vectors.h"

#define WANTED_LANES (REGISTER_BYTES / 8)
#include "kernels/base/choose_lanes_host.h"

#include "state/frame_loops.h"

extern const clr_sheet_loops KERNEL_SET;
const clr_sheet_loops KERNEL_SET = {LANES, add_page, pack, unpack, add_frames};

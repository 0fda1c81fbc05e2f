/* The host's loops of selection. setup.py compiles this file once for each type of keys and
 * instruction set, with ELEMENT and KERNEL_SET defined. */
#include "kernels/base/portable.h"

#define WANTED_LANES (REGISTER_BYTES / 8) /* of doubles; keys have their own */
#include "kernels/base/choose_lanes_host.h"

#include "kernels/select/cpu/brackets.h"
#include "kernels/select/cpu/tiles.h"

extern const clr_select_loops KERNEL_SET;
const clr_select_loops KERNEL_SET = {NETWORK_ROWS * sizeof(key_vector),
                                     make_keys,
                                     transpose,
                                     select_in_tile,
                                     choose_brackets,
                                     sift,
                                     select_in_brackets};

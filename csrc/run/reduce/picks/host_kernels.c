/* setup.py compiles this file once for each element type and instruction set, with STATE, ELEMENT
 * and KERNEL_SET defined. */
#include "kernels/reduce/cpu/picks/picks.h"

/* Lanes have to be spelt as a number. */
#if REGISTER_BYTES / TYPE_BYTES(ELEMENT) >= 32
#define LANES 32
#elif REGISTER_BYTES / TYPE_BYTES(ELEMENT) == 16
#define LANES 16
#elif REGISTER_BYTES / TYPE_BYTES(ELEMENT) == 8
#define LANES 8
#elif REGISTER_BYTES / TYPE_BYTES(ELEMENT) == 4
#define LANES 4
#else
#define LANES 2
#endif

#include "kernels/reduce/cpu/picks/columns.h"
#include "kernels/reduce/cpu/picks/rows.h"

extern const clr_picks KERNEL_SET;
const clr_picks KERNEL_SET = {LANES, in_rows, in_columns};

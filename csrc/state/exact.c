/* The host's one build of the kernels' exact finishing. */
#include "state/exact.h"

#include <string.h>

#include "kernels/stats/exact_formulas.h"

uint64_t clr_exact_variance(const clr_exact *states, int components, double ddof, bool skip_nan,
                            bool root, int type, unsigned *notes) {
    u64 bits = 0;
    memcpy(&bits, &ddof, sizeof bits);
    return clr_exact_var(states, components, bits, skip_nan, root, type, notes);
}

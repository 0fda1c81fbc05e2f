/* Exact states on the host. */
#ifndef CLR_STATE_EXACT_H
#define CLR_STATE_EXACT_H

#include "kernels/stats/exact.h"

/* clr_exact_var(), with `ddof` as a number. */
uint64_t clr_exact_variance(const clr_exact *states, int components, double ddof, bool skip_nan,
                            bool root, int type, unsigned *notes);

/* Takes the states of a reduction in place of its results. `take` is called for each output that
 * has elements and each component, in any order, from several threads at once, and without Python's
 * GIL. If an output is computed over again, it is called again with the same state. `index` is the
 * output's position in C order times the components, plus the component. It returns false if it is
 * out of memory. */
typedef struct {
    bool (*take)(void *context, int64_t index, const clr_exact *state);
    void *context;
} clr_sink;

#endif

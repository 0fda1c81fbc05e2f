/* The host's build of the kernels. setup.py compiles this file once for each line of
 * specialisations.txt and each instruction set, with STATE, ELEMENT and KERNEL_SET defined. */
#include "plan/kernel_set.h"

#define WANTED_LANES SLICE_LANES(STATE, ELEMENT, REGISTER_BYTES)
#include "kernels/base/choose_lanes_host.h"

#include "kernels/reduce/cpu/slices.h"
#include "kernels/reduce/state/merge.h"

#if STATE_HAS(STATE, PICKS) && LANES > 1
#include "kernels/reduce/cpu/picks/traversals.h"
#define PICK_LANES (REGISTER_BYTES / TYPE_BYTES(ELEMENT))
#else
#define PICK_LANES 0
#define pick_in_rows(j, m) false
#define pick_in_columns(j, m) false
#endif
#if STATE_HAS(STATE, EXACT_TIER) && TYPE_IS_FLOAT(ELEMENT)
#include "kernels/reduce/cpu/condensed_host.h"
#else
#define condense_outputs(j, m) false
#endif
#if STATE_HAS(STATE, EXACT_TIER) || STATE_HAS(STATE, ADDITIVE)
#include "run/reduce/host_exact.h"
#define EXPORT export_output
#else
#define EXPORT NULL
#endif
#if STATE_HAS(STATE, EXACT_TIER)
#define REDO redo_marked
#else
#define REDO NULL
#endif

/* Merges all parts of `lanes` results, and delivers them. */
INLINE void finish_records(const job *j, memories m, u32 result, int lanes) {
    const int step = states_to_result(j);
    state states[2];
    for (int k = 0; k < step; k++)
        merge_parts(&states[k], j, m, 0, 1, (i64)result * step + k, step, lanes);
#if STATE_HAS(STATE, SPREADS)
    const outlet out = {j, m, result, lanes};
    if (step == 2) state_finish_pair(&states[0], &states[1], out);
#endif
    if (step == 1) finish_state(&states[0], j, &m, result, lanes);
}

INLINE void merge_records(const job *j, memories m, u32 output, int lanes) {
    state s;
    merge_parts(&s, j, m, 0, 1, output, 1, lanes);
    for (int lane = 0; lane < lanes; lane++)
        write_record(record_at(j, m, 0, output + lane), &s, lane);
}

static void rows(const job *j, const memories *m) {
    if (!pick_in_rows(j, m) && !condense_outputs(j, m)) slice_rows(j, m, 0);
}

static void columns(const job *j, const memories *m) {
    if (!pick_in_columns(j, m) && !condense_outputs(j, m)) slice_columns(j, m, 0);
}

static void merge(const job *j, const memories *m) {
    const u32 count = j->finish ? j->outputs / states_to_result(j) : j->outputs;
    for (u32 first = 0; first < count; first += LANES) {
        const int lanes = (int)lesser(LANES, count - first);
        if (j->finish)
            finish_records(j, *m, first, lanes);
        else
            merge_records(j, *m, first, lanes);
    }
}

extern const clr_kernel_set KERNEL_SET;
const clr_kernel_set KERNEL_SET = {STATE, ELEMENT, LANES, PICK_LANES, sizeof(record),
                                   rows,  columns, merge, EXPORT,     REDO};

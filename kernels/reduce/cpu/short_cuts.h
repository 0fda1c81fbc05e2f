/* The short cuts that this build of the CPU-shaped traversals has. Each of the others becomes a
 * stand-in that leaves all terms to the general loops of runs.h. */
#ifndef CLR_KERNELS_REDUCE_CPU_SHORT_CUTS_H
#define CLR_KERNELS_REDUCE_CPU_SHORT_CUTS_H

#include "kernels/reduce/cpu/runs.h"
#include "kernels/reduce/cpu/x86/inexact_flag.h"

/* A device builds only the short cut that its launch asks for. The host looks at the job. */
#if ON_DEVICE
#define MAY_USE(feature, traversal) (FEATURES & (feature) && TRAVERSAL == (traversal))
#define USES(j, feature) ((FEATURES & (feature)) != 0)
#else
#define MAY_USE(feature, traversal) (LANES > 1)
#define USES(j, feature) (LANES > 1 && (j)->features & (feature))
#endif

#define WITH_PIECES (HAS_INEXACT_FLAG && HAS_PLAIN_SUMS(STATE, ELEMENT))

#if HAS_STRETCHES(STATE, ELEMENT) && MAY_USE(FEATURE_LONG, TRAVERSAL_SLICE_ROWS) &&                \
    (!STATE_HAS(STATE, FAST_TIER) || WITH_PIECES || (HAS_INEXACT_FLAG && HAS_FMA))
#include "kernels/reduce/cpu/long_rows.h"
#else
#define add_long_run(s, j, m, first, length) add_run(s, j, m, first, length)
#endif

#if WITH_PIECES && MAY_USE(FEATURE_LONG, TRAVERSAL_SLICE_COLUMNS)
#include "kernels/reduce/cpu/x86/long_columns.h"
#else
#define add_bands(states, j, m, strip) 0
#endif

#if WITH_PIECES && MAY_USE(FEATURE_FEW, TRAVERSAL)
#include "kernels/reduce/cpu/x86/few_terms.h"
#else
#define leave_batch(j, m, batch, output, delays) ((void)(delays), false)
#endif

#endif

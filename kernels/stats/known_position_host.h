/* position_of() divides, and slices have few different sizes. So the host's threads keep these. */
#ifndef CLR_KERNELS_STATS_KNOWN_POSITION_HOST_H
#define CLR_KERNELS_STATS_KNOWN_POSITION_HOST_H

#include "kernels/stats/position.h"

/* The position among so many elements, with what the loops ask of it. */
typedef struct {
    i64 count; /* or -1 */
    i64 lower_rank, upper_rank;
    double high, low; /* their sum is part / whole to 106 bits, or NaN for a q of too many digits */
    double whole;
    position at;
} known_position;

#endif

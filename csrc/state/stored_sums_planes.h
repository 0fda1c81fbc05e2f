/* The inside of stored sums, for the files that work on a block of states at a time.
 *
 * Numbers are stored by digit: a plane holds the digit at one place of every state, and
 * exists only once some state has needed it. Ordinary data reaches two or three places, an outlier
 * costs only the planes that it touches, and nothing ever moves. */
#ifndef CLR_STATE_STORED_SUMS_PLANES_H
#define CLR_STATE_STORED_SUMS_PLANES_H

#include <stdatomic.h>

#include "kernels/base/builds_host.h"
#include "kernels/stats/views.h"
#include "state/stored_sums.h"

/* Squares of float64 values, and sums of 2^63 of them, reach from 2^-2148 to 2^2111. */
enum { LOWEST_PLACE = -68, PLACES = 134, UNITS_PLANE = -LOWEST_PLACE };

/* A state's flags are its SPECIAL_ bits and this one, which means nothing if the sum is zero. */
enum { NEGATIVE_SUM = 0x80 };

/* So many states' working values stay in the first level of the cache. */
enum { BLOCK_STATES = 256 };

typedef struct {
    atomic_int low, high; /* the planes outside [low, high) are NULL */
    _Atomic(u32 *) planes[PLACES];
} magnitudes;

/* NULL if no state has needed it. The load is spelled out because GCC reads an atomic pointer
 * plainly when it is subscripted. */
INLINE u32 *plane_digits(const magnitudes *held, int plane) {
    return atomic_load_explicit(&held->planes[plane], memory_order_acquire);
}

enum { COUNTS, SUMS, SQUARES, FIELDS };

struct clr_stored_sums {
    clr_stored_sums_form form;
    i64 states;
    magnitudes fields[FIELDS];
    u8 flags[];
};

#define TOO_MANY_ELEMENTS "an output would have 2**63 elements or more"

/* A plane of zeros. Threads that write different states may race to this. */
bool clr_stored_sums_add_plane(magnitudes *held, int plane, i64 states);

/* The digits in one plane of a block of states, from the state `first`. */
INLINE const u32 *block_digits(const magnitudes *held, int plane, i64 first) {
    static const u32 zeros[BLOCK_STATES];
    const u32 *digits = plane_digits(held, plane);
    return digits ? digits + first : zeros;
}

/* A build of host_kernels.c. `add` is clr_stored_sums_add(). `prove` writes the values of up to a
 * block of states, in whole vectors of `lanes`. It returns false if some are UNPROVEN_BITS. */
typedef struct clr_stored_kernel {
    int lanes;
    bool (*prove)(const clr_stored_sums *stored, i64 first, int vectors, formula_call call,
                  u8 *values);
    clr_status (*add)(clr_stored_sums *stored, const clr_stored_sums *earlier,
                      const clr_frames *frames, i64 first, i64 end, clr_error *error);
} clr_stored_kernel;

INLINE const clr_stored_kernel *best_stored_kernel(void) {
    return clr_find_build(clr_stored_builds, CLR_ANY, CLR_ANY)->kernel_set;
}

#endif

/* Stretches that are added under the inexact flag. */
#ifndef CLR_KERNELS_REDUCE_CPU_X86_WATCHED_H
#define CLR_KERNELS_REDUCE_CPU_X86_WATCHED_H

#include "kernels/reduce/cpu/stretch.h"
#include "kernels/reduce/cpu/x86/inexact_flag.h"

#define STRETCHES_WORK() can_watch_rounding()

/* Lowers the inexact flag for what is computed from the stretch that this returns. */
INLINE stretch watched(stretch t) {
    const i64 zero = watch_rounding();
    t.x += zero;
    t.y += zero;
    return t;
}

#endif

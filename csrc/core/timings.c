#include "core/timings.h"

#include <stdatomic.h>

#include "core/tuning.h"

/* Kinds of call that collide take the slot over. A race can only misplace a call. */
enum { SLOT_BITS = 9 };

typedef struct {
    _Atomic u64 kind;
    atomic_uint turns;
    _Atomic double seconds_per_item[2]; /* on the host and on the device; 0 until measured */
} timing;

static timing timings[1 << SLOT_BITS];

static u64 size_class(i64 size) { return (u64)leading_zeros((u64)size | 1); }

static timing *timing_of(const clr_problem *problem) {
    const clr_layout *layout = &problem->layout;
    const clr_kernel_set *kernels = clr_first_kernels(&problem->recipe);
    const u64 parts[] = {(u64)kernels->state,
                         (u64)kernels->element,
                         problem->request->skip_nan + 2U * clr_is_masked(problem),
                         (u64)problem->request->arrays[CLR_X].dtype.type +
                             16U * problem->request->arrays[CLR_X].dtype.swapped,
                         size_class(layout->kept.items),
                         size_class(layout->reduced.items),
                         size_class(clr_pitch(layout->reduced.at))};
    u64 kind = 1;
    for (size_t k = 0; k < sizeof parts / sizeof *parts; k++) kind = kind << 8 | parts[k];

    timing *t = &timings[kind * 0x9e3779b97f4a7c15U >> (64 - SLOT_BITS)];
    if (atomic_exchange(&t->kind, kind) != kind) {
        t->turns = 0;
        t->seconds_per_item[0] = t->seconds_per_item[1] = 0;
    }
    return t;
}

bool clr_device_has_turn(const clr_problem *problem) {
    timing *t = timing_of(problem);
    const i64 turn = t->turns++;
    /* Two in a row, since the first finds the data in the other's cache. */
    if (turn < 4) return turn < 2;
    const double host = t->seconds_per_item[0], device = t->seconds_per_item[1];
    const bool close = device < CLOSE_TIMINGS * host && host < CLOSE_TIMINGS * device;
    const i64 period = close ? CLOSE_RETRY_TURNS : RETRY_TURNS;
    return (device < host) != (turn % period >= period - 2);
}

void clr_record_timing(const clr_problem *problem, bool on_device, double seconds) {
    _Atomic double *known = &timing_of(problem)->seconds_per_item[on_device];
    const double now =
        seconds / (double)problem->layout.kept.items / (double)problem->layout.reduced.items;
    /* Noise only ever adds time, so a slower call is believed only by degrees. */
    const double most = *known * TIMING_DRIFT;
    *known = most == 0 || now < most ? now : most;
}

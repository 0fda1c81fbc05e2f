#include "core/timings.h"

#include <math.h>
#include <stdatomic.h>

#include "tuning.h"

/* Kinds of call that collide take the slot over. A race can only misplace a call. */
enum { SLOT_BITS = 9 };

typedef struct {
    _Atomic double seconds_per_item[3]; /* the latest first; 0 until measured */
} history;

typedef struct {
    _Atomic u64 kind;
    history sides[2]; /* the host's and the device's */
    atomic_bool last_on_device;
    atomic_uint streak; /* of calls on that side */
    atomic_bool device_leads;
    atomic_uint patience; /* the longest streak before a retry; it grows while the lead holds */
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
        t->streak = 0;
        t->patience = LEAST_RETRY_TURNS;
        for (int k = 0; k < 3; k++)
            t->sides[0].seconds_per_item[k] = t->sides[1].seconds_per_item[k] = 0;
    }
    return t;
}

/* The median of the samples, so that neither one lucky nor one unlucky call decides. */
static double estimate(const history *h) {
    const double a = h->seconds_per_item[0], b = h->seconds_per_item[1], c = h->seconds_per_item[2];
    if (c == 0) return b == 0 ? a : fmin(a, b);
    return fmax(fmin(a, b), fmin(fmax(a, b), c));
}

bool clr_device_has_turn(const clr_problem *problem) {
    timing *t = timing_of(problem);
    const double host = estimate(&t->sides[0]), device = estimate(&t->sides[1]);
    /* A side gets two turns in a row, since the first finds the data in the other's cache. */
    if (t->streak == 1) return t->last_on_device;
    if (device == 0 || host == 0) return device == 0;
    const double lag = fmax(host / device, device / host);
    const double period = fmin(LEAST_RETRY_TURNS * lag * lag * lag * lag, t->patience);
    return t->streak >= period ? !t->last_on_device : device < host;
}

void clr_record_timing(const clr_problem *problem, bool on_device, double seconds) {
    timing *t = timing_of(problem);
    _Atomic double *samples = t->sides[on_device].seconds_per_item;
    const double now =
        seconds / (double)problem->layout.kept.items / (double)problem->layout.reduced.items;
    if (atomic_exchange(&t->last_on_device, on_device) != on_device) t->streak = 0;
    if (++t->streak == 2) { /* those two turns count as one */
        samples[0] = fmin(samples[0], now);
        const double rival = estimate(&t->sides[!on_device]);
        if (on_device == t->device_leads || rival == 0) return; /* no retry */
        t->patience = (unsigned)lesser(4 * (i64)t->patience, MOST_RETRY_TURNS);
        /* A retry that wins shows the older samples to be stale. */
        if (samples[0] < rival) samples[1] = samples[2] = 0;
        return;
    }
    if (t->streak > 2 && atomic_exchange(&t->device_leads, on_device) != on_device)
        t->patience = LEAST_RETRY_TURNS;
    samples[2] = samples[1];
    samples[1] = samples[0];
    samples[0] = now;
}

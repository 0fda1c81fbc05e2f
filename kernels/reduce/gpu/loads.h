/* A work-item's wide loads. */
#ifndef CLR_KERNELS_REDUCE_GPU_LOADS_H
#define CLR_KERNELS_REDUCE_GPU_LOADS_H

#include "kernels/base/element.h"

#if FEATURES & FEATURE_UNALIGNED
typedef WIDE_LOAD __attribute__((aligned(1))) wide_load;
#else
typedef WIDE_LOAD wide_load;
#endif

/* One load, and its elements. */
typedef union {
    WIDE_LOAD whole;
    STORED_ITEM each[LOAD_ITEMS];
} load;

typedef struct {
    load x, y;
} loads;

/* `p` is a multiple of LOAD_ITEMS. NVIDIA's compiler would split a vloadn() into scalar loads. */
INLINE loads load_wide(const job *j, memories m, place p) {
    loads l;
    l.x.whole = *(GLOBAL const wide_load *)((GLOBAL const STORED_ITEM *)m.x + p.x);
    l.y = l.x;
    if (READS_Y(j)) l.y.whole = *(GLOBAL const wide_load *)((GLOBAL const STORED_ITEM *)m.y + p.y);
    return l;
}

#if FEATURES & FEATURE_PAIRS

enum { ITEM_TERMS = 1 + TWO_OPERANDS };

/* The terms for one component of the output. A product has two, as copy.h explains. Otherwise a
 * number is skipped if either component is NaN. */
INLINE void take_terms(terms *t, const job *j, const loads *l, int item) {
    const ITEM *x = l->x.each, *y = l->y.each;
    if (TWO_OPERANDS) {
        const ITEM sign = item == j->reduction.conjugates ? (ITEM)SIGN_BIT(ELEMENT) : 0;
        t[0] = make_terms(x[0], y[item], 0);
        t[ITEM_TERMS - 1] = make_terms(x[1], y[item ^ 1] ^ sign, 0);
    } else {
        *t = make_terms(x[item], x[item], 0);
        drop_lanes(t, ~(nan_lanes(x[0]) | nan_lanes(x[1])));
    }
}

#else

enum { ITEM_TERMS = 1 };

INLINE void take_terms(terms *t, const job *j, const loads *l, int item) {
    (void)j;
    *t = make_terms(item_of(l->x.each[item]), item_of(l->y.each[item]), 0);
}

#endif

/* Places and filters `n` terms together, which spares a test of each filter for every term. */
INLINE void complete_terms(terms *t, int n, const job *j, memories m, const place *places) {
    UNROLL
    for (int k = 0; k < n; k++) t[k].index = places[k].index;
    if (IS_FILTERED(j)) filter_terms(j, m, places, n, 1, true, t);
}

/* How many of 0 ... `total` - 1 fall to the worker that starts at `first` and goes by `step`. */
INLINE u32 share_of(u32 total, u32 first, u32 step) {
    return first < total ? (total - first - 1) / step + 1 : 0;
}

#endif

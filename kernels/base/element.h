/* The elements of the kernel's type ELEMENT, as vectors of their bits, and how they are loaded. */
#ifndef CLR_KERNELS_BASE_ELEMENT_H
#define CLR_KERNELS_BASE_ELEMENT_H

#include "kernels/base/half.h"
#include "kernels/base/number.h"
#include "kernels/base/order.h"

#if TYPE_BYTES(ELEMENT) == 1
#define ITEM u8
#define KEY i8
#elif TYPE_BYTES(ELEMENT) == 2
#define ITEM u16
#define KEY i16
#elif TYPE_BYTES(ELEMENT) == 4
#define ITEM u32
#define KEY i32
#else
#define ITEM u64
#define KEY i64
#endif

#if ELEMENT == TYPE_F32
#define FLOAT f32
#elif ELEMENT == TYPE_F64
#define FLOAT f64
#endif

typedef VECTOR(ITEM) items;
typedef VECTOR(KEY) keys;

/* The type in memory. GPU-shaped kernels convert it as they load: to a wider ELEMENT, or to a
 * byte that tells whether it is nonzero. */
#ifndef STORED
#define STORED ELEMENT
#endif
#if TYPE_BYTES(STORED) == 1
#define STORED_ITEM u8
#elif TYPE_BYTES(STORED) == 2
#define STORED_ITEM u16
#elif TYPE_BYTES(STORED) == 4
#define STORED_ITEM u32
#else
#define STORED_ITEM u64
#endif

#if STORED == ELEMENT
#define item_of(stored) (stored)
#else
INLINE ITEM item_of(STORED_ITEM bits) {
#if TYPE_BYTES(STORED) > TYPE_BYTES(ELEMENT)
    return (STORED_ITEM)(bits << TYPE_IS_FLOAT(STORED)) != 0;
#elif STORED == TYPE_F16
    return AS(u32, widen_halves(bits));
#elif STORED == TYPE_BF16
    return (u32)bits << 16;
#else
    const int spare = 32 - 8 * TYPE_BYTES(STORED);
    const i64 value = STORED == TYPE_BOOL        ? bits != 0
                      : TYPE_IS_UNSIGNED(STORED) ? (i64)bits
                                                 : (i32)((u32)bits << spare) >> spare;
#ifdef FLOAT
    return AS(ITEM, STORED == TYPE_U32 ? (FLOAT)(u32)value : (FLOAT)(i32)value);
#else
    return (ITEM)value;
#endif
#endif
}
#endif

#define KEY_MAX ((KEY)(SIGN_BIT(ELEMENT) - 1))
#define KEY_MIN ((KEY)(-KEY_MAX - 1))

enum { TWO_OPERANDS = STATE_HAS(STATE, PRODUCTS) };

#ifdef FEATURES
#define IS_FILTERED(j) ((FEATURES & FEATURE_FILTERS) != 0)
#define IS_DENSE(j) ((FEATURES & FEATURE_SPREAD) == 0)
#define IS_SQUARES(j) ((FEATURES & FEATURE_SQUARES) != 0)
#else
#define IS_FILTERED(j) ((j)->masked | (j)->reduction.skip_nan | (j)->reduction.magnitudes)
#define IS_DENSE(j) (!((j)->features & FEATURE_SPREAD))
#define IS_SQUARES(j) ((j)->reduction.squares)
#endif
#define READS_Y(j) (TWO_OPERANDS && !IS_SQUARES(j))

/* One term for each lane of a state. The compiler drops what the state does not read. */
typedef struct {
    items x, y;
    keys valid; /* all ones, or zero for a lane that has no term; then x and y are zero too */
    i64 index;  /* the first lane's position, for the arg functions */
} terms;

INLINE keys magnitudes_of(items x) { return CONVERT(KEY, x) & SPLAT(KEY, KEY_MAX); }

INLINE keys nan_lanes(items x) {
#if defined FLOAT && STATE_HAS(STATE, FAST_TIER) && LANES > 1
    return AS(FLOAT, x) != AS(FLOAT, x);
#elif TYPE_IS_FLOAT(ELEMENT)
    return TRUTH(magnitudes_of(x) > SPLAT(KEY, INFINITY_BITS(ELEMENT)));
#else
    return CONVERT(KEY, x) & SPLAT(KEY, 0);
#endif
}

/* Applied to keys, it gives the elements back. A bool is any byte, and its key is 0 or 1. */
INLINE keys order_keys(keys bits) {
    return ELEMENT == TYPE_BOOL ? (keys)-TRUTH(bits != SPLAT(KEY, 0))
                                : (keys)ORDER_KEYS(KEY, bits, ELEMENT);
}

/* Integer elements, modulo 2^64. */
INLINE ulongs widen_integers(items x) {
#if TYPE_IS_SIGNED_INTEGER(ELEMENT)
    return CONVERT(u64, CONVERT(KEY, x));
#else
    return CONVERT(u64, x);
#endif
}

INLINE void drop_lanes(terms *t, keys valid) {
    t->valid &= valid;
    t->x &= CONVERT(ITEM, valid);
    t->y &= CONVERT(ITEM, valid);
}

INLINE longs count_valid(const terms *t, int n) {
    keys count = SPLAT(KEY, 0);
    UNROLL
    for (int k = 0; k < n; k++) count -= t[k].valid;
    return CONVERT(i64, count);
}

/* Where one vector of terms lies: the first lane's place, in items. */
typedef struct {
    i64 x, y, index;
} place;

INLINE place place_of(const job *j, i64 outer, i64 middle, i64 inner) {
    const place p = {
        j->x.offset + outer * j->x.outer + middle * j->x.middle + inner * j->x.inner,
        j->y.offset + outer * j->y.outer + middle * j->y.middle + inner * j->y.inner,
        j->index.offset + middle * j->index.middle + inner * j->index.inner,
    };
    return p;
}

INLINE place advance(place p, place step, int steps) {
    const place q = {p.x + steps * step.x, p.y + steps * step.y, p.index + steps * step.index};
    return q;
}

INLINE place along_middle(const job *j, place p, i64 steps) {
    const place q = {p.x + steps * j->x.middle, p.y + steps * j->y.middle,
                     p.index + steps * j->index.middle};
    return q;
}

INLINE place along_inner(const job *j, place p, i64 steps) {
    const place q = {p.x + steps * j->x.inner, p.y + steps * j->y.inner,
                     p.index + steps * j->index.inner};
    return q;
}

/* `at` neighbours further along `inner`, in a dense tile. */
INLINE place along_dense(const job *j, place p, i64 at) {
    const place q = {p.x + at, p.y + at, p.index + at * j->index.inner};
    return q;
}

INLINE terms make_terms(items x, items y, i64 index) {
    const terms t = {x, y, SPLAT(KEY, -1), index};
    return t;
}

/* The first `lanes` lanes, `step` apart. The others repeat the last of those. */
#define DEFINE_LOAD(name, t)                                                                       \
    INLINE VECTOR(t) name(GLOBAL const t *first, i64 step, int lanes, bool dense) {                \
        if (dense) return LOAD(t, first);                                                          \
        t each[LANES];                                                                             \
        if (lanes == LANES) {                                                                      \
            UNROLL                                                                                 \
            for (int lane = 0; lane < LANES; lane++) each[lane] = first[lane * step];              \
            return LOAD(t, each);                                                                  \
        }                                                                                          \
        NO_UNROLL                                                                                  \
        for (int lane = 0; lane < LANES; lane++)                                                   \
            each[lane] = first[lesser(lane, lanes - 1) * step];                                    \
        return LOAD(t, each);                                                                      \
    }

DEFINE_LOAD(load_items, STORED_ITEM)
DEFINE_LOAD(load_mask, i8)

INLINE void drop_nans(terms *t) { drop_lanes(t, ~nan_lanes(t->x)); }

INLINE void drop_masked(terms *t, const job *j, memories m, place p, int lanes, bool dense) {
    GLOBAL const i8 *mask = (GLOBAL const i8 *)m.y + (j->mask_offset + p.y);
    const keys bytes = CONVERT(KEY, load_mask(mask, j->y.inner, lanes, dense));
    drop_lanes(t, TRUTH(bytes != SPLAT(KEY, 0)) ^ SPLAT(KEY, -(j->masked == MASK_HIDES)));
}

INLINE void drop_signs(terms *t) {
#if TYPE_IS_FLOAT(ELEMENT)
    t->x &= SPLAT(ITEM, KEY_MAX);
#else
    /* The least integer stays negative, so the state reads magnitudes as unsigned. */
    t->x = PICK(ITEM, CONVERT(KEY, t->x) < SPLAT(KEY, 0), -t->x, t->x);
#endif
}

#define SKIPS_NAN(j) (TYPE_IS_FLOAT(ELEMENT) && !TWO_OPERANDS && (j)->reduction.skip_nan)
#define DROPS_SIGNS(j)                                                                             \
    (STATE_HAS(STATE, ADDITIVE) &&                                                                 \
     (TYPE_IS_FLOAT(ELEMENT) || (ELEMENT == TYPE_I64 && STATE_HAS(STATE, FAST_TIER))) &&           \
     (j)->reduction.magnitudes)

/* Applies the job's filters to `n` vectors of terms, which lie at `places`. */
INLINE void filter_terms(const job *j, memories m, const place *places, int n, int lanes,
                         bool dense, terms *t) {
    if (SKIPS_NAN(j)) {
        UNROLL
        for (int k = 0; k < n; k++) drop_nans(&t[k]);
    }
    if (j->masked) {
        UNROLL
        for (int k = 0; k < n; k++) drop_masked(&t[k], j, m, places[k], lanes, dense);
    }
    if (DROPS_SIGNS(j)) {
        UNROLL
        for (int k = 0; k < n; k++) drop_signs(&t[k]);
    }
}

/* `lanes` neighbours along `inner`. The flags are constants, so each use compiles to one way;
 * `dense` takes all lanes. */
INLINE terms load_terms(const job *j, memories m, place p, int lanes, bool dense, bool filtered) {
    const items x =
        item_of(load_items((GLOBAL const STORED_ITEM *)m.x + p.x, j->x.inner, lanes, dense));
    items y = x;
    if (READS_Y(j))
        y = item_of(load_items((GLOBAL const STORED_ITEM *)m.y + p.y, j->y.inner, lanes, dense));
    terms t = make_terms(x, y, p.index);
    if (filtered) filter_terms(j, m, &p, 1, lanes, dense, &t);
    return t;
}

#endif

/* Adds frames to stored sums, a block of states at a time. Every dtype takes one way: an element
 * becomes a magnitude of 64 bits with an exponent, and its count, value and square are such terms,
 * which are added plane by plane. The loops have no branches, so that they become vectors. */
#ifndef CLR_STATE_STORED_SUMS_FRAMES_H
#define CLR_STATE_STORED_SUMS_FRAMES_H

#include <string.h>

#include "kernels/base/order.h"
#include "state/stored_sums_planes.h"

typedef struct {
    u32 low[BLOCK_STATES], high[BLOCK_STATES];
    i32 exponent[BLOCK_STATES];
} terms;

typedef struct {
    const clr_stored_sums *from; /* for the first frame the earlier sums, and then `to` */
    clr_stored_sums *to;
    i64 first;
    int states;
    int low[FIELDS], high[FIELDS]; /* the planes that have to be written */
    u32 keep[BLOCK_STATES];        /* this and the next are all ones or zero */
    u32 negative[BLOCK_STATES];
    u32 special[BLOCK_STATES];
    terms elements, term;
} block;

/* Of the block `b`. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `k` */
#define EACH_STATE(k) for (int k = 0, states_ = b->states; (k) < states_; (k)++)

#define ONES_IF(condition) (-(u32)(condition))

/* ---- Reading elements ---- */

typedef u16 loose_u16 __attribute__((aligned(1)));
typedef u32 loose_u32 __attribute__((aligned(1)));

/* Leaves each element's bits in the two words of its magnitude. */
INLINE void load(block *restrict b, const u8 *restrict at, int type, bool swapped) {
    u32 *low = b->elements.low, *high = b->elements.high;
    const int bytes = TYPE_BYTES(type);
    if (bytes == 1) EACH_STATE(k) low[k] = at[k];
    if (bytes == 2) EACH_STATE(k) low[k] = ((const loose_u16 *)at)[k];
    if (bytes == 4) memcpy(low, at, sizeof(u32) * (size_t)b->states);
    if (bytes < 8) memset(high, 0, sizeof b->elements.high);
    if (bytes == 8) {
        u32 *first = swapped ? high : low, *second = swapped ? low : high;
        EACH_STATE(k) first[k] = ((const loose_u32 *)at)[(i64)2 * k];
        EACH_STATE(k) second[k] = ((const loose_u32 *)at)[(i64)2 * k + 1];
    }
    const int spare_bits = bytes == 2 ? 16 : 0;
    if (swapped && bytes > 1) EACH_STATE(k) low[k] = __builtin_bswap32(low[k]) >> spare_bits;
    if (swapped && bytes == 8) EACH_STATE(k) high[k] = __builtin_bswap32(high[k]);
    if (type == TYPE_BOOL) EACH_STATE(k) low[k] = low[k] != 0;
}

/* `top` is the word that has the sign and the exponent, and `rest` the other. */
INLINE void decode_floats(block *b, u32 *restrict top, const u32 *restrict rest, int type) {
    const int shift = FRACTION_BITS(type) % 32, least = LEAST_EXPONENT(type);
    const u32 sign = (u32)(SIGN_BIT(type) >> (type == TYPE_F64 ? 32 : 0));
    const u32 infinity = sign - (1U << shift);
    EACH_STATE(k) {
        const u32 size = top[k] & (sign - 1), negative = ONES_IF(size != top[k]);
        const u32 field = size >> shift, steps = field - (field > 0);
        const u32 nan = ONES_IF(size > infinity) | ONES_IF(rest[k] != 0);
        const u32 infinite = SPECIAL_POSITIVE_INFINITY + (negative & SPECIAL_POSITIVE_INFINITY);
        b->special[k] = ONES_IF(size >= infinity) & ((nan & SPECIAL_NAN) | (~nan & infinite));
        b->negative[k] = negative;
        b->elements.exponent[k] = least + (i32)steps;
        top[k] = size - (steps << shift);
    }
}

INLINE void decode_integers(block *b, int type) {
    terms *e = &b->elements;
    memset(b->special, 0, sizeof b->special);
    memset(b->negative, 0, sizeof b->negative);
    memset(e->exponent, 0, sizeof e->exponent);
    if (!TYPE_IS_SIGNED_INTEGER(type)) return;
    const u64 sign = SIGN_BIT(type), all = 2 * sign - 1;
    EACH_STATE(k) {
        const u32 negative = ONES_IF(((e->low[k] & (u32)sign) | (e->high[k] & sign >> 32)) != 0);
        e->high[k] = ((e->high[k] ^ negative) + (negative & (e->low[k] == 0))) & (u32)(all >> 32);
        e->low[k] = ((e->low[k] ^ negative) - negative) & (u32)all;
        b->negative[k] = negative;
    }
}

INLINE void read_masks(block *restrict b, const clr_frames *frames, i64 frame) {
    const int is_complex = b->to->form.components - 1;
    memset(b->keep, 0xff, sizeof b->keep);
    for (int which = 0; which < 2 && frames->masks[which].start; which++) {
        const clr_rows *mask = &frames->masks[which];
        const u8 *at = mask->start + frame * mask->step_bytes + (b->first >> is_complex);
        const u32 flip = ONES_IF(!frames->mask_keeps[which]);
        if (is_complex)
            EACH_STATE(k) b->keep[k] &= ONES_IF(at[k / 2] != 0) ^ flip;
        else
            EACH_STATE(k) b->keep[k] &= ONES_IF(at[k] != 0) ^ flip;
    }
}

/* Leaves a magnitude only to the finite elements that count. */
INLINE void decode_elements(block *b, bool skip_nan) {
    const int type = b->to->form.type;
    terms *e = &b->elements;
    if (type == TYPE_F64)
        decode_floats(b, e->high, e->low, type);
    else if (TYPE_IS_FLOAT(type))
        decode_floats(b, e->low, e->high, type);
    else
        decode_integers(b, type);
    if (skip_nan) EACH_STATE(k) b->keep[k] &= ONES_IF(b->special[k] != SPECIAL_NAN);
    if (skip_nan && b->to->form.components == 2) EACH_STATE(k) b->keep[k] &= b->keep[k ^ 1];
    EACH_STATE(k) {
        const u32 finite = b->keep[k] & ONES_IF(b->special[k] == 0);
        b->special[k] &= b->keep[k];
        e->low[k] &= finite;
        e->high[k] &= finite;
    }
}

/* ---- Extremes ---- */

/* Elements are compared at the top of a word, and the order is reversed to find the least. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
#define DEFINE_PICK(name, t, word, key_t)                                                          \
    INLINE void name(const block *restrict b, const t *from, t *to, bool least, bool skip_nan) {   \
        const int type = b->to->form.type, spare = 8 * (int)(sizeof(word) - sizeof(t));            \
        const word size = GREATEST_OF(key_t);                                                      \
        const word limit = TYPE_IS_FLOAT(type) ? (word)INFINITY_BITS(type) << spare : size;        \
        const key_t turn = -(key_t)least;                                                          \
        const word nan = (word)NAN_BITS(type) << spare, skips = -(word)skip_nan;                   \
        t picked[BLOCK_STATES];                                                                    \
        EACH_STATE(k) {                                                                            \
            const word x = (word)((u64)b->elements.high[k] << 32 | b->elements.low[k]) << spare;   \
            const word old = (word)from[k] << spare;                                               \
            const word is_nan = -(word)((x & size) > limit);                                       \
            const word was_nan = -(word)((old & size) > limit);                                    \
            const word beats = -(word)((ORDER_KEYS(key_t, (key_t)x, type) ^ turn) >                \
                                       (ORDER_KEYS(key_t, (key_t)old, type) ^ turn));              \
            const word take = (word)(i32)b->keep[k] & ((is_nan & ~skips) | (was_nan & skips) |     \
                                                       (~is_nan & ~was_nan & beats));              \
            picked[k] = (t)(((take & ((is_nan & nan) | (~is_nan & x))) | (~take & old)) >> spare); \
        }                                                                                          \
        memcpy(to, picked, sizeof(t) * (size_t)b->states);                                         \
    }

DEFINE_PICK(pick_8, u8, u32, i32)
DEFINE_PICK(pick_16, u16, u32, i32)
DEFINE_PICK(pick_32, u32, u32, i32)
DEFINE_PICK(pick_64, u64, u64, i64)
/* NOLINTEND(bugprone-macro-parentheses) */

INLINE void pick(const block *b, const clr_frames *frames, int which) {
    const int bytes = TYPE_BYTES(b->to->form.type);
    void *to = frames->extremes[which] + b->first * bytes;
    const void *from = b->from == b->to ? to : frames->earlier_extremes[which] + b->first * bytes;
    switch (bytes) {
    case 1: pick_8(b, from, to, which == 0, frames->skip_nan); break;
    case 2: pick_16(b, from, to, which == 0, frames->skip_nan); break;
    case 4: pick_32(b, from, to, which == 0, frames->skip_nan); break;
    default: pick_64(b, from, to, which == 0, frames->skip_nan);
    }
}

/* ---- Adding terms ---- */

/* A term as three digits, of which the first belongs to `plane`. */
typedef struct {
    u32 digits[3][BLOCK_STATES];
    i32 plane[BLOCK_STATES];
} placed_terms;

INLINE void place(block *restrict b, int field, placed_terms *restrict placed) {
    int low = b->low[field], high = b->high[field];
    EACH_STATE(k) {
        const u32 lower = b->term.low[k], upper = b->term.high[k], shift = b->term.exponent[k] & 31;
        const u32 second = upper << shift | lower >> 1 >> (31 - shift);
        const u32 third = upper >> 1 >> (31 - shift);
        const i32 plane = (b->term.exponent[k] >> 5) + UNITS_PLANE;
        const i32 used = (i32)ONES_IF((lower | upper) != 0);
        const i32 start = (plane & used) | (PLACES & ~used);
        const i32 end = (plane + 1 + ((second | third) != 0) + (third != 0)) & used;
        placed->digits[0][k] = lower << shift;
        placed->digits[1][k] = second;
        placed->digits[2][k] = third;
        placed->plane[k] = plane;
        low = start < low ? start : low;
        high = end > high ? end : high;
    }
    b->low[field] = low;
    b->high[field] = high;
}

static bool store(const block *b, int field, int plane, const u32 *digits) {
    magnitudes *held = &b->to->fields[field];
    if (!plane_digits(held, plane)) {
        u32 any = 0;
        EACH_STATE(k) any |= digits[k];
        if (!any) return true;
        if (!clr_stored_sums_add_plane(held, plane, b->to->states)) return false;
    }
    memcpy(plane_digits(held, plane) + b->first, digits, sizeof(u32) * (size_t)b->states);
    return true;
}

/* The planes are more streams than the processor follows by itself. */
INLINE void prefetch_next(const block *b, int field, int plane) {
    const u32 *from = plane_digits(&b->from->fields[field], plane),
              *to = plane_digits(&b->to->fields[field], plane);
    for (int k = 0; from && to && k < BLOCK_STATES; k += 16) {
        PREFETCH((uintptr_t)from + sizeof(u32) * (size_t)(b->first + BLOCK_STATES + k), 2);
        PREFETCH((uintptr_t)to + sizeof(u32) * (size_t)(b->first + BLOCK_STATES + k), 2);
    }
}

/* Turns the sums that have passed zero from two's complements into magnitudes. */
INLINE bool change_signs(block *restrict b, const u32 *restrict passed) {
    u32 carry[BLOCK_STATES], digits[BLOCK_STATES];
    EACH_STATE(k) carry[k] = passed[k] & 1;
    for (int plane = b->low[SUMS]; plane < b->high[SUMS]; plane++) {
        const u32 *old = block_digits(&b->to->fields[SUMS], plane, b->first);
        EACH_STATE(k) {
            digits[k] = (old[k] ^ passed[k]) + carry[k];
            carry[k] &= digits[k] == 0;
        }
        if (!store(b, SUMS, plane, digits)) return false;
    }
    u8 *flags = b->to->flags + b->first;
    EACH_STATE(k) flags[k] ^= passed[k] & NEGATIVE_SUM;
    return true;
}

/* Adds `b->term` to the field in `from`. Only for a sum, `b->negative` says where to subtract. */
INLINE bool add_term(block *restrict b, const clr_stored_sums *from, int field) {
    placed_terms placed;
    u32 minus[BLOCK_STATES], carry[BLOCK_STATES], digits[BLOCK_STATES];
    place(b, field, &placed);
    const u32 is_signed = ONES_IF(field == SUMS);
    EACH_STATE(k) carry[k] = minus[k] = b->negative[k] & is_signed;
    u32 overflows = 0;
    for (int plane = b->low[field]; plane < b->high[field]; plane++) {
        const u32 *old = block_digits(&from->fields[field], plane, b->first);
        if (from != b->to) prefetch_next(b, field, plane);
        overflows = 0;
        EACH_STATE(k) {
            const i32 at = plane - placed.plane[k];
            const u32 digit = (placed.digits[0][k] & ONES_IF(at == 0)) |
                              (placed.digits[1][k] & ONES_IF(at == 1)) |
                              (placed.digits[2][k] & ONES_IF(at == 2));
            const u32 term = digit ^ minus[k], sum = old[k] + term - carry[k];
            carry[k] = (u32)((i32)((old[k] & term) | ((old[k] | term) & ~sum)) >> 31);
            digits[k] = sum;
            overflows |= carry[k] & ~minus[k];
        }
        if (!store(b, field, plane, digits)) return false;
        if (overflows && plane + 1 == b->high[field] && plane + 1 < PLACES) b->high[field]++;
    }
    u32 any_passed = 0;
    EACH_STATE(k) any_passed |= minus[k] &= ~carry[k];
    return !any_passed || change_signs(b, minus);
}

/* The terms of an element are its count, itself, and the parts of (low + 2^32 high)^2. */
enum { ONE, ITSELF, LOW_SQUARED, LOW_BY_HIGH, HIGH_SQUARED };

INLINE void make_term(block *restrict b, int which) {
    const terms *e = &b->elements;
    if (which == ONE) {
        memset(&b->term, 0, sizeof b->term);
        EACH_STATE(k) b->term.low[k] = b->keep[k] & 1;
    } else if (which == ITSELF) {
        const u8 *restrict old = b->from->flags + b->first;
        u8 flags[BLOCK_STATES];
        b->term = *e;
        EACH_STATE(k) {
            b->negative[k] ^= ONES_IF(old[k] >= NEGATIVE_SUM);
            flags[k] = (u8)(old[k] | b->special[k]);
        }
        memcpy(b->to->flags + b->first, flags, (size_t)b->states);
    } else {
        const u32 *x = which == HIGH_SQUARED ? e->high : e->low;
        const u32 *y = which == LOW_SQUARED ? e->low : e->high;
        const int scale = which == LOW_SQUARED ? 0 : which == LOW_BY_HIGH ? 33 : 64;
        EACH_STATE(k) {
            b->term.low[k] = x[k] * y[k];
            b->term.high[k] = (u32)((u64)x[k] * y[k] >> 32);
            b->term.exponent[k] = 2 * e->exponent[k] + scale;
        }
    }
}

OUTLINE bool add_frame(block *b, const clr_frames *frames, i64 frame) {
    const clr_stored_sums_form *form = &b->to->form;
    const int bytes = TYPE_BYTES(form->type);
    const int last = !form->squares ? ITSELF : bytes < 8 ? LOW_SQUARED : HIGH_SQUARED;
    load(b, frames->elements.start + frame * frames->elements.step_bytes + b->first * bytes,
         form->type, frames->swapped);
    read_masks(b, frames, frame);
    for (int which = 0; which < 2; which++)
        if (frames->extremes[which]) pick(b, frames, which);
    decode_elements(b, frames->skip_nan);
    for (int which = ONE; which <= last; which++) {
        const int field = which == ONE ? COUNTS : which == ITSELF ? SUMS : SQUARES;
        make_term(b, which);
        if (!add_term(b, which > LOW_SQUARED ? b->to : b->from, field)) return false;
    }
    return true;
}

static clr_status add_frames(clr_stored_sums *stored, const clr_stored_sums *earlier,
                             const clr_frames *frames, int64_t first, int64_t end,
                             clr_error *error) {
    const int components = stored->form.components;
    block whole = {.to = stored}, *b = &whole;
    for (b->first = first * components; b->first < end * components; b->first += BLOCK_STATES) {
        b->states = (int)lesser(BLOCK_STATES, end * components - b->first);
        for (int field = 0; field < FIELDS; field++) {
            const magnitudes *old = &earlier->fields[field], *stale = &stored->fields[field];
            b->low[field] = (int)lesser(old->low, stale->low);
            b->high[field] = (int)greater(old->high, stale->high);
        }
        for (i64 frame = 0; frame < frames->count; frame++) {
            b->from = frame == 0 ? earlier : stored;
            if (!add_frame(b, frames, frame))
                return clr_fail(error, CLR_NO_MEMORY, "no memory for the new states");
        }
        const u32 *upper = block_digits(&stored->fields[COUNTS], UNITS_PLANE + 1, b->first);
        u32 any = 0;
        EACH_STATE(k) any |= upper[k];
        if (any >> 31) return clr_fail(error, CLR_BAD_VALUE, TOO_MANY_ELEMENTS);
    }
    return CLR_OK;
}

#endif

/* Plain loops, which the compiler makes vectors of where their steps are constants. */
#include "run/convert.h"

#include <string.h>

#define LANES 1
#include "kernels/base/half.h"

/* Element `k` of the run of `t` at `start`. */
#define AT(t, start, k)                                                                            \
    (((struct __attribute__((packed, may_alias)) { t value; } *)(start))[k].value)

INLINE void move_sized(u8 *restrict to, i64 to_step, const u8 *restrict from, i64 from_step,
                       i64 count, int bytes, bool swap) {
    for (i64 k = 0; k < count; k++, to += to_step, from += from_step) {
        if (bytes == 1) *to = *from;
        if (bytes == 2)
            AT(u16, to, 0) = swap ? __builtin_bswap16(AT(u16, from, 0)) : AT(u16, from, 0);
        if (bytes == 4)
            AT(u32, to, 0) = swap ? __builtin_bswap32(AT(u32, from, 0)) : AT(u32, from, 0);
        if (bytes == 8)
            AT(u64, to, 0) = swap ? __builtin_bswap64(AT(u64, from, 0)) : AT(u64, from, 0);
    }
}

INLINE void move_any(u8 *to, i64 to_step, const u8 *from, i64 from_step, i64 count, int bytes,
                     bool swap) {
    if (!swap && to_step == bytes && from_step == 2 * bytes) {
        move_sized(to, bytes, from, 2 * bytes, count, bytes, false);
    } else if (bytes <= 2 && !swap && to_step == bytes && from_step == 3 * bytes) {
        move_sized(to, bytes, from, 3 * bytes, count, bytes, false);
    } else if (bytes <= 2 && !swap && to_step == bytes && from_step == 4 * bytes) {
        move_sized(to, bytes, from, 4 * bytes, count, bytes, false);
    } else if (!swap && to_step == bytes && from_step == -bytes) {
        move_sized(to, bytes, from, -bytes, count, bytes, false);
    } else if (swap && to_step == bytes && from_step == bytes) {
        move_sized(to, bytes, from, bytes, count, bytes, true);
    } else if (swap) {
        move_sized(to, to_step, from, from_step, count, bytes, true);
    } else {
        /* A loop of one move runs at half the rate if it lies across a cache line. */
        for (; count >= 4; count -= 4) {
            UNROLL
            for (int k = 0; k < 4; k++, to += to_step, from += from_step)
                move_sized(to, 0, from, 0, 1, bytes, false);
        }
        move_sized(to, to_step, from, from_step, count, bytes, false);
    }
}

static void move(u8 *to, i64 to_step, const u8 *from, i64 from_step, i64 count, int bytes,
                 bool swap) {
    if ((!swap || bytes == 1) && to_step == bytes && from_step == bytes) {
        memcpy(to, from, (size_t)(count * bytes));
        return;
    }
    switch (bytes) {
    case 1: move_any(to, to_step, from, from_step, count, 1, false); break;
    case 2: move_any(to, to_step, from, from_step, count, 2, swap); break;
    case 4: move_any(to, to_step, from, from_step, count, 4, swap); break;
    default: move_any(to, to_step, from, from_step, count, 8, swap); break;
    }
}

#define CAST(from_type, from_t, to_type, to_t, expression)                                         \
    case (from_type)*TYPE_NUMBERS + (to_type):                                                     \
        for (i64 k = 0; k < count; k++) {                                                          \
            const from_t x = AT(from_t, from, k);                                                  \
            AT(to_t, to, k) = (to_t)(expression);                                                  \
        }                                                                                          \
        return true;
#define TRUTHS(t)                                                                                  \
    for (i64 k = 0; k < count; k++) to[k] = (AT(t, from, k) & (t)((t)-1 >> shift)) != 0;           \
    return true;
#define WIDE_CASTS(type, t, expression)                                                            \
    CAST(type, t, TYPE_I64, i64, expression)                                                       \
    CAST(type, t, TYPE_F32, f32, expression) CAST(type, t, TYPE_F64, f64, expression)

#define WRAPPING_CASTS(bits)                                                                       \
    case TYPE_I64 *TYPE_NUMBERS + TYPE_I##bits: CAST(TYPE_I64, u64, TYPE_U##bits, u##bits, x)

/* The processor's own casts, for what kernels commonly need. Returns false for the others. */
/* NOLINTBEGIN(bugprone-*,cert-*,readability-function-*): narrowing is the job here. */
static bool cast_at_once(u8 *restrict to, int to_type, const u8 *restrict from, int from_type,
                         i64 count) {
    if (to_type == TYPE_BOOL) {
        const int shift = TYPE_IS_FLOAT(from_type); /* drops the sign of a zero */
        switch (TYPE_BYTES(from_type)) {
        case 1: TRUTHS(u8)
        case 2: TRUTHS(u16)
        case 4: TRUTHS(u32)
        default: TRUTHS(u64)
        }
    }
    if (TYPE_KIND(from_type) < KIND_FLOAT && (from_type ^ to_type) == KIND_SIGNED) {
        memcpy(to, from, (size_t)(count * TYPE_BYTES(to_type))); /* It wraps. */
        return true;
    }
    switch (from_type * TYPE_NUMBERS + to_type) {
        WIDE_CASTS(TYPE_BOOL, u8, (i32)(x != 0))
        WIDE_CASTS(TYPE_U8, u8, (i32)x)
        WIDE_CASTS(TYPE_I8, i8, x)
        WIDE_CASTS(TYPE_U16, u16, (i32)x)
        WIDE_CASTS(TYPE_I16, i16, x)
        WIDE_CASTS(TYPE_U32, u32, x)
        WIDE_CASTS(TYPE_I32, i32, x)
        WIDE_CASTS(TYPE_U64, u64, x)
        CAST(TYPE_I64, i64, TYPE_F32, f32, x)
        CAST(TYPE_I64, i64, TYPE_F64, f64, x)
        CAST(TYPE_BOOL, u8, TYPE_U8, u8, x != 0)
        CAST(TYPE_BOOL, u8, TYPE_I32, i32, x != 0)
        CAST(TYPE_U8, u8, TYPE_I32, i32, x)
        CAST(TYPE_I8, i8, TYPE_I32, i32, x)
        CAST(TYPE_U16, u16, TYPE_I32, i32, x)
        CAST(TYPE_I16, i16, TYPE_I32, i32, x)
        CAST(TYPE_I8, i8, TYPE_I16, i16, x)
        CAST(TYPE_F16, u16, TYPE_F32, f32, widen_halves(x))
        CAST(TYPE_BF16, u16, TYPE_F32, u32, (u32)x << 16)
        CAST(TYPE_F32, f32, TYPE_F64, f64, x)
        CAST(TYPE_F64, f64, TYPE_F32, f32, x)
        WRAPPING_CASTS(8)
        WRAPPING_CASTS(16)
        WRAPPING_CASTS(32)
    default: return false;
    }
}
/* NOLINTEND(bugprone-*,cert-*,readability-function-*) */

/* Most other casts are two of those, by way of a type that loses nothing that the result keeps. */
static void cast(u8 *restrict to, int to_type, const u8 *restrict from, int from_type, i64 count) {
    if (cast_at_once(to, to_type, from, from_type, count)) return;
    const bool wraps = !TYPE_IS_FLOAT(from_type) && !TYPE_IS_FLOAT(to_type);
    const int via = wraps ? TYPE_I64 : TYPE_F32;
    _Alignas(64) u8 between[CLR_BATCH * 8];
    if ((wraps || (TYPE_BYTES(from_type) == 2 && to_type == TYPE_F64)) &&
        cast_at_once(between, via, from, from_type, count) &&
        cast_at_once(to, to_type, between, via, count))
        return;
    for (i64 k = 0; k < count; k++) {
        const u64 bits = load_element(from + k * TYPE_BYTES(from_type), from_type, false);
        store_element(to + k * TYPE_BYTES(to_type), to_type, false,
                      convert_bits(bits, from_type, to_type));
    }
}

/* `t` holds the bits of a component, and `real_t` is its float type. */
#define DEFINE_TAKE_APART(name, t, real_t)                                                         \
    static void name(const copy_job *c, u8 *restrict to, const u8 *restrict from, i64 count,       \
                     int twist) {                                                                  \
        const t sign = (t)1 << (8 * sizeof(t) - 1);                                                \
        const t flip = factor_is_negated(c->action, twist + 1) ? sign : 0;                         \
        const u16 fresh = c->refine ? 0 : 0x101;                                                   \
        if (c->action == COPY_KEEP_NUMBER) {                                                       \
            for (i64 k = 0; k < count; k++) {                                                      \
                const bool keep =                                                                  \
                    !__builtin_isunordered(AT(real_t, from, 2 * k), AT(real_t, from, 2 * k + 1));  \
                AT(u16, to, k) = (AT(u16, to, k) | fresh) & (keep ? 0x101 : 0);                    \
            }                                                                                      \
        } else if (c->action == COPY_NONZERO) {                                                    \
            for (i64 k = 0; k < count; k++)                                                        \
                to[k] = ((AT(t, from, 2 * k) | AT(t, from, 2 * k + 1)) & ~sign) != 0;              \
        } else if (factor_component(twist)) {                                                      \
            for (i64 k = 0; k < count; k++) {                                                      \
                AT(t, to, 2 * k) = AT(t, from, 2 * k + 1);                                         \
                AT(t, to, 2 * k + 1) = AT(t, from, 2 * k) ^ flip;                                  \
            }                                                                                      \
        } else {                                                                                   \
            for (i64 k = 0; k < count; k++) {                                                      \
                AT(t, to, 2 * k) = AT(t, from, 2 * k);                                             \
                AT(t, to, 2 * k + 1) = AT(t, from, 2 * k + 1) ^ flip;                              \
            }                                                                                      \
        }                                                                                          \
    }

DEFINE_TAKE_APART(take_apart_floats, u32, f32)
DEFINE_TAKE_APART(take_apart_doubles, u64, f64)

static void take_apart(const copy_job *c, u8 *to, const u8 *from, int type, i64 count, int twist) {
    (type == TYPE_F32 ? take_apart_floats : take_apart_doubles)(c, to, from, count, twist);
}

static void mask(u8 *restrict to, const u8 *restrict from, i64 count, bool keeps, bool refine) {
    const u8 flip = !keeps, fresh = !refine;
    for (i64 k = 0; k < count; k++) to[k] = ((from[k] != 0) ^ flip) & (to[k] | fresh);
}

extern const clr_loops KERNEL_SET;
const clr_loops KERNEL_SET = {move, cast, take_apart, mask};

/* The host's half of lanes.h. */
#ifndef CLR_KERNELS_BASE_LANES_HOST_H
#define CLR_KERNELS_BASE_LANES_HOST_H

#include <string.h>

#include "kernels/base/portable.h"

typedef float f32;
typedef double f64;

#if defined __FMA__ || defined __ARM_FEATURE_FMA
#define HAS_FMA 1
#else
#define HAS_FMA 0
#endif

#if LANES == 1

#define VECTOR(t) t
#define AS(t, v)                                                                                   \
    __extension__({                                                                                \
        const __auto_type as_from = (v);                                                           \
        t as_to;                                                                                   \
        memcpy(&as_to, &as_from, sizeof as_to);                                                    \
        as_to;                                                                                     \
    })
#define FUSED(a, b, c) __builtin_fma(a, b, c)
#define ROOT(v) __builtin_sqrt(v)

#else

#define VECTOR(t) PASTE(vector_, t)

/* Where SSE2 is all there is, GCC 12 crashes on some selections whose masks it can see through. */
#if defined __SSE2__ && !defined __SSE4_2__ && LANES == 2 && !defined __clang__
#define HIDE_MASK(c)                                                                               \
    if (sizeof(c) == 16) __asm__("" : "+x"(c))
#else
#define HIDE_MASK(c) (void)0
#endif

#define DEFINE_VECTOR(t, mask)                                                                     \
    typedef t vector_##t __attribute__((vector_size(LANES * sizeof(t))));                          \
    typedef t unaligned_##t                                                                        \
        __attribute__((vector_size(LANES * sizeof(t)), aligned(1), may_alias));                    \
    INLINE vector_##t pick_##t(vector_##mask c, vector_##t a, vector_##t b) {                      \
        HIDE_MASK(c);                                                                              \
        return (vector_##t)((c & (vector_##mask)a) | (~c & (vector_##mask)b));                     \
    }

DEFINE_VECTOR(i8, i8)
DEFINE_VECTOR(i16, i16)
DEFINE_VECTOR(i32, i32)
DEFINE_VECTOR(i64, i64)
DEFINE_VECTOR(u8, i8)
DEFINE_VECTOR(u16, i16)
DEFINE_VECTOR(u32, i32)
DEFINE_VECTOR(u64, i64)
DEFINE_VECTOR(f32, i32)
DEFINE_VECTOR(f64, i64)

#define SPLAT(t, x) ((t)(x) - (VECTOR(t)){0})
#define AS(t, v) ((VECTOR(t))(v))
#define PICK(t, c, a, b) PASTE(pick_, t)(c, a, b)
#define TRUTH(c) (c)
#define FIRST_LANE(v) (v)[0]
#define LOAD(t, p) (*(const PASTE(unaligned_, t) *)(p))
#define STORE(t, v, p) (*(PASTE(unaligned_, t) *)(p) = (v))

#define LANE_NUMBERS(t) ((VECTOR(t)){PASTE(UP_TO_, LANES)})

/* C has no operator for these, but compilers know the loops, and make one instruction of each. */
#define LANE_BY_LANE(t, expression)                                                                \
    __extension__({                                                                                \
        VECTOR(t) each = {0};                                                                      \
        for (int lane = 0; lane < LANES; lane++) each[lane] = (t)(expression);                     \
        each;                                                                                      \
    })

#ifdef __clang__
#define SWAP_LANES(t, v, d) LANE_BY_LANE(t, (v)[lane ^ (d)])
#else
#define SWAP_LANES(t, v, d) __builtin_shuffle(v, LANE_NUMBERS(t) ^ (t)(d))
#endif

INLINE bool any_bit(const void *vector, size_t bytes) {
    u64 words[8] = {0}, seen = 0;
    memcpy(words, vector, bytes);
    for (size_t i = 0; 8 * i < bytes; i++) seen |= words[i];
    return seen != 0;
}

#if defined __AVX2__ && !defined __clang__
#include "kernels/reduce/cpu/x86/lanes_gcc_host.h"
#else
#define CONVERT(t, v) __builtin_convertvector(v, VECTOR(t))
#define ANY(c)                                                                                     \
    __extension__({                                                                                \
        const __auto_type truths = (c);                                                            \
        any_bit(&truths, sizeof truths);                                                           \
    })
#define FUSED(a, b, c) LANE_BY_LANE(f64, __builtin_fma((a)[lane], (b)[lane], (c)[lane]))
#define ROOT(v) LANE_BY_LANE(f64, __builtin_sqrt((v)[lane]))
#endif

#endif

#endif

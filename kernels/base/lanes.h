/* Vectors of LANES numbers, spelt alike for OpenCL C and for C with GCC's vector extension. With
 * one lane they are plain scalars.
 *
 *   VECTOR(t)           the vector of t, which is one of i8 ... u64, f32, f64
 *   SPLAT(t, x)         x in every lane
 *   CONVERT(t, v)       lane by lane, as a cast would
 *   AS(t, v)            the same bits, between floats and integers
 *   PICK(t, c, a, b)    c ? a : b, where c is a comparison of lanes as wide as t's
 *   TRUTH(c)            all ones where the comparison holds, else zero
 *   NOT(c)              the opposite comparison
 *   ANY(c)              whether it holds in some lane
 *   LEAST(t, a, b), GREATEST(t, a, b)   of integers
 *   SWAP_LANES(t, v, d) each lane k exchanged with lane k ^ d
 *   LANE_NUMBERS(t)     0, 1, 2 ...
 *   LOAD(t, p), STORE(t, v, p)   through a pointer that is aligned for one t only */
#ifndef CLR_KERNELS_BASE_LANES_H
#define CLR_KERNELS_BASE_LANES_H

#include "kernels/base/job.h"

#define UP_TO_2 0, 1
#define UP_TO_4 UP_TO_2, 2, 3
#define UP_TO_8 UP_TO_4, 4, 5, 6, 7
#define UP_TO_16 UP_TO_8, 8, 9, 10, 11, 12, 13, 14, 15
#define UP_TO_32 UP_TO_16, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

#if ON_DEVICE

#if STATE_HAS(STATE, FAST_TIER)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
#endif
typedef float f32;

#define NAME_i8 char
#define NAME_i16 short
#define NAME_i32 int
#define NAME_i64 long
#define NAME_u8 uchar
#define NAME_u16 ushort
#define NAME_u32 uint
#define NAME_u64 ulong
#define NAME_f32 float
#define NAME_f64 double
#define VECTOR_OF(t, lanes) PASTE(PASTE(NAME_, t), lanes)

#if LANES == 1
#define VECTOR(t) PASTE(NAME_, t)
#else
#define VECTOR(t) VECTOR_OF(t, LANES)
#define SPLAT(t, x) ((VECTOR(t))((t)(x)))
#define PICK(t, c, a, b) ((c) ? (a) : (b))
#define TRUTH(c) (c)
#if defined __clang__ && __clang_major__ >= 15 && (defined __x86_64__ || defined __aarch64__)
/* PoCL's own functions are linked in late, which slows a build, and its any() branches on each pair
 * of lanes. */
#define ANY(c) (__builtin_reduce_or(c) != 0)
#define CONVERT(t, v) __builtin_convertvector(v, VECTOR(t))
#define LOAD(t, p)                                                                                 \
    ({                                                                                             \
        VECTOR(t) loaded;                                                                          \
        __builtin_memcpy(&loaded, p, sizeof loaded);                                               \
        loaded;                                                                                    \
    })
#define STORE(t, v, p)                                                                             \
    ({                                                                                             \
        const VECTOR(t) stored = (v);                                                              \
        __builtin_memcpy(p, &stored, sizeof stored);                                               \
    })
#else
#define ANY(c) any(c)
#define CONVERT(t, v) PASTE(convert_, VECTOR(t))(v)
#define LOAD(t, p) PASTE(vload, LANES)(0, p)
#define STORE(t, v, p) PASTE(vstore, LANES)(v, 0, p)
#endif
#define SWAP_LANES(t, v, d)                                                                        \
    shuffle(v, LANE_NUMBERS(PASTE(UNSIGNED_, t)) ^ SPLAT(PASTE(UNSIGNED_, t), d))
#define LANE_NUMBERS(t) ((VECTOR(t))(PASTE(UP_TO_, LANES)))
#define UNSIGNED_i8 u8
#define UNSIGNED_i16 u16
#define UNSIGNED_i32 u32
#define UNSIGNED_i64 u64
#endif
#define AS(t, v) PASTE(as_, VECTOR(t))(v)
#define HAS_FMA 1
#define FUSED(a, b, c) fma(a, b, c)
#define ROOT(v) sqrt(v)

#else
#include "kernels/base/lanes_host.h"
#endif

#if LANES == 1
#define SPLAT(t, x) ((t)(x))
#define CONVERT(t, v) ((t)(v))
#define PICK(t, c, a, b) ((t)((c) ? (a) : (b)))
#define TRUTH(c) (-(c))
#define ANY(c) (c)
#define LANE_NUMBERS(t) ((t)0)
#define FIRST_LANE(v) (v)
#define LOAD(t, p) (*(p))
#define STORE(t, v, p) (*(p) = (v))
#endif

#define NOT(c) ((c) == 0)

#ifndef LEAST
#define LEAST(t, a, b) PICK(t, (a) < (b), a, b)
#define GREATEST(t, a, b) PICK(t, (a) > (b), a, b)
#endif

typedef VECTOR(i64) longs;
typedef VECTOR(u64) ulongs;

#endif

/* The common subset of C11 and OpenCL C 1.2. The kernels are written in it, so the
 * host engine and the devices run the same text. */
#ifndef CLR_KERNELS_BASE_PORTABLE_H
#define CLR_KERNELS_BASE_PORTABLE_H

#ifdef __OPENCL_VERSION__

#ifdef DECLARES_BUILTINS
#include "kernels/base/builtins.h"
#endif

#pragma OPENCL FP_CONTRACT OFF
#define ON_DEVICE 1
typedef char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
#define GLOBAL global
#ifndef SHARED
#define SHARED local /* declares local memory; a pointer to that is plain `local` */
#endif
#ifndef __CUDACC__
/* For calls in another library's stream, which only CUDA has. The first fails as that library's own
 * kernels do. The second returns before barriers, which some OpenCL drivers build badly. */
#define STOP_PROGRAM(reason) ((void)0)
#define MAY_SKIP_LAUNCHES 0

/* A kernel's work-group size, and how many such groups are to fit in a compute unit's registers. */
#define SIZE_AND_SHARE(items, groups) reqd_work_group_size(items, 1, 1)
#endif
#if defined __clang__ && !defined __NV_CL_C_VERSION && __clang_major__ >= 10
/* Plain "unroll" would act before inlining has made a loop's length known, and only in part. */
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("unroll")
#endif
#define NO_UNROLL _Pragma("unroll 1")
#define leading_zeros(word) ((int)clz((u64)(word)))
#define product_high(a, b) mul_hi((u64)(a), (u64)(b))

#else

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
__extension__ typedef unsigned __int128 u128;
#define ON_DEVICE 0
#define GLOBAL
#define NO_UNROLL _Pragma("GCC unroll 1")
#ifdef FOR_SIZE /* an instruction set that few processors have to fall back on */
#define UNROLL NO_UNROLL
#else
#define UNROLL _Pragma("GCC unroll 32")
#endif
#define leading_zeros(word) __builtin_clzll(word)
#define product_high(a, b) ((u64)(((u128)(a) * (b)) >> 64))

#endif

#define INLINE static inline __attribute__((always_inline))

/* For what is long, and runs once for many elements. One copy of it keeps a CPU's builds short. On
 * a GPU a call would move the caller's state out of its registers. */
#if !ON_DEVICE || defined __x86_64__ || defined __aarch64__
#define OUTLINE static __attribute__((noinline, unused))
#define UNROLL_ON_GPU NO_UNROLL
#else
#define OUTLINE INLINE
#define UNROLL_ON_GPU UNROLL
#endif

/* For what few work-items come to, with arguments that are copies. Its registers and its stack then
 * burden no others. */
#define SELDOM static __attribute__((noinline, unused))

#if ON_DEVICE
#define RARELY(condition) (condition)
#else
#define RARELY(condition) __builtin_expect(condition, 0)
#endif

/* At file scope. OpenCL C 1.2 has no _Static_assert, and the host's build sees the same text. */
#if ON_DEVICE
#define STATIC_ASSERT(condition, reason) struct unchecked
#else
#define STATIC_ASSERT(condition, reason) _Static_assert(condition, reason)
#endif

#if defined __x86_64__ || defined __aarch64__
/* Into the first or the second level of the cache. The address need not be readable. */
#define PREFETCH(address, level) __builtin_prefetch((const void *)(size_t)(address), 0, 4 - (level))
#else
#define PREFETCH(address, level) ((void)0)
#endif

#if defined __AVX512F__
#define REGISTER_BYTES 64
#elif defined __AVX__
#define REGISTER_BYTES 32
#else
#define REGISTER_BYTES 16
#endif

#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)

INLINE i64 lesser(i64 a, i64 b) { return a < b ? a : b; }
INLINE i64 greater(i64 a, i64 b) { return a > b ? a : b; }
INLINE i64 divide_up(i64 a, i64 b) { return (a + b - 1) / b; }

#endif

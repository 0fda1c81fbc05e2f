/* The processor's flag that some operation has rounded. OpenCL C has no way to it, but a driver
 * that compiles straight to x86-64 with Clang, as PoCL does, takes the same assembly as the host.
 */
#ifndef CLR_KERNELS_REDUCE_CPU_X86_INEXACT_FLAG_H
#define CLR_KERNELS_REDUCE_CPU_X86_INEXACT_FLAG_H

#include "kernels/base/portable.h"

/* For how many more turns a short cut leaves each cut of pieces.h untried, after that cut has
 * raised the flag. */
typedef struct {
    i64 coarse, fine;
} cut_delays;

#if defined __x86_64__ && (defined __clang__ || !ON_DEVICE)
#define HAS_INEXACT_FLAG 1

/* Bits of MXCSR. The standard mode traps nothing, rounds to nearest and keeps subnormals. */
enum { MXCSR_FLAGS = 0x3f, MXCSR_SUBNORMALS = 0x12, MXCSR_INEXACT = 0x20, MXCSR_STANDARD = 0x1f80 };

/* The compiler has to compute what `results` points to before this. */
INLINE u32 read_mxcsr(const void *results) {
    u32 bits = 0;
    __asm__ volatile("stmxcsr %0" : "=m"(bits) : "r"(results) : "memory");
    return bits;
}

INLINE bool has_rounded(const void *results) { return read_mxcsr(results) & MXCSR_INEXACT; }

/* Whether an operand was subnormal, or a result has underflowed. */
INLINE bool has_met_subnormals(const void *results) {
    return read_mxcsr(results) & MXCSR_SUBNORMALS;
}

/* Lowers the flag, and returns zero. The compiler cannot know that, so whatever depends on the
 * zero, through an address for example, is computed after this. */
INLINE i64 watch_rounding(void) {
    const u32 standard = MXCSR_STANDARD;
    i64 zero = 0;
    __asm__ volatile("ldmxcsr %1" : "+r"(zero) : "m"(standard));
    return zero;
}

/* Must hold before the functions above are used. Valgrind and some emulators never raise the flag.
 */
INLINE bool can_watch_rounding(void) {
    if ((read_mxcsr(0) & ~MXCSR_FLAGS) != MXCSR_STANDARD) return false;
    const float rounded = (float)(watch_rounding() + (1 << 24) + 1);
    return has_rounded(&rounded);
}

#else
#define HAS_INEXACT_FLAG 0
#define can_watch_rounding() false
#endif

#endif

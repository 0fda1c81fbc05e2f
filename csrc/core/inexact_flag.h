/* The processor's flag that some operation has rounded, which OpenCL C cannot read. */
#ifndef CLR_CORE_INEXACT_FLAG_H
#define CLR_CORE_INEXACT_FLAG_H

#include <stdatomic.h>
#include <stdbool.h>

#ifdef __x86_64__
#include <xmmintrin.h>

#define HAS_INEXACT_FLAG 1

/* For a thread in the standard mode. What depends on a later load is computed after this. */
static inline void clr_lower_inexact_flag(void) {
    const unsigned standard = _MM_MASK_MASK;
    __asm__ volatile("ldmxcsr %0" : : "m"(standard) : "memory");
}

/* The compiler has to compute what `results` points to before this. */
static inline bool clr_inexact_flag(const void *results) {
    unsigned status = 0;
    __asm__ volatile("stmxcsr %0" : "=m"(status) : "r"(results) : "memory");
    return status & _MM_EXCEPT_INEXACT;
}

/* Valgrind and some emulators never raise it. */
static inline bool clr_inexact_flag_works(void) {
    static atomic_bool works;
    if (works) return true;
    const volatile double tiny = 0x1p-60;
    clr_lower_inexact_flag();
    const double rounded = 1 + tiny;
    works = clr_inexact_flag(&rounded);
    return works;
}

#else
#define HAS_INEXACT_FLAG 0
#endif

#endif

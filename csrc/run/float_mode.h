/* Another library may have left the thread flushing subnormals, trapping, or rounding otherwise. A
 * call sets the standard mode, which threads that it starts inherit, and then puts all back. */
#ifndef CLR_RUN_FLOAT_MODE_H
#define CLR_RUN_FLOAT_MODE_H

#ifdef __x86_64__
#include <xmmintrin.h>

/* Ten times as quick as fenv.h, which also saves the x87 unit that we never use. */
typedef unsigned clr_float_mode;

static inline void clr_enter_standard_mode(clr_float_mode *saved) {
    *saved = _mm_getcsr();
    if ((*saved & ~(unsigned)_MM_EXCEPT_MASK) != _MM_MASK_MASK) _mm_setcsr(_MM_MASK_MASK);
}

static inline void clr_restore_mode(const clr_float_mode *saved) { _mm_setcsr(*saved); }

#else
#include <fenv.h>

typedef fenv_t clr_float_mode;

static inline void clr_enter_standard_mode(clr_float_mode *saved) {
    fegetenv(saved);
    fesetenv(FE_DFL_ENV);
}

static inline void clr_restore_mode(const clr_float_mode *saved) { fesetenv(saved); }

#endif

#endif

/* Sets the floating-point mode, as a library that was built with -ffast-math does on loading. */
#include <fenv.h>

#if defined(__x86_64__)
#include <xmmintrin.h>
enum { FLUSH_BITS = 0x8040 };
static unsigned long control(void) { return _mm_getcsr() & ~0x3FU; }
static void set_control(unsigned long bits) { _mm_setcsr((unsigned)bits); }
#else
enum { FLUSH_BITS = 1 << 24 };
static unsigned long control(void) { return __builtin_aarch64_get_fpcr(); }
static void set_control(unsigned long bits) { __builtin_aarch64_set_fpcr(bits); }
#endif

unsigned long current_mode(void) { return control(); }
void flush_to_zero(void) { set_control(control() | FLUSH_BITS); }
void round_up(void) { fesetround(FE_UPWARD); }
void round_down(void) { fesetround(FE_DOWNWARD); }
void round_toward_zero(void) { fesetround(FE_TOWARDZERO); }
void restore(void) { fesetenv(FE_DFL_ENV); }

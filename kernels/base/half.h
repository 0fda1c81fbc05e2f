/* Widens float16 numbers, given as their bits. A NaN may keep a payload. */
#ifndef CLR_KERNELS_BASE_HALF_H
#define CLR_KERNELS_BASE_HALF_H

#include "kernels/base/lanes.h"

INLINE VECTOR(f32) widen_halves(VECTOR(u16) x) {
#if ON_DEVICE && LANES == 1
    return vload_half(0, (const half *)&x);
#elif ON_DEVICE
    return PASTE(vload_half, LANES)(0, (const half *)&x);
#elif LANES > 1 && defined __F16C__ && !defined __clang__
    VECTOR(f32) floats;
    __asm__("vcvtph2ps %1, %0" : "=v"(floats) : "vm"(x));
    return floats;
#else
    /* Moves the fields into a float's. A subnormal is then 2^-14 less than the next binade up.
     * Masks choose, since compilers make no vectors of a loop with a branch. */
    const VECTOR(i32) bits = CONVERT(i32, CONVERT(i16, x)), size = (bits & 0x7fff) << 13;
    const VECTOR(i32) bias = (112 << 23) + (TRUTH(size >= 31 << 23) & 112 << 23);
    const VECTOR(f32) lifted = AS(f32, size + (113 << 23));
    const VECTOR(i32) small = AS(i32, lifted - 0x1p-14F), is_small = TRUTH(size < 1 << 23);
    return AS(f32, (small & is_small) | ((size + bias) & ~is_small) | (bits & ~0x7fffffff));
#endif
}

#endif

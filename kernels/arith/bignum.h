/* Exact binary fractions, in integer arithmetic alone. An operation takes time by the digits that
 * its operands have, not by their capacity. */
#ifndef CLR_KERNELS_ARITH_BIGNUM_H
#define CLR_KERNELS_ARITH_BIGNUM_H

#include "kernels/base/number.h"

/* Operands must keep results within CLR_BIG_DIGITS. The need follows from a formula's degree: 2 for
 * a variance, 4 for a correlation, whose denominator is the product of two comoments, and at most
 * 8, for a correlation with weights.
 *
 * Float64 elements reach from 2^-1074 to 2^1024, so each degree takes 66 digits. The other 6 are
 * for the factors of a count, and for clr_big_round(). With narrower elements, `ddof` and `initial`
 * decide, which are doubles: a count times count - ddof has 38 digits, and rounding takes 6 more.
 *
 * A kernel gets the least that its ELEMENT's variance needs, unless it defines another. The host
 * compiles the functions once, in csrc/state. */
#define CLR_DIGITS_OF_DEGREE(degree) (72 * (degree))
#define CLR_NARROW_DIGITS 48
#define CLR_WIDE_DIGITS CLR_DIGITS_OF_DEGREE(2)
#define CLR_WIDEST_DIGITS CLR_DIGITS_OF_DEGREE(8)

#if defined __OPENCL_VERSION__ || defined __CUDACC__
#define EXACT_IN_KERNEL 1
#define EXACT_FUNCTION static __attribute__((noinline, unused))
#ifndef CLR_BIG_DIGITS
#define CLR_BIG_DIGITS (ELEMENT == TYPE_F64 ? CLR_WIDE_DIGITS : CLR_NARROW_DIGITS)
#endif
#else
#define EXACT_IN_KERNEL 0
#define EXACT_FUNCTION
#define CLR_BIG_DIGITS CLR_WIDEST_DIGITS
#endif

/* The value is the sum of digits[i] * 2^(32 * (place + i)), negated if `negative`. Neither the
 * first nor the last of the `count` digits is 0; zero has no digits and is not negative. */
typedef struct {
    bool negative;
    int place;
    int count;
    u32 digits[CLR_BIG_DIGITS];
} clr_big;

/* Restores those rules after the fields were filled in by hand. */
EXACT_FUNCTION void clr_big_trim(clr_big *big);

/* big = magnitude * 2^exponent, negated if `negative`. */
EXACT_FUNCTION void clr_big_set(clr_big *big, bool negative, u64 magnitude, int exponent);

/* big = the sum of limbs[k] * 2^(32 k + exponent). The limbs need not be carried, but must be below
 * 2^63 - 2^32 in magnitude. It takes two digits more than there are limbs. */
EXACT_FUNCTION void clr_big_set_limbs(clr_big *big, const i64 *limbs, int count, int exponent);

/* big += |term|, or big -= |term| if `negative`. */
EXACT_FUNCTION void clr_big_add_signed(clr_big *big, const clr_big *term, bool negative);

INLINE void clr_big_add(clr_big *big, const clr_big *term) {
    clr_big_add_signed(big, term, term->negative);
}

INLINE void clr_big_subtract(clr_big *big, const clr_big *term) {
    clr_big_add_signed(big, term, !term->negative);
}

/* product = a * b, where `product` is neither of them. */
EXACT_FUNCTION void clr_big_multiply(clr_big *product, const clr_big *a, const clr_big *b);

/* big *= factor. */
EXACT_FUNCTION void clr_big_scale(clr_big *big, u64 factor);

INLINE bool clr_big_is_positive(const clr_big *big) { return big->count > 0 && !big->negative; }

/* The sign of |a| - |b|. */
EXACT_FUNCTION int clr_big_compare(const clr_big *a, const clr_big *b);

/* The bits of numerator / denominator, rounded once to a float `type`. With `root`, of the square
 * root of its magnitude, with its sign. The denominator is not zero; a null one stands for 1.
 * TYPE_TIME gets the nearest integer, ties to even, or NaT if that is out of its range. */
EXACT_FUNCTION u64 clr_big_round(const clr_big *numerator, const clr_big *denominator, bool root,
                                 int type);

INLINE u32 clr_big_digit(const clr_big *big, int place) {
    const int k = place - big->place;
    return k >= 0 && k < big->count ? big->digits[k] : 0;
}

/* An integer's value modulo 2^64. */
INLINE u64 clr_big_wrap(const clr_big *big) {
    const u64 low = (u64)clr_big_digit(big, 1) << 32 | clr_big_digit(big, 0);
    return big->negative ? 0 - low : low;
}

#if EXACT_IN_KERNEL
#include "kernels/arith/bignum_arithmetic.h"
#include "kernels/arith/bignum_rounding.h"
#endif

#endif

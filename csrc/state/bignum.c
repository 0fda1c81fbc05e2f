/* The host's one build of the kernels' big numbers. */
#include "kernels/arith/bignum_arithmetic.h"
#include "kernels/arith/bignum_rounding.h"

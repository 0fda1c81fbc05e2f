/* The real element types. A complex number is two components of one of these. They are macros so
 * that the preprocessor can specialise a kernel by them. */
#ifndef CLR_KERNELS_BASE_TYPES_H
#define CLR_KERNELS_BASE_TYPES_H

#include "kernels/base/portable.h"

/* A type's number is its traits: its kind, and in the two low bits the logarithm of its size. */
#define KIND_UNSIGNED 0
#define KIND_SIGNED 4
#define KIND_FLOAT 8
#define KIND_BOOL 12

#define TYPE_U8 (KIND_UNSIGNED | 0)
#define TYPE_U16 (KIND_UNSIGNED | 1)
#define TYPE_U32 (KIND_UNSIGNED | 2)
#define TYPE_U64 (KIND_UNSIGNED | 3)
#define TYPE_I8 (KIND_SIGNED | 0)
#define TYPE_I16 (KIND_SIGNED | 1)
#define TYPE_I32 (KIND_SIGNED | 2)
#define TYPE_I64 (KIND_SIGNED | 3)
#define TYPE_F16 (KIND_FLOAT | 1)
#define TYPE_F32 (KIND_FLOAT | 2)
#define TYPE_F64 (KIND_FLOAT | 3)
#define TYPE_BF16 (16 | TYPE_F16) /* bfloat16: the upper half of a float32 */
#define TYPE_BOOL (KIND_BOOL | 0)
#define TYPE_TIME (16 | TYPE_I64) /* a date or a duration, whose least integer is NaT: its NaN */
#define TYPE_NUMBERS 32           /* all are below this */

#define TYPE_BYTES(type) (1 << ((type)&3))
#define TYPE_KIND(type) ((type)&12)
#define TYPE_IS_UNSIGNED(type) (TYPE_KIND(type) == KIND_UNSIGNED)
#define TYPE_IS_SIGNED_INTEGER(type) (TYPE_KIND(type) == KIND_SIGNED)
#define TYPE_IS_FLOAT(type) (TYPE_KIND(type) == KIND_FLOAT)

/* The shape of a float type: its stored fraction bits, and the exponent of its least subnormal. */
#define FRACTION_BITS(type)                                                                        \
    ((type) == TYPE_F32 ? 23 : (type) == TYPE_F16 ? 10 : (type) == TYPE_BF16 ? 7 : 52)
#define LEAST_EXPONENT(type)                                                                       \
    ((type) == TYPE_F32 ? -149 : (type) == TYPE_F16 ? -24 : (type) == TYPE_BF16 ? -133 : -1074)

/* No product of two doubles underflows, nor its rest, if both are multiples of 2^LEAST_SAFE_UNIT,
 * as every double from LEAST_SAFE_SIZE up is. */
#define LEAST_SAFE_UNIT (-452)
#define LEAST_SAFE_SIZE 0x1p-400

/* The same for products of up to four. */
#define LEAST_SAFE_UNIT_OF_FOUR (-232)

#define SIGN_BIT(type) ((u64)1 << (8 * TYPE_BYTES(type) - 1))
#define INFINITY_BITS(type) (SIGN_BIT(type) - ((u64)1 << FRACTION_BITS(type)))
#define NAN_BITS(type) (INFINITY_BITS(type) | (u64)1 << (FRACTION_BITS(type) - 1))
#define NAT_BITS SIGN_BIT(TYPE_TIME)

#endif

/* Coordinates as keys: integers in the order of the numbers, which compare exactly. */
#ifndef CLR_RUN_SCAN_LINEUP_KEYS_H
#define CLR_RUN_SCAN_LINEUP_KEYS_H

#include "run/scan/lineup/lineup.h"

/* Unlike an order key, that of -0.0 is that of +0.0. */
INLINE i64 key_of(u64 bits, int wide_type) {
    if (wide_type != TYPE_F64)
        return (i64)(wide_type == TYPE_U64 ? bits ^ SIGN_BIT(TYPE_U64) : bits);
    const i64 size = (i64)(bits & ~SIGN_BIT(TYPE_F64));
    return (i64)bits < 0 ? -size : size;
}

INLINE i64 key_at(const clr_column *coordinates, i64 position) {
    return key_of(clr_column_at(coordinates, position), coordinates->wide_type);
}

#endif

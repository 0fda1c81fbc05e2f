/* From elements to keys with marks, and the keys' way into the order that a loop wants. */
#ifndef CLR_KERNELS_SELECT_CPU_MAKE_KEYS_H
#define CLR_KERNELS_SELECT_CPU_MAKE_KEYS_H

#include <string.h>

#include "kernels/select/cpu/loops.h"
#include "kernels/select/cpu/vectors.h"

#define ABSENT_KEY GREATEST_KEY
#define SPOILING_KEY LEAST_KEY

INLINE key narrowed_key(i64 wide) { return (key)(wide >> (64 - KEY_BITS)); }
INLINE i64 widened_key(key narrow) { return (i64)((u64)narrow << (64 - KEY_BITS)); }

/* Puts elements of one or two bytes at the top of a key's bits. */
static void raise_narrow(key *restrict to, const u8 *restrict from, i64 count, int type) {
    typedef u16 unaligned_u16 __attribute__((aligned(1)));
    if (TYPE_BYTES(type) == 2) {
        for (i64 k = 0; k < count; k++) to[k] = (key)((u32)((const unaligned_u16 *)from)[k] << 16);
    } else {
        const u8 most = type == TYPE_BOOL ? 1 : 255;
        for (i64 k = 0; k < count; k++) to[k] = (key)((u32)(from[k] < most ? from[k] : most) << 24);
    }
}

INLINE unsigned mark_keys(key *restrict keys, const u8 *restrict keeps, i64 count, int type,
                          bool skip_nan) {
    const key least = narrowed_key(least_key(type)), greatest = narrowed_key(greatest_key(type));
    const key for_nan = skip_nan ? ABSENT_KEY : SPOILING_KEY;
    key clashes = 0;
    for (i64 k = 0; k < count; k++) {
        const key own = keys[k], is_kept = keeps ? keeps[k] : 1;
        const key is_nan = (own < least) | (own > greatest), marked = is_nan ? for_nan : own;
        clashes |= is_kept & !is_nan & (own == ABSENT_KEY);
        keys[k] = is_kept ? marked : ABSENT_KEY;
    }
    return KEYS_HAVE_MARKS | (clashes ? KEYS_HAVE_GREATEST : 0);
}

static unsigned make_keys(void *memory, const void *elements, const u8 *keeps, i64 count, int type,
                          bool skip_nan) {
    key *keys = memory;
    const u8 *from = elements;
    if (TYPE_BYTES(type) < (int)sizeof(key)) {
        raise_narrow(keys, from, count, type);
        from = memory;
    }
    key_vector least = {0}, greatest = {0};
    for (i64 k = 0; k < count; k += KEY_LANES) {
        PREFETCH(from + k * sizeof(key) + SELECT_PREFETCH_BYTES, 2);
        key_vector bits = {0};
        if (k + KEY_LANES <= count)
            bits = load_keys(from + k * sizeof(key));
        else
            memcpy(&bits, from + k * sizeof(key), (size_t)(count - k) * sizeof(key));
        bits = ORDER_KEYS(key, bits, type);
        store_keys(keys + k, bits);
        least = lesser_keys(least, bits);
        greatest = greater_keys(greatest, bits);
    }
    if (keeps) return mark_keys(keys, keeps, count, type, skip_nan);

    const key last = greatest_lane(greatest);
    if (~greatest_lane(~least) < narrowed_key(least_key(type)) ||
        last > narrowed_key(greatest_key(type)))
        return mark_keys(keys, NULL, count, type, skip_nan);
    return last == ABSENT_KEY ? KEYS_HAVE_GREATEST : 0;
}

/* The absent keys among some, or -1 if one spoils them. */
static i64 count_absent(const key *keys, i64 count, const ranking *wanted) {
    key absent = 0, spoiling = 0;
    for (i64 k = 0; k < count; k++) {
        absent += keys[k] == ABSENT_KEY;
        spoiling |= keys[k] == SPOILING_KEY;
    }
    return spoiling && TYPE_HAS_NAN(wanted->type) ? -1 : absent;
}

static void transpose(void *to, i64 pitch, const void *from, i64 rows, i64 columns) {
    for (i64 row = 0; row < rows; row += KEY_LANES) {
        for (i64 column = 0; column < columns; column += KEY_LANES) {
            key_vector square[KEY_LANES];
            UNROLL
            for (int k = 0; k < KEY_LANES; k++)
                square[k] =
                    load_keys((const key *)from + lesser(row + k, rows - 1) * columns + column);
            transpose_square(square);
            UNROLL
            for (int k = 0; k < KEY_LANES; k++)
                if (column + k < columns)
                    store_keys((key *)to + (column + k) * pitch + row, square[k]);
        }
    }
}

#endif

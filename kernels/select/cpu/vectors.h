/* A register of the host's keys, of the type ELEMENT, and the few operations that differ by
 * instruction set. */
#ifndef CLR_KERNELS_SELECT_CPU_VECTORS_H
#define CLR_KERNELS_SELECT_CPU_VECTORS_H

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "kernels/select/keys.h"

#if ELEMENT == TYPE_I64
typedef i64 key;
#define KEY_BITS 64
#else
typedef i32 key;
#define KEY_BITS 32
#endif

#define KEY_LANES (8 * REGISTER_BYTES / KEY_BITS)
#define GREATEST_KEY ((key)GREATEST_OF(key))
#define LEAST_KEY ((key)~GREATEST_OF(key))

typedef key key_vector __attribute__((vector_size(REGISTER_BYTES)));
typedef key unaligned_keys __attribute__((vector_size(REGISTER_BYTES), aligned(1), may_alias));

INLINE key_vector load_keys(const void *from) { return *(const unaligned_keys *)from; }
INLINE void store_keys(key *to, key_vector keys) { *(unaligned_keys *)to = keys; }
INLINE key_vector splat_key(key value) { return value - (key_vector){0}; }

INLINE key_vector lane_numbers(void) {
    static const key numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return load_keys(numbers);
}

INLINE key_vector pick_keys(key_vector truths, key_vector a, key_vector b) {
    return (truths & a) | (~truths & b);
}

/* Lanes of a and then of b, by constant `numbers`. */
INLINE key_vector shuffle_keys(key_vector a, key_vector b, key_vector numbers) {
#ifdef __clang__
    key_vector chosen = a;
    UNROLL
    for (int lane = 0; lane < KEY_LANES; lane++)
        chosen[lane] = (numbers[lane] < KEY_LANES ? a : b)[numbers[lane] % KEY_LANES];
    return chosen;
#else
    return __builtin_shuffle(a, b, numbers);
#endif
}

#if defined __AVX512F__

#define FOR_KEYS(operation) PASTE(operation, KEY_BITS)
#define BOTH(operation, a, b) ((key_vector)FOR_KEYS(operation)((__m512i)(a), (__m512i)(b)))

INLINE key_vector lesser_keys(key_vector a, key_vector b) { return BOTH(_mm512_min_epi, a, b); }
INLINE key_vector greater_keys(key_vector a, key_vector b) { return BOTH(_mm512_max_epi, a, b); }

/* A bit for each lane. */
INLINE unsigned lanes_below(key_vector a, key_vector b) {
    return PASTE(FOR_KEYS(_mm512_cmplt_epi), _mask)((__m512i)a, (__m512i)b);
}

/* The keys of those lanes come first. */
INLINE key_vector packed(key_vector keys, unsigned lanes) {
    return (key_vector)FOR_KEYS(_mm512_mask_compress_epi)((__m512i)keys, lanes, (__m512i)keys);
}

INLINE void store_first(key *to, key_vector keys, int count) {
    FOR_KEYS(_mm512_mask_storeu_epi)(to, (1U << count) - 1, (__m512i)keys);
}

#elif defined __AVX2__

INLINE key_vector lesser_keys(key_vector a, key_vector b) {
    return KEY_BITS == 32 ? (key_vector)_mm256_min_epi32((__m256i)a, (__m256i)b)
                          : a ^ ((a ^ b) & (a > b));
}

INLINE key_vector greater_keys(key_vector a, key_vector b) {
    return KEY_BITS == 32 ? (key_vector)_mm256_max_epi32((__m256i)a, (__m256i)b)
                          : b ^ ((a ^ b) & (a > b));
}

INLINE unsigned lanes_below(key_vector a, key_vector b) {
    return (unsigned)(KEY_BITS == 32 ? _mm256_movemask_ps((__m256)(a < b))
                                     : _mm256_movemask_pd((__m256d)(a < b)));
}

/* For each set of lanes: the numbers of their 32-bit words, in four bits each. */
#define WORD_IS_IN(lanes, word) ((lanes) >> (word) / (KEY_BITS / 32) & 1)
#define WORDS_BEFORE(lanes, word)                                                                  \
    (__builtin_popcount((lanes) & ((1 << (word) / (KEY_BITS / 32)) - 1)) * (KEY_BITS / 32) +       \
     (word) % (KEY_BITS / 32))
#define WORD(lanes, word) ((u32)(WORD_IS_IN(lanes, word) * (word)) << 4 * WORDS_BEFORE(lanes, word))
#define ORDER(s)                                                                                   \
    (WORD(s, 1) | WORD(s, 2) | WORD(s, 3) | WORD(s, 4) | WORD(s, 5) | WORD(s, 6) | WORD(s, 7))
#define ORDERS_4(s) ORDER(s), ORDER((s) + 1), ORDER((s) + 2), ORDER((s) + 3)
#define ORDERS_16(s) ORDERS_4(s), ORDERS_4((s) + 4), ORDERS_4((s) + 8), ORDERS_4((s) + 12)
#define ORDERS_64(s) ORDERS_16(s), ORDERS_16((s) + 16), ORDERS_16((s) + 32), ORDERS_16((s) + 48)

INLINE key_vector packed(key_vector keys, unsigned lanes) {
    static const u32 orders[] = {ORDERS_64(0), ORDERS_64(64), ORDERS_64(128), ORDERS_64(192)};
    const __m256i order = _mm256_srlv_epi32(_mm256_set1_epi32((int)orders[lanes]),
                                            _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
    return (key_vector)_mm256_permutevar8x32_epi32((__m256i)keys, order);
}

INLINE void store_first(key *to, key_vector keys, int count) {
    _mm256_maskstore_epi32((int *)to, (__m256i)(lane_numbers() < (key)count), (__m256i)keys);
}

#else

INLINE key_vector lesser_keys(key_vector a, key_vector b) { return a ^ ((a ^ b) & (a > b)); }
INLINE key_vector greater_keys(key_vector a, key_vector b) { return b ^ ((a ^ b) & (a > b)); }

INLINE unsigned lanes_below(key_vector a, key_vector b) {
    unsigned lanes = 0;
    UNROLL
    for (int lane = 0; lane < KEY_LANES; lane++) lanes |= (unsigned)(a[lane] < b[lane]) << lane;
    return lanes;
}

INLINE key_vector packed(key_vector keys, unsigned lanes) {
    key chosen[KEY_LANES] = {0}, *next = chosen;
    UNROLL
    for (int lane = 0; lane < KEY_LANES; next += lanes >> lane++ & 1) *next = keys[lane];
    return load_keys(chosen);
}

INLINE void store_first(key *to, key_vector keys, int count) {
    for (int lane = 0; lane < count; lane++) to[lane] = keys[lane];
}

#endif

#define ALL_LANES ((1U << KEY_LANES) - 1)

/* The lanes that hold some of so many keys. */
INLINE unsigned first_lanes(i64 count) { return count < KEY_LANES ? (1U << count) - 1 : ALL_LANES; }

INLINE key greatest_lane(key_vector keys) {
    UNROLL
    for (int step = KEY_LANES / 2; step > 0; step /= 2)
        keys = greater_keys(keys, shuffle_keys(keys, keys, lane_numbers() ^ (key)step));
    return keys[0];
}

/* Lane j of vector i and lane i of vector j change places. */
INLINE void transpose_square(key_vector square[KEY_LANES]) {
    const key_vector alternating = (lane_numbers() >> 1) + (lane_numbers() & 1) * KEY_LANES;
    UNROLL
    for (int round = 1; round < KEY_LANES; round *= 2) {
        key_vector mixed[KEY_LANES];
        UNROLL
        for (int k = 0; k < KEY_LANES; k++)
            mixed[k] = shuffle_keys(square[k / 2], square[k / 2 + KEY_LANES / 2],
                                    alternating + (key)(k % 2 * KEY_LANES / 2));
        UNROLL
        for (int k = 0; k < KEY_LANES; k++) square[k] = mixed[k];
    }
}

#endif

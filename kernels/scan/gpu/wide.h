/* A work-item's loads and stores of a dense chunk, 16 bytes at a time. Each returns false where it
 * does not apply. `type` is a constant. */
#ifndef CLR_KERNELS_SCAN_GPU_WIDE_H
#define CLR_KERNELS_SCAN_GPU_WIDE_H

#include "kernels/scan/state.h"

/* Loads aligned vectors, and shifts the chunk into place. For a chunk that is not aligned itself,
 * that reads up to 12 bytes before and after it, which have to be elements of the line. */
INLINE bool load_wide(scan_term (*terms)[LANES], const scan_job *j, GLOBAL const u8 *at,
                      i64 position, int type) {
    const int words = CHUNK * TYPE_BYTES(type) / 4, skew = (int)((size_t)at & 15);
    const bool has_margins = position >= 3 && position + CHUNK + 3 <= j->length;
    if (!j->wide || j->step[SCAN_X] != TYPE_BYTES(type) || (skew && !has_margins)) return false;
    GLOBAL const uint4 *fours = (GLOBAL const uint4 *)(at - skew);
    u32 w[2 * CHUNK + 4] = {0};
    UNROLL
    for (int k = 0; k <= words; k += 4) {
        if (k == words && !skew) break;
        const uint4 four = fours[k / 4];
        w[k] = four.x, w[k + 1] = four.y, w[k + 2] = four.z, w[k + 3] = four.w;
    }
    UNROLL
    for (int k = 0; k <= words; k++) w[k] = skew & 8 ? w[k + 2] : w[k];
    UNROLL
    for (int k = 0; k < CHUNK; k++) {
        const u64 bits = TYPE_BYTES(type) == 8 ? (u64)w[2 * k + 1] << 32 | w[2 * k]
                         : skew & 4            ? w[k + 1]
                                               : w[k];
        terms[k][0] = term_of(bits, type);
    }
    return true;
}

INLINE bool store_wide(u64 (*bits)[LANES], const scan_job *j, GLOBAL u8 *at, int type) {
    const int bytes = TYPE_BYTES(type);
    if (!j->wide || bytes < 4 || j->step[SCAN_OUT] != bytes || ((size_t)at & 15)) return false;
    UNROLL
    for (int k = 0; k < CHUNK; k += 16 / bytes) {
        uint4 four;
        four.x = (u32)bits[k][0];
        four.y = (u32)(bytes == 8 ? bits[k][0] >> 32 : bits[k + 1][0]);
        four.z = (u32)bits[k + 8 / bytes][0];
        four.w = (u32)(bytes == 8 ? bits[k + 1][0] >> 32 : bits[k + 3][0]);
        *(GLOBAL uint4 *)(at + k * bytes) = four;
    }
    return true;
}

#endif

/* Elements and masks as vectors. The items of a vector lie `step` bytes apart, and lanes from
 * `lanes` on repeat the last. */
#ifndef CLR_KERNELS_GROUPED_CPU_LOADS_H
#define CLR_KERNELS_GROUPED_CPU_LOADS_H

#include "kernels/arith/ball.h"
#include "kernels/grouped/cpu/vectors.h"

/* Spelt out, these become insertions. A loop would go through memory, and stall the next load. */
#define ITEM(t, lane) *(const t *)(at + lesser(lane, lanes - 1) * step)
#define ITEMS_2(t) ITEM(t, 0), ITEM(t, 1)
#define ITEMS_4(t) ITEMS_2(t), ITEM(t, 2), ITEM(t, 3)
#define ITEMS_8(t) ITEMS_4(t), ITEM(t, 4), ITEM(t, 5), ITEM(t, 6), ITEM(t, 7)
#define ITEMS(t)                                                                                   \
    (lanes == LANES && step == sizeof(t) ? AS(t, LOAD(t, at))                                      \
                                         : (VECTOR(t)){PASTE(ITEMS_, LANES)(t)})

INLINE reals load_reals(const u8 *at, i64 step, int lanes, int element) {
    if (step == 0) return REALS(element == TYPE_F32 ? *(const f32 *)at : *(const f64 *)at);
    return element == TYPE_F32 ? CONVERT(f64, ITEMS(f32)) : ITEMS(f64);
}

/* All ones for the elements that a tile's mask keeps. */
INLINE longs load_keeps(const tile_job *j, const u8 *at, i64 step, int lanes) {
    const longs is_false = AS(i64, CONVERT(u64, ITEMS(u8))) == 0;
    return j->masked == MASK_HIDES ? is_false : ~is_false;
}

INLINE u64 total_of(ulongs v) {
    UNROLL
    for (int distance = LANES / 2; distance; distance /= 2) v += SWAP_LANES(u64, v, (u64)distance);
    return v[0];
}

/* Of the low 32 bits of each. Compilers would multiply all 64, in three times as long. */
INLINE ulongs product_of_halves(ulongs a, ulongs b) {
#if defined __AVX2__
    ulongs product;
    __asm__("vpmuludq %2, %1, %0" : "=v"(product) : "v"(a), "v"(b));
    return product;
#else
    return (a & 0xffffffff) * (b & 0xffffffff);
#endif
}

#endif

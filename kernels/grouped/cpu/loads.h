/* Elements and masks as vectors. The items of a vector lie `step` bytes apart, and lanes from
 * `lanes` on repeat the last. */
#ifndef CLR_KERNELS_GROUPED_CPU_LOADS_H
#define CLR_KERNELS_GROUPED_CPU_LOADS_H

#include "kernels/arith/ball.h"
#include "kernels/grouped/cpu/vectors.h"

/* Spelt out, the lanes become insertions. A loop would go through memory, and stall the next load.
 */
#define ONE_LANE(t, at, step, lanes, lane) *(const t *)((at) + lesser(lane, (lanes)-1) * (step))
#define LANES_2(...) ONE_LANE(__VA_ARGS__, 0), ONE_LANE(__VA_ARGS__, 1)
#define LANES_4(...) LANES_2(__VA_ARGS__), ONE_LANE(__VA_ARGS__, 2), ONE_LANE(__VA_ARGS__, 3)
#define LANES_8(...)                                                                               \
    LANES_4(__VA_ARGS__), ONE_LANE(__VA_ARGS__, 4), ONE_LANE(__VA_ARGS__, 5),                      \
        ONE_LANE(__VA_ARGS__, 6), ONE_LANE(__VA_ARGS__, 7)
#define LOAD_APART(t, at, step, lanes) ((VECTOR(t)){PASTE(LANES_, LANES)(t, at, step, lanes)})
#define LOAD_ANY(t, at, step, lanes)                                                               \
    ((lanes) == LANES && (step) == sizeof(t) ? AS(t, LOAD(t, at)) : LOAD_APART(t, at, step, lanes))

/* The values of floats. Any other element keeps its bits. */
INLINE reals load_reals(const u8 *at, i64 step, int lanes, int element) {
    if (step == 0)
        return element == TYPE_F32 ? REALS(*(const f32 *)at)
                                   : AS(f64, SPLAT(u64, *(const u64 *)at));
    return element == TYPE_F32 ? CONVERT(f64, LOAD_ANY(f32, at, step, lanes))
                               : LOAD_ANY(f64, at, step, lanes);
}

/* Neighbours of 4 or 8 bytes. Each is read once, as label_at() explains. */
INLINE longs load_labels(const u8 *at, int label_bytes) {
    if (label_bytes == 8) return *(const volatile unaligned_i64 *)at;
    return CONVERT(i64, (VECTOR(i32)) * (const volatile unaligned_i32 *)at);
}

/* All ones for the elements that a tile's mask keeps. */
INLINE longs load_keeps(const tile_job *j, const u8 *at, i64 step, int lanes) {
    const longs is_false = AS(i64, CONVERT(u64, LOAD_ANY(u8, at, step, lanes))) == 0;
    return j->masked == MASK_HIDES ? is_false : ~is_false;
}

INLINE u64 total_of(ulongs v) {
    UNROLL
    for (int distance = LANES / 2; distance; distance /= 2) v += SWAP_LANES(u64, v, (u64)distance);
    return v[0];
}

/* Multiplies the low 32 bits of each lane. Compilers would multiply all 64, in three times as long.
 */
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

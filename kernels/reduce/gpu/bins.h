/* The exact float32 sum of a long row on a GPU, at a speed that does not depend on the data.
 *
 * Each work-item has 16 bins in local memory. Bin k takes the elements whose exponent field begins
 * with the four bits k, in units of 2^(16 k - 150). A term is below 2^39, and a group adds at most
 * 2^23 of them (BINS_GROUP_ITEMS), so not even the sum of a bin over the group can overflow. */
#ifndef CLR_KERNELS_REDUCE_GPU_BINS_H
#define CLR_KERNELS_REDUCE_GPU_BINS_H

#include "kernels/reduce/state/state.h"

#define BINS 16

/* Work-items that help to add up one bin over the group. */
#define HELPERS (GROUP / BINS)

typedef struct {
    i64 bins[BINS * GROUP]; /* bin k of work-item i is at k * GROUP + i: no bank conflicts */
    u32 count;
    u32 specials;
} bins_memory;

typedef struct {
    local i64 *mine;
    u32 count;
    float witness; /* the plain sum of x * 2^-64, which is finite unless a term is not */
} bins;

INLINE bins bins_open(local bins_memory *shared) {
    const bins b = {shared->bins + get_local_id(0), 0, 0.0F};
    UNROLL
    for (int k = 0; k < BINS; k++) b.mine[k * GROUP] = 0;
    if (get_local_id(0) == 0) shared->count = shared->specials = 0;
    return b;
}

/* An element in its bin's units. With the bin's four bits of the exponent replaced, the element is
 * 2^10 times that many units; a subnormal has then gained a leading one, and lost a factor of 2. No
 * step rounds or meets a subnormal. In integers, this takes half as many instructions again. */
INLINE i64 units_in_bin(u32 bits) {
    const float moved = as_float((bits & 0x87ffffff) | 160 << 23);
    const float leading_one = as_float((bits & 0x80000000) | as_uint(0x1p24F));
    return (i64)(bits & 0x7f800000 ? moved * 0x1p-10F : fma(moved, 0x1p-9F, -leading_one));
}

INLINE void bins_add(bins *b, const terms *block, int n, const job *j) {
    b->count += (u32)count_valid(block, n);
    UNROLL
    for (int k = 0; k < n; k++) {
        const u32 bits = block[k].x;
        b->mine[(bits >> 27 & 15) * GROUP] += units_in_bin(bits);
        b->witness = fma(as_float(bits), 0x1p-64F, b->witness);
    }
}

/* The total of a bin over the group, once bins_close() has made it. */
INLINE i64 bin_total(local const bins_memory *shared, int bin) {
    return bin >= 0 && bin < BINS ? shared->bins[bin * GROUP] : 0;
}

/* Limb k of an exact sum counts units of 2^(32 k - 149). So it takes the upper parts of the bins
 * 2k - 1 and 2k, and the low ends of the next two. Every term in bin 0 is even. */
INLINE i64 limb_from_bins(local const bins_memory *shared, int k) {
    return (bin_total(shared, 2 * k - 1) >> 17) + (bin_total(shared, 2 * k) >> 1) +
           ((bin_total(shared, 2 * k + 1) & 0x1ffff) << 15) +
           ((bin_total(shared, 2 * k + 2) & 1) << 31);
}

/* Limb k with its excess handed on to the next limb, which leaves it below 2^33. */
INLINE i64 carried_limb(local const bins_memory *shared, int k) {
    const i64 own = limb_from_bins(shared, k), handed = limb_from_bins(shared, k - 1) >> 32;
    return (k < SUM_LIMBS - 1 ? own & 0xffffffff : own) + (k > 0 ? handed : 0);
}

/* Adds up the bins of the group, and writes them as the record of an exact sum. */
INLINE void bins_close(const bins *b, local bins_memory *shared, GLOBAL record *out) {
    const u32 id = (u32)get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE); /* all bins are complete, and the counters are zero */
    atomic_add(&shared->count, b->count);
    const int special = decode(as_uint(b->witness), TYPE_F32).special;
    if (special) atomic_or(&shared->specials, (u32)special);

    /* Each helper adds to a slot that no other reads before the next barrier. */
    local i64 *bin = shared->bins + id / HELPERS * GROUP;
    i64 sum = 0;
    UNROLL
    for (int k = 0; k < BINS; k++) sum += bin[k * HELPERS + id % HELPERS];
    bin[id % HELPERS] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);

    if (id % HELPERS == 0) {
        for (int k = 1; k < HELPERS; k++) sum += bin[k];
        bin[0] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    /* One store for the whole record: the count, the specials, then the limbs. */
    if (id < STATE_WORDS)
        ((GLOBAL i64 *)out)[id] = id == 0   ? shared->count
                                  : id == 1 ? shared->specials
                                            : carried_limb(shared, (int)id - 2);
}

#endif

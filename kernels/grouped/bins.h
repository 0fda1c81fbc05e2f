/* Labels for a histogram: the bin of each value. A tile's labels are written to scratch memory, and
 * the loops of any other labels then take them from there.
 *
 * The `bounds` are the least value of each bin, which never fall, and then the greatest value of
 * the last bin. They are float64 and not NaN, or 64-bit integers like the values. A value is in the
 * last bin that does not start above it. */
#ifndef CLR_KERNELS_GROUPED_BINS_H
#define CLR_KERNELS_GROUPED_BINS_H

#include "kernels/grouped/keys.h"

/* The label of a value that is NaN or outside the bounds. */
#define NO_BIN (-1)

/* The values of a tile. Their labels have 32 bits, and are neighbours. */
typedef struct {
    i64 values_offset_bytes, value_step_bytes, bounds_offset_bytes, labels_offset_bytes;
    u32 items;
    i32 value_type, bound_type;
    i32 bins;
    i32 first_bin; /* the one that gets the label 0 */
    u32 span;      /* values to a work-item */
} bins_job;

/* Integers are compared, so a device needs neither fp64 nor subnormals. The two zeros are equal. */
INLINE i64 key_in_bins(u64 bits, int type) {
    return order_key(is_zero_bits(bits, type) ? 0 : bits, type);
}

INLINE i32 label_in_bins(const bins_job *j, GLOBAL const u64 *bounds, u64 value) {
    const int type = j->bound_type;
    if (j->value_type != type) value = convert_bits(value, j->value_type, type);
    const i64 key = key_in_bins(value, type);
    if (key < key_in_bins(bounds[0], type) || key > key_in_bins(bounds[j->bins], type))
        return NO_BIN;
    i32 bin = 0;
    for (i32 candidates = j->bins; candidates > 1; candidates -= candidates / 2)
        if (key >= key_in_bins(bounds[bin + candidates / 2], type)) bin += candidates / 2;
    return bin - j->first_bin;
}

/* Labels the values from number `first` to `end`. */
INLINE void label_values(const bins_job *j, GLOBAL const u8 *values, GLOBAL const u8 *bounds,
                         GLOBAL u8 *scratch, u32 first, u32 end) {
    GLOBAL i32 *labels = (GLOBAL i32 *)(scratch + j->labels_offset_bytes);
    GLOBAL const u64 *own_bounds = (GLOBAL const u64 *)(bounds + j->bounds_offset_bytes);
    for (u32 k = first; k < end; k++) {
        GLOBAL const u8 *value = values + (j->values_offset_bytes + k * j->value_step_bytes);
        labels[k] = label_in_bins(j, own_bounds, load_bits(value, j->value_type));
    }
}

#endif

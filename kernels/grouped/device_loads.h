/* How a device reads a tile of ELEMENT: in bundles of LOAD_WIDTH elements. */
#ifndef CLR_KERNELS_GROUPED_DEVICE_LOADS_H
#define CLR_KERNELS_GROUPED_DEVICE_LOADS_H

#include "kernels/grouped/loads.h"

/* Goes through a tile's elements GROUP at a time, without dividing at each step. */
typedef struct {
    u32 at, end, outer, inner;
    u32 outer_step, inner_step;
} tile_walk;

INLINE tile_walk walk_from(const tile_job *j, u32 at, u32 end) {
    const tile_walk walk = {
        at, end, at / j->inner, at % j->inner, GROUP / j->inner, GROUP % j->inner};
    return walk;
}

INLINE void walk_on(tile_walk *walk, const tile_job *j) {
    const bool wraps = walk->inner + walk->inner_step >= j->inner;
    walk->at += GROUP;
    walk->outer += walk->outer_step + wraps;
    walk->inner += walk->inner_step - (wraps ? j->inner : 0);
}

typedef struct __attribute__((aligned(16))) {
    u32 at[LOAD_WIDTH];
} narrow_items;

typedef struct __attribute__((aligned(16))) {
    u64 at[LOAD_WIDTH];
} wide_items;

/* LOAD_WIDTH neighbours at once, each of 4 or 8 bytes. */
INLINE void load_together(u64 *items, GLOBAL const u8 *first, int bytes) {
    if (bytes == 4) {
        const narrow_items loaded = *(GLOBAL const narrow_items *)first;
        UNROLL
        for (int k = 0; k < LOAD_WIDTH; k++) items[k] = loaded.at[k];
    } else {
        const wide_items loaded = *(GLOBAL const wide_items *)first;
        UNROLL
        for (int k = 0; k < LOAD_WIDTH; k++) items[k] = loaded.at[k];
    }
}

/* LOAD_WIDTH items, with their labels. */
typedef struct {
    item items[LOAD_WIDTH];
    u64 labels[LOAD_WIDTH];
} bundle;

/* Loads item k of a bundle and returns 1. For a place that is masked out or beyond the tile, it
 * leaves zeros and returns 0. */
INLINE u32 load_one(bundle *b, int k, const tile_job *j, tile_memory m, int fields, u32 outer,
                    u32 inner) {
    const item zeros = {{0}};
    b->items[k] = zeros;
    if (outer >= j->outer || inner >= j->inner || is_masked_out(j, m, outer, inner)) return 0;
    b->items[k] = load_item(j, m, ELEMENT, fields, outer, inner);
    return 1;
}

INLINE void load_bundle(bundle *b, const tile_job *j, tile_memory m, int fields, u32 first) {
    UNROLL
    for (int operand = 0; operand < OPERANDS; operand++) {
        u64 bits[LOAD_WIDTH] = {0};
        if (has_operand(fields, operand))
            load_together(bits, address_in(j, m, operand, 0, first), TYPE_BYTES(ELEMENT));
        UNROLL
        for (int k = 0; k < LOAD_WIDTH; k++) b->items[k].bits[operand] = bits[k];
    }
    u64 labels[LOAD_WIDTH] = {0};
    if (j->label_bytes)
        load_together(labels, address_in(j, m, TILE_LABELS, 0, first), (int)j->label_bytes);
    UNROLL
    for (int k = 0; k < LOAD_WIDTH; k++)
        b->labels[k] = j->label_bytes == 4 ? (u64)(i64)(i32)labels[k] : labels[k];
}

#endif

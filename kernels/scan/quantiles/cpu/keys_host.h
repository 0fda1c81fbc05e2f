/* From elements to order keys, a chunk at a time.
 *
 * Elements come as the fast tier's terms. So the keys are those of doubles, whatever the elements'
 * type, except that 64-bit integers have their own. */
#ifndef CLR_KERNELS_SCAN_QUANTILES_CPU_KEYS_HOST_H
#define CLR_KERNELS_SCAN_QUANTILES_CPU_KEYS_HOST_H

#include "kernels/base/order.h"
#include "kernels/scan/access.h"

/* No key is above that of a missing element, though an integer's may equal it. */
#define MISSING_KEY GREATEST_OF(i64)

typedef struct {
    i64 keys[CHUNK][LANES];
    i64 present[CHUNK][LANES]; /* 1 or 0 */
} key_chunk;

INLINE int key_type(const scan_job *j) {
    return has_long_terms(operand_of(j, OPERAND_X)) ? j->type : TYPE_F64;
}

/* For each lane, `count` keys from `shift` steps after the start of item->ahead. */
OUTLINE void fetch_keys(key_chunk *chunk, const scan_item *item, i64 shift, int count) {
    const int type = key_type(item->job);
    scan_term terms[CHUNK_ROOM][LANES];
    fetch(terms, item, &item->ahead, shift, count);
    NO_UNROLL
    for (int k = 0; k < count; k++) {
        const reals term = AS(f64, LOAD(u64, terms[k]));
        const longs bits = AS(i64, LOAD(u64, terms[type == TYPE_F64 ? k : CHUNK + k]));
        const longs is_present = term == term;
        STORE(i64, PICK(i64, is_present, ORDER_KEYS(i64, bits, type), SPLAT(i64, MISSING_KEY)),
              chunk->keys[k]);
        STORE(i64, -is_present, chunk->present[k]);
    }
}

#endif

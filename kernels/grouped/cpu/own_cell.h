/* A cell in a copy of the table that one worker has to itself. Its words are neighbours. */
#ifndef CLR_KERNELS_GROUPED_CPU_OWN_CELL_H
#define CLR_KERNELS_GROUPED_CPU_OWN_CELL_H

#include "kernels/grouped/job.h"

typedef GLOBAL u64 *cell;

INLINE void cell_add(cell c, int word, u64 value) { c[word] += value; }

INLINE void cell_flag(cell c, u32 bits) { c[0] |= bits; }

INLINE void cell_raise(cell c, const tile_job *j, int word, u64 key, u64 rank) {
    const int position = j->table.form.position;
    if (!position) {
        c[word] = key > c[word] ? key : c[word];
    } else if (key > c[word] || (key == c[word] && rank > c[position])) {
        c[word] = key;
        c[position] = rank;
    }
}

#endif

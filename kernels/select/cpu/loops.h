/* What the host's threads hand to the loops of selection, which are built for each width of keys.
 *
 * Two keys can be marks. The greatest stands for an element that is absent: masked, or a NaN that
 * is skipped. The least stands for a NaN that spoils its slice. */
#ifndef CLR_KERNELS_SELECT_CPU_LOOPS_H
#define CLR_KERNELS_SELECT_CPU_LOOPS_H

#include <stdatomic.h>

#include "kernels/select/search.h"
#include "kernels/select/tuning.h"
#include "kernels/stats/known_position_host.h"

/* Loops may read so far beyond any keys, and write so far beyond a tile's. */
enum { KEYS_PADDING_BYTES = 128 };

/* For columns of so many keys: an odd number of cache lines, which spreads them over the cache. */
static inline i64 padded_pitch(i64 rows, i64 key_bytes) {
    return (divide_up(rows * key_bytes, 64) | 1) * 64 / key_bytes;
}

enum {
    KEYS_HAVE_MARKS = 1,
    KEYS_HAVE_GREATEST = 2 /* as an element's own, which could not be told from a mark */
};

enum { DUE_RESULTS = 64 };

/* Results whose neighbours are known, and that wait to be interpolated together. */
typedef struct {
    i64 lower[DUE_RESULTS], upper[DUE_RESULTS]; /* keys of 64 bits */
    double high[DUE_RESULTS], low[DUE_RESULTS], whole[DUE_RESULTS];
    const known_position *at[DUE_RESULTS];
    u8 *places[DUE_RESULTS];
    int count;
} due_results;

/* One thread's way from keys to results. */
typedef struct {
    ranking wanted;
    const fraction *fractions;
    i64 q_step_bytes;
    bool met_empty;

    /* The positions of all q for some sizes of slices, each in the slot that its low bits name */
    i64 slots;
    known_position *positions;

    i64 *ranks, *found; /* room for the two neighbours of each q */
    due_results due;    /* none are, between calls of the loops */
} answers;

/* Whole slices. A tile has its columns one after the other, or its rows. */
typedef struct {
    void *keys, *spare; /* each has room for all, the second for columns of the padded_pitch() */
    void *lanes;        /* room for a sorting network */
    bool has_marks, has_rows_whole;
    i64 rows, columns;
    i64 groups;
    const i64 *edges; /* of the groups' rows; the tile's first row is edges[0] */
    u8 *results;
    i64 group_step_bytes, column_step_bytes;
} key_tile;

/* The keys from `low` to `high`. Those at its ends are only counted, since they may be many. */
typedef struct {
    i64 low, high;
    i64 start, room; /* in the slice's `kept` */
    _Atomic i64 below, at_low, inside, at_high;
} bracket;

/* A long slice, while threads read it. */
typedef struct {
    bracket *brackets; /* rising and apart; there is room for one for each q */
    i64 count;
    void *kept; /* has twice the `room`, in keys */
    i64 room, rows;
    _Atomic i64 absent;
    _Atomic bool is_spoiled;
} long_slice;

/* The keys that are kept room for, where a sample of the rows has so many. */
static inline i64 room_for_bracket(i64 sampled, i64 sample, i64 rows) {
    const double most = (double)sampled + 5 * __builtin_sqrt((double)sampled) + 16;
    return lesser((i64)(most * (double)rows / (double)sample), rows);
}

typedef struct clr_select_loops {
    i64 lanes_bytes; /* that a tile needs */

    /* Of `count` dense elements of the type, and any bytes that keep them. Wide elements may lie
     * where their keys go. Returns KEYS_ flags. */
    unsigned (*make_keys)(void *keys, const void *elements, const u8 *keeps, i64 count, int type,
                          bool skip_nan);

    /* From a tile with its rows whole. Each column then starts `pitch` keys after the one before.
     */
    void (*transpose)(void *to, i64 pitch, const void *from, i64 rows, i64 columns);

    /* These three spoil the keys. */
    void (*select_in_tile)(const key_tile *, answers *);
    void (*choose_brackets)(long_slice *, void *sample, void *spare, i64 count, bool has_marks,
                            answers *);
    void (*sift)(long_slice *, void *keys, void *spare, i64 count, bool has_marks, const ranking *);

    /* False if some bracket has missed its rank, or has overflowed. */
    bool (*select_in_brackets)(const long_slice *, u8 *result, answers *);
} clr_select_loops;

#endif

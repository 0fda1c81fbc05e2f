/* The state of a window, as STATE and any FIELDS choose it. A state is made of 64-bit words, one to
 * a lane, and is empty when they are all zero. Each kind provides:
 *
 *   scan_term                            an element as the state takes it
 *   term_of(bits, type)                  the term of an element
 *   missing_term(j)                      a term that changes no entry
 *   state_take(s, j, terms, sign)        a term for each lane enters (1) or leaves (-1)
 *   state_merge(s, later)                appends the elements of another state
 *   state_carry(s, carries)              starts each lane from its carry
 *   state_tidy(s)                        must follow each chunk of terms
 *   state_finish(s, j)                   each lane's entry, or UNPROVEN_BITS in the fast tier */
#ifndef CLR_KERNELS_SCAN_STATE_H
#define CLR_KERNELS_SCAN_STATE_H

#include "kernels/base/lanes.h"
#include "kernels/base/number.h"
#include "kernels/scan/chunk.h"

#if STATE_HAS(STATE, EXACT_TIER)
#include "kernels/scan/general/state_exact.h"
#elif STATE_HAS(STATE, FAST_TIER) && IS_GENERAL
#include "kernels/scan/general/finish_sums.h"
#elif STATE_HAS(STATE, FAST_TIER)
#include "kernels/scan/finish_fast.h"
#elif STATE_HAS(STATE, WRAPS)
#include "kernels/scan/state_wrap.h"
#else
#include "kernels/scan/state_extreme.h"
#endif

/* A node of the pyramid is the words of one lane. */
#define NODE_WORDS ((int)(sizeof(scan_state) / (LANES * sizeof(u64))))

typedef union {
    u64 words[NODE_WORDS][LANES];
    scan_state state;
} state_words;

INLINE void state_clear(scan_state *s) {
    const state_words empty = {{{0}}};
    *s = empty.state;
}

#endif

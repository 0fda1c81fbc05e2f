/* Elements on which a faulty kernel goes wrong. Pure, and the same on every machine. */
#ifndef CLR_RUN_TRIALS_HARD_DATA_H
#define CLR_RUN_TRIALS_HARD_DATA_H

#include "kernels/base/types.h"

/* In the first four, most floats of a row cancel in pairs and leave the sum of a few small ones.
 * Integers grow in size instead. */
typedef enum {
    CLR_EVEN,   /* all of one size, as a short cut wants them */
    CLR_UNEVEN, /* at the limit of what one can take */
    CLR_WIDE,   /* too far apart for a double, but not for two */
    CLR_WILD,   /* of any exponent, beside subnormals */
    CLR_CLOSE,  /* a few neighbouring values: ties, and a tiny variance */
    CLR_HOLES,  /* mostly zeros, with NaNs and infinities */
    CLR_FLAVOURS
} clr_flavour;

/* The terms of one result. */
typedef struct {
    clr_flavour flavour;
    int type;
    u64 seed;
    i64 length;
} clr_hard_row;

u64 clr_scramble(u64 number);

/* The bits of an element, and of a factor for it that leaves the pairs cancelling. */
u64 clr_hard_element(const clr_hard_row *row, i64 position);
u64 clr_hard_factor(const clr_hard_row *row, i64 position);

/* A mask, which treats the two of a pair alike. */
bool clr_hard_mask(const clr_hard_row *row, i64 position);

#endif

#include "run/trials/hard_data.h"

u64 clr_scramble(u64 number) {
    const u128 product = (u128)(number + 0x9e3779b97f4a7c15) * 0xd1342543de82ef95;
    const u64 folded = (u64)product ^ (u64)(product >> 64);
    return (folded ^ folded >> 29) * 0xbf58476d1ce4e5b9;
}

/* Random bits for each `purpose`. */
static u64 draw(const clr_hard_row *row, i64 position, int purpose) {
    const u64 bits = clr_scramble(row->seed << 32 | (u64)position << 2 | (u64)purpose);
    return bits ^ bits >> 32;
}

/* Elements pair up from the two ends of a row, so that they meet only in the last merge. */
static i64 first_of_pair(const clr_hard_row *row, i64 position) {
    return lesser(position, row->length - 1 - position);
}

static i64 finite_exponents(int type) { return (i64)(INFINITY_BITS(type) >> FRACTION_BITS(type)); }

/* A float near 2^`exponent`, or as near as there is one, with the sign and fraction of `bits`. */
static u64 float_near(int type, i64 exponent, u64 bits) {
    const i64 count = finite_exponents(type);
    const i64 field = lesser(greater(count / 2 + exponent, 0), count - 1);
    return (bits & (2 * SIGN_BIT(type) - 1) & ~INFINITY_BITS(type)) | (u64)field
                                                                          << FRACTION_BITS(type);
}

/* The seed says which non-finite values the row has. Some rows are all NaN. */
static u64 float_among_holes(const clr_hard_row *row, u64 choice, u64 bits) {
    const u64 sign = bits & SIGN_BIT(row->type), kind = row->seed % 5;
    const bool special = kind == 4 || (choice >> 8) % (u64)row->length < 2;
    if (special && kind >= 3) return NAN_BITS(row->type) | sign;
    if (special && kind >= 1) return INFINITY_BITS(row->type) | (kind == 1 ? 0 : sign);
    return choice & 7 ? sign : float_near(row->type, 0, bits);
}

static u64 hard_float(const clr_hard_row *row, i64 position) {
    static const int large[] = {[CLR_EVEN] = 0, [CLR_UNEVEN] = 22, [CLR_WIDE] = 44};
    const int type = row->type;
    const i64 first = first_of_pair(row, position), range = finite_exponents(type);
    if (row->flavour == CLR_CLOSE) return float_near(type, 0, draw(row, position, 0) & 3);
    if (row->flavour == CLR_HOLES)
        return float_among_holes(row, draw(row, position, 1), draw(row, position, 0));

    const bool wild = row->flavour == CLR_WILD;
    const u64 choice = draw(row, first, 1);
    if ((choice & 3) == 0 || 2 * first + 1 == row->length)
        return float_near(type, wild ? -range : 0, draw(row, position, 0));
    const i64 exponent = wild ? (i64)(choice >> 2 & (u64)range) - range / 2
                              : large[row->flavour] + (i64)(choice >> 2 & 1);
    return float_near(type, exponent, draw(row, first, 0)) ^
           (position == first ? 0 : SIGN_BIT(type));
}

u64 clr_hard_element(const clr_hard_row *row, i64 position) {
    static const int integer_bits[CLR_FLAVOURS] = {8, 34, 52, 64, 2, 64};
    if (TYPE_IS_FLOAT(row->type)) return hard_float(row, position);
    if (row->flavour == CLR_HOLES && draw(row, position, 1) % (u64)(row->length + 1)) return 0;
    const u64 bits = draw(row, position, 0);
    const int shift = 64 - integer_bits[row->flavour];
    return TYPE_IS_SIGNED_INTEGER(row->type) ? (u64)((i64)bits >> shift) : bits >> shift;
}

u64 clr_hard_factor(const clr_hard_row *row, i64 position) {
    const u64 bits = draw(row, first_of_pair(row, position), 2);
    return TYPE_IS_FLOAT(row->type) ? float_near(row->type, 0, bits) : bits;
}

bool clr_hard_mask(const clr_hard_row *row, i64 position) {
    return draw(row, first_of_pair(row, position), 3) & 3;
}

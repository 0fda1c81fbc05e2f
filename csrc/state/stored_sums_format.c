/* Stored sums as bytes. Users keep these in files, so the format never changes:
 * docs/stored-states.md specifies it. A value has one spelling, and the reader takes no other. */
#include "state/stored_sums.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/stats/variance.h"

enum { SAVED_FINITE, SAVED_NAN, SAVED_POSITIVE_INFINITY, SAVED_NEGATIVE_INFINITY, SAVED_KINDS };

static const unsigned specials_of_kind[SAVED_KINDS] = {0, SPECIAL_NAN, SPECIAL_POSITIVE_INFINITY,
                                                       SPECIAL_NEGATIVE_INFINITY};

/* ---- Writing ---- */

static uint64_t kind_of(unsigned specials) {
    for (unsigned kind = 0; kind < SAVED_KINDS; kind++)
        if (specials_of_kind[kind] == specials) return kind;
    return SAVED_NAN; /* the sum of any two different specials */
}

static uint8_t *write_varint(uint8_t *to, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *to++ = (uint8_t)(value | 0x80);
    *to++ = (uint8_t)value;
    return to;
}

/* A nonzero number is a multiple of 2^lowest_bit(), and below 2^bit_limit() in magnitude. */
static int lowest_bit(const clr_big *big) {
    return 32 * big->place + __builtin_ctz(big->digits[0]);
}

static int bit_limit(const clr_big *big) {
    return 32 * (big->place + big->count) - __builtin_clz(big->digits[big->count - 1]);
}

static uint8_t *write_number(uint8_t *to, const clr_big *big) {
    if (big->count == 0) return write_varint(to, 0);
    const int exponent = lowest_bit(big);
    const int length_bytes = (bit_limit(big) - exponent + 7) / 8;
    to = write_varint(to, 2 * (uint64_t)length_bytes + big->negative);
    to = write_varint(to, exponent < 0 ? 2 * (uint64_t)-exponent - 1 : 2 * (uint64_t)exponent);
    for (int i = 0; i < length_bytes; i++) {
        const int bit = exponent - 32 * big->place + 8 * i;
        const int digit = bit / 32;
        const uint64_t above = digit + 1 < big->count ? big->digits[digit + 1] : 0;
        *to++ = (uint8_t)((above << 32 | big->digits[digit]) >> bit % 32);
    }
    return to;
}

static bool make_room(clr_stored_sums_writer *writer) {
    if (writer->capacity_bytes - writer->used_bytes >= CLR_SAVED_MAX_BYTES) return true;
    const size_t capacity_bytes = 2 * writer->capacity_bytes + CLR_SAVED_MAX_BYTES;
    uint8_t *bytes = realloc(writer->bytes, capacity_bytes);
    if (!bytes) return false;
    writer->bytes = bytes;
    writer->capacity_bytes = capacity_bytes;
    return true;
}

clr_status clr_stored_sums_save(const clr_stored_sums *stored, int64_t first, int64_t end,
                                clr_stored_sums_writer *writer, clr_error *error) {
    const clr_stored_sums_form *form = clr_stored_sums_form_of(stored);
    clr_exact state;
    for (int64_t index = first * form->components; index < end * form->components; index++) {
        if (!make_room(writer))
            return clr_fail(error, CLR_NO_MEMORY, "no memory to save the state");
        clr_stored_sums_get(stored, index, &state);
        uint8_t *to = writer->bytes + writer->used_bytes;
        to = write_varint(to, (uint64_t)state.count);
        to = write_varint(to, kind_of(state.specials));
        to = write_number(to, &state.sum);
        if (form->squares) to = write_number(to, &state.squares);
        writer->used_bytes = (size_t)(to - writer->bytes);
    }
    return CLR_OK;
}

/* ---- Reading ---- */

static clr_status reject(clr_error *error, const char *reason) {
    return clr_fail(error, CLR_BAD_VALUE, "%s", reason);
}

/* At most 63 bits. */
static clr_status read_varint(clr_stored_sums_reader *reader, int64_t *value, clr_error *error) {
    *value = 0;
    for (int shift = 0; shift < 63; shift += 7) {
        if (reader->next == reader->end) return reject(error, "it is truncated");
        const uint8_t byte = *reader->next++;
        if (byte == 0 && shift > 0) return reject(error, "an integer is not trimmed");
        *value |= (int64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return CLR_OK;
    }
    return reject(error, "an integer is too large");
}

/* Terms that are multiples of 2^lowest, and below 2^limit in magnitude. */
typedef struct {
    int lowest, limit;
} term_range;

static term_range range_of(int type) {
    if (!TYPE_IS_FLOAT(type)) return (term_range){0, type == TYPE_BOOL ? 1 : 8 * TYPE_BYTES(type)};
    return (term_range){LEAST_EXPONENT(type), type == TYPE_F16   ? 16
                                              : type == TYPE_F64 ? 1024
                                                                 : 128};
}

/* Whether |big| < count * 2^limit. Unlike a bound in bits, this still holds after any merge. */
static bool is_within(const clr_big *big, int64_t count, int limit) {
    clr_big room;
    clr_big_set(&room, false, (uint64_t)count, limit);
    return clr_big_compare(big, &room) < 0;
}

/* Reads a sum of `count` terms. */
static clr_status read_number(clr_stored_sums_reader *reader, int64_t count, term_range terms,
                              clr_big *big, clr_error *error) {
    int64_t header;
    int64_t zigzag;
    clr_big_set(big, false, 0, 0);
    CLR_TRY(read_varint(reader, &header, error));
    if (header == 0) return CLR_OK;
    CLR_TRY(read_varint(reader, &zigzag, error));
    const int64_t length_bytes = header / 2;
    const int64_t exponent = zigzag % 2 ? -(zigzag / 2) - 1 : zigzag / 2;
    const uint8_t *bytes = reader->next;
    if (length_bytes > reader->end - bytes) return reject(error, "it is truncated");
    if (length_bytes == 0 || bytes[0] % 2 == 0 || bytes[length_bytes - 1] == 0)
        return reject(error, "a number is not trimmed");
    if (exponent < terms.lowest || exponent + 8 * (length_bytes - 1) > terms.limit + 63)
        return reject(error, "a number is out of range for the dtype");
    reader->next += length_bytes;

    const int shift = (int)(exponent & 31);
    big->negative = header % 2;
    big->place = (int)(exponent - shift) / 32;
    big->count = (int)length_bytes / 4 + 2;
    memset(big->digits, 0, (size_t)big->count * sizeof big->digits[0]);
    for (int i = 0; i < length_bytes; i++) {
        const uint64_t moved = (uint64_t)bytes[i] << (shift + 8 * (i % 4));
        big->digits[i / 4] |= (uint32_t)moved;
        big->digits[i / 4 + 1] |= (uint32_t)(moved >> 32);
    }
    clr_big_trim(big);
    if (!is_within(big, count, terms.limit))
        return reject(error, "a number is out of range for the dtype and the count");
    return CLR_OK;
}

static bool has_negative_variance(clr_exact *state) {
    const exact_view v = {.count = state->count,
                          .sums = {[OF_X] = &state->sum, [OF_XX] = &state->squares}};
    clr_big comoment;
    find_comoment(&comoment, &v, false, OF_X, OF_X, OF_XX);
    return comoment.negative;
}

static clr_status read_state(clr_stored_sums_reader *reader, const clr_stored_sums_form *form,
                             clr_exact *state, clr_error *error) {
    const term_range elements = range_of(form->type);
    const term_range squares = {2 * elements.lowest, 2 * elements.limit};
    int64_t kind;
    CLR_TRY(read_varint(reader, &state->count, error));
    CLR_TRY(read_varint(reader, &kind, error));
    CLR_TRY(read_number(reader, state->count, elements, &state->sum, error));
    clr_big_set(&state->squares, false, 0, 0);
    if (form->squares) CLR_TRY(read_number(reader, state->count, squares, &state->squares, error));

    if (kind >= SAVED_KINDS) return reject(error, "a sum is of an unknown kind");
    state->specials = specials_of_kind[kind];
    if (state->specials && (!TYPE_IS_FLOAT(form->type) || state->count == 0 ||
                            state->sum.count > 0 || state->squares.count > 0))
        return reject(error, "a sum cannot be NaN or infinite as it claims");
    if (state->sum.negative && !TYPE_IS_FLOAT(form->type) && !TYPE_IS_SIGNED_INTEGER(form->type))
        return reject(error, "a sum of unsigned elements is negative");
    if (form->squares && has_negative_variance(state))
        return reject(error, "a variance is negative");
    return CLR_OK;
}

clr_status clr_stored_sums_load(clr_stored_sums *stored, int64_t first, int64_t end,
                                clr_stored_sums_reader *reader, clr_error *error) {
    const clr_stored_sums_form *form = clr_stored_sums_form_of(stored);
    clr_exact state;
    int64_t previous_count = 0;
    for (int64_t index = first * form->components; index < end * form->components; index++) {
        CLR_TRY(read_state(reader, form, &state, error));
        if (index % form->components > 0 && state.count != previous_count)
            return reject(error, "the parts of a complex sum have different counts");
        previous_count = state.count;
        if (!clr_stored_sums_put(stored, index, &state))
            return clr_fail(error, CLR_NO_MEMORY, "no memory to load the state");
    }
    return CLR_OK;
}

/* Users keep these bytes in files, so a version's records never change. */
#include "state/format.h"

#include <stdlib.h>

#include "kernels/grouped/keys.h"
#include "kernels/stats/variance.h"

/* The kinds of a sum, by their SPECIAL_ bits. Only a norm tells the last from NaN. */
enum { KIND_NAN = 1, KINDS_OF_VERSION_2 = 4, KINDS = 5 };
static const unsigned specials_of_kind[KINDS] = {
    0, SPECIAL_NAN, SPECIAL_POSITIVE_INFINITY, SPECIAL_NEGATIVE_INFINITY,
    SPECIAL_POSITIVE_INFINITY | SPECIAL_NEGATIVE_INFINITY};

enum { MOST_RECORD_BYTES = 64 + CELL_SUMS * (32 + 4 * PLACES) };

/* Whether the terms of a sum have a factor that is not finite. Then it has no meaning. */
static bool is_spoiled(u64 flags, int of) {
    return clr_specials_in(flags, of) ||
           (power_in(of, false, OPERAND_X) && clr_specials_in(flags, OF_X)) ||
           (power_in(of, false, OPERAND_Y) && clr_specials_in(flags, OF_Y));
}

/* ---- Writing ---- */

static u64 kind_of(unsigned specials, const clr_saved_form *form) {
    for (unsigned kind = 0; kind < (form->fields & FIELD_XX ? KINDS : KINDS - 1); kind++)
        if (specials_of_kind[kind] == specials) return kind;
    return KIND_NAN; /* the sum of any two different specials */
}

static u8 *write_varint(u8 *to, u64 value) {
    for (; value >= 0x80; value >>= 7) *to++ = (u8)(value | 0x80);
    *to++ = (u8)value;
    return to;
}

/* A nonzero number is a multiple of 2^lowest_bit(), and below 2^bit_limit() in magnitude. */
static int lowest_bit(const clr_big *big) {
    return 32 * big->place + __builtin_ctz(big->digits[0]);
}

static int bit_limit(const clr_big *big) {
    return 32 * (big->place + big->count) - __builtin_clz(big->digits[big->count - 1]);
}

static u8 *write_number(u8 *to, const clr_big *big) {
    if (big->count == 0) return write_varint(to, 0);
    const int exponent = lowest_bit(big);
    const int length_bytes = (bit_limit(big) - exponent + 7) / 8;
    to = write_varint(to, 2 * (u64)length_bytes + big->negative);
    to = write_varint(to, exponent < 0 ? 2 * (u64)-exponent - 1 : 2 * (u64)exponent);
    for (int i = 0; i < length_bytes; i++) {
        const int bit = exponent - 32 * big->place + 8 * i;
        const int digit = bit / 32;
        const u64 above = digit + 1 < big->count ? big->digits[digit + 1] : 0;
        *to++ = (u8)((above << 32 | big->digits[digit]) >> bit % 32);
    }
    return to;
}

static u8 *write_fields(u8 *to, clr_cell c, const clr_saved_form *form) {
    const int type = form->types[OPERAND_X];
    for (int part = PART_LEAST; part >= PART_GREATEST; part--) {
        if (!(form->fields & FIELD_OF_PART(part))) continue;
        const u64 bits = element_of_key(clr_cell_word(c, part), form->key_type, part == PART_LEAST);
        const u64 element = convert_bits(bits, form->key_type, type);
        for (int k = 0; k < TYPE_BYTES(type); k++) *to++ = (u8)(element >> 8 * k);
    }
    const u64 flags = clr_cell_word(c, PART_FLAGS);
    for (int of = 0; of < CELL_SUMS; of++) {
        if (!(form->fields & FIELD_SUM(of))) continue;
        clr_big sum;
        clr_cell_sum(is_spoiled(flags, of) ? (clr_cell){0} : c, of, &sum);
        to = write_number(write_varint(to, kind_of(clr_specials_in(flags, of), form)), &sum);
    }
    return to;
}

static clr_status make_room(clr_writer *writer, clr_error *error) {
    if (writer->capacity_bytes - writer->used_bytes >= MOST_RECORD_BYTES) return CLR_OK;
    const i64 capacity_bytes = 2 * writer->capacity_bytes + MOST_RECORD_BYTES;
    u8 *bytes = realloc(writer->bytes, (size_t)capacity_bytes);
    if (!bytes) return clr_no_memory(error);
    writer->bytes = bytes;
    writer->capacity_bytes = capacity_bytes;
    return CLR_OK;
}

clr_status clr_save_partial(const clr_partial *partial, const clr_saved_form *form,
                            clr_poller poller, clr_writer *writer, clr_error *error) {
    const i64 stride = clr_key_stride(partial->columns);
    i64 last = -1;
    for (i64 k = 0; k < partial->page_count; k++) {
        CLR_TRY(poller.poll(poller.context, error));
        clr_cell c = {partial->pages[k], -1};
        for (int slot = 0; slot < PAGE_CELLS; slot++) {
            if (!clr_has_slot(&c.page->head, slot)) continue;
            c.index++;
            const u64 count = clr_cell_word(c, PART_COUNT);
            if (!count && !(clr_cell_word(c, PART_FLAGS) & FLAG_SEEN)) continue;
            const i64 key = c.page->head.number * PAGE_CELLS + slot;
            const i64 output = key / stride * partial->columns + key % stride;
            CLR_TRY(make_room(writer, error));
            u8 *to = writer->bytes + writer->used_bytes;
            to = write_varint(write_varint(to, (u64)(output - last)), count);
            writer->used_bytes = (count ? write_fields(to, c, form) : to) - writer->bytes;
            last = output;
        }
    }
    CLR_TRY(make_room(writer, error));
    writer->bytes[writer->used_bytes++] = 0;
    return CLR_OK;
}

/* ---- Reading numbers ---- */

static clr_status reject(clr_error *error, const char *reason) {
    return clr_fail(error, CLR_BAD_VALUE, "%s", reason);
}

/* At most 63 bits. */
static clr_status read_varint(clr_reader *reader, i64 *value, clr_error *error) {
    *value = 0;
    for (int shift = 0; shift < 63; shift += 7) {
        if (reader->next == reader->end) return reject(error, "it is truncated");
        const u8 byte = *reader->next++;
        if (byte == 0 && shift > 0) return reject(error, "an integer is not trimmed");
        *value |= (i64)(byte & 0x7f) << shift;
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
static bool is_within(const clr_big *big, i64 count, int limit) {
    clr_big room;
    clr_big_set(&room, false, (u64)count, limit);
    return clr_big_compare(big, &room) < 0;
}

/* Reads a sum of `count` terms. */
static clr_status read_number(clr_reader *reader, i64 count, term_range terms, clr_big *big,
                              clr_error *error) {
    i64 header;
    i64 zigzag;
    clr_big_set(big, false, 0, 0);
    CLR_TRY(read_varint(reader, &header, error));
    if (header == 0) return CLR_OK;
    CLR_TRY(read_varint(reader, &zigzag, error));
    const i64 length_bytes = header / 2;
    const i64 exponent = zigzag % 2 ? -(zigzag / 2) - 1 : zigzag / 2;
    const u8 *bytes = reader->next;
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
        const u64 moved = (u64)bytes[i] << (shift + 8 * (i % 4));
        big->digits[i / 4] |= (u32)moved;
        big->digits[i / 4 + 1] |= (u32)(moved >> 32);
    }
    clr_big_trim(big);
    if (!is_within(big, count, terms.limit))
        return reject(error, "a number is out of range for the dtype and the count");
    return CLR_OK;
}

/* ---- Reading records ---- */

typedef struct {
    i64 count;
    u64 flags;
    clr_big sums[CELL_SUMS];
} record;

typedef struct {
    const clr_saved_form *form;
    clr_reader *reader;
    clr_sheet *sheet;
    clr_error *error;
    record in_hand;
} loader;

/* Reads the kind of a sum, and then the sum. */
static clr_status read_sum(loader *l, int of, int kinds) {
    record *r = &l->in_hand;
    term_range terms = {0, 0};
    bool has_floats = false, has_sign = false;
    for (int k = 0; k < OPERANDS; k++) {
        const int power = power_in(of, is_weighted(l->form->fields), k), type = l->form->types[k];
        terms.lowest += power * range_of(type).lowest;
        terms.limit += power * range_of(type).limit;
        has_floats |= power && TYPE_IS_FLOAT(type);
        has_sign |= power && (TYPE_IS_FLOAT(type) || TYPE_IS_SIGNED_INTEGER(type));
    }
    i64 kind = 0;
    if (kinds) CLR_TRY(read_varint(l->reader, &kind, l->error));
    CLR_TRY(read_number(l->reader, r->count, terms, &r->sums[of], l->error));
    if (kinds && kind >= kinds) return reject(l->error, "a sum is of an unknown kind");
    r->flags |= (u64)specials_of_kind[kind] << SPECIALS_SHIFT(of);
    const bool has_kind = of <= OF_W || of == OF_XY;
    if ((kind && (!has_floats || !has_kind || !r->count)) ||
        (is_spoiled(r->flags, of) && r->sums[of].count))
        return reject(l->error, "a sum cannot be NaN or infinite as it claims");
    if (r->sums[of].negative && !has_sign)
        return reject(l->error, "a sum of unsigned elements is negative");
    return CLR_OK;
}

static clr_status add_record(loader *l, int slot) {
    record *r = &l->in_hand;
    const int fields = l->form->fields;
    exact_view v = {.count = r->count};
    for (int of = 0; of < CELL_SUMS; of++) v.sums[of] = &r->sums[of];
    for (int k = 0; k < 2 && !is_weighted(fields); k++) {
        if (!(fields & FIELD_SUM(OF_XX + k))) continue;
        clr_big comoment;
        find_comoment(&comoment, &v, false, OF_X + k, OF_X + k, OF_XX + k);
        if (comoment.negative) return reject(l->error, "a variance is negative");
    }
    clr_sheet_words(l->sheet, PART_FLAGS)[slot] = r->flags;
    clr_sheet_words(l->sheet, PART_COUNT)[slot] = (u64)r->count;
    for (int of = 0; of < CELL_SUMS; of++)
        if (fields & FIELD_SUM(of)) clr_add_big(l->sheet, slot, of, &r->sums[of]);
    return CLR_OK;
}

static clr_status read_extreme(loader *l, int part, int slot) {
    const int type = l->form->types[OPERAND_X], key_type = l->form->key_type;
    if (l->reader->end - l->reader->next < TYPE_BYTES(type))
        return reject(l->error, "it is truncated");
    u64 bits = 0;
    for (int k = 0; k < TYPE_BYTES(type); k++) bits |= (u64)*l->reader->next++ << 8 * k;
    clr_sheet_words(l->sheet, part)[slot] =
        key_of(convert_bits(bits, type, key_type), key_type, part == PART_LEAST);
    return CLR_OK;
}

static clr_status read_record(loader *l, int slot) {
    const int fields = l->form->fields;
    CLR_TRY(read_varint(l->reader, &l->in_hand.count, l->error));
    if (!l->in_hand.count) {
        clr_sheet_words(l->sheet, PART_FLAGS)[slot] = FLAG_SEEN;
        return CLR_OK;
    }
    for (int part = PART_LEAST; part >= PART_GREATEST; part--)
        if (fields & FIELD_OF_PART(part)) CLR_TRY(read_extreme(l, part, slot));
    for (int of = 0; of < CELL_SUMS; of++)
        if (fields & FIELD_SUM(of)) CLR_TRY(read_sum(l, of, KINDS));
    return add_record(l, slot);
}

/* Each component has a count of its own, and its squares have no kind. */
static clr_status read_record_of_version_2(loader *l, int slot) {
    for (int k = 0; k < (l->form->fields & FIELD_Y ? 2 : 1); k++) {
        const i64 first_count = l->in_hand.count;
        CLR_TRY(read_varint(l->reader, &l->in_hand.count, l->error));
        CLR_TRY(read_sum(l, OF_X + k, KINDS_OF_VERSION_2));
        if (l->form->fields & FIELD_XX) CLR_TRY(read_sum(l, OF_XX + k, 0));
        if (k && l->in_hand.count != first_count)
            return reject(l->error, "the parts of a complex sum have different counts");
    }
    return add_record(l, slot);
}

/* Before version 3, every output has a record. */
static clr_status read_records(loader *l, int version, clr_poller poller) {
    const i64 columns = l->sheet->sink->earlier->columns, last = l->form->groups * columns - 1;
    for (i64 output = -1, records = 1;; records++) {
        i64 step = output < last;
        if (version >= 3) CLR_TRY(read_varint(l->reader, &step, l->error));
        if (step == 0) return CLR_OK;
        if (step > last - output) return reject(l->error, "a record lies beyond the outputs");
        output += step;
        const i64 key = clr_key_of(l->sheet->sink, output / columns, output % columns);
        const int slot = clr_slot_of(l->sheet, key);
        l->in_hand.flags = 0;
        CLR_TRY(version >= 3 ? read_record(l, slot) : read_record_of_version_2(l, slot));
        if (records % PAGE_CELLS == 0) CLR_TRY(poller.poll(poller.context, l->error));
    }
}

clr_status clr_load_partial(clr_sink *sink, const clr_saved_form *form, int version,
                            clr_poller poller, clr_reader *reader, clr_error *error) {
    loader l = {form, reader, clr_take_sheet(sink), .error = error};
    if (!l.sheet) return clr_no_memory(error);
    const clr_status status = read_records(&l, version, poller);
    const clr_status returned = clr_return_sheet(l.sheet, error);
    return status == CLR_OK ? returned : status;
}

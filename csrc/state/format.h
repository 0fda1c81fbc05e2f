/* Partial states as bytes. */
#ifndef CLR_STATE_FORMAT_H
#define CLR_STATE_FORMAT_H

#include "state/sink.h"

/* Starts as zeros. The caller frees `bytes`. */
typedef struct {
    u8 *bytes;
    i64 used_bytes, capacity_bytes;
} clr_writer;

typedef struct {
    const u8 *next, *end;
} clr_reader;

/* ---- format.c: the records that users keep, as docs/stored-states.md specifies them ---- */

typedef struct {
    int fields;          /* a count, sums and perhaps extremes */
    int types[OPERANDS]; /* that the elements of each operand count in */
    int key_type;
    i64 groups;
} clr_saved_form;

/* Is called now and then, and stops the work unless it returns CLR_OK. */
typedef struct {
    clr_status (*poll)(void *context, clr_error *error);
    void *context;
} clr_poller;

/* A value has one spelling, so equal states give equal bytes. */
clr_status clr_save_partial(const clr_partial *partial, const clr_saved_form *form,
                            clr_poller poller, clr_writer *writer, clr_error *error);

/* Reads the records of one `version` into a sink. CLR_BAD_VALUE unless they lie within the range of
 * the form's types. So no merge of such states is too wide for a page, or for a formula. */
clr_status clr_load_partial(clr_sink *sink, const clr_saved_form *form, int version,
                            clr_poller poller, clr_reader *reader, clr_error *error);

/* ---- raw.c: the pages as they are, for another process that has the same build ---- */

i64 clr_raw_bytes(const clr_partial *partial);
void clr_write_raw(const clr_partial *partial, u8 *to);

/* `partial` has its columns, and no pages yet. It is to be cleared after a failure too. */
clr_status clr_read_raw(clr_partial *partial, clr_reader reader, clr_error *error);

#endif

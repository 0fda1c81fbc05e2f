#include "plan/describe.h"

#include <string.h>

#include "plan/pretend.h"

void clr_describe_program(dev_program *program, const char *const *source, const char *entry,
                          int group_items) {
    program->source = source;
    program->options[0] = '\0';
    stpcpy(program->entry, entry);
    program->group_items = group_items;
    program->flushes_subnormals = clr_pretence.flush_subnormals > 0;
}

void clr_define_word(dev_program *program, const char *name, const char *word) {
    char *end = strchr(program->options, '\0');
    stpcpy(stpcpy(stpcpy(stpcpy(end, " -D"), name), "="), word);
}

/* Programs are described on every call, where snprintf() would cost a twentieth of a small one. */
void clr_define(dev_program *program, const char *name, unsigned value) {
    char digits[12] = {0}, *first = &digits[sizeof digits - 1];
    do *--first = (char)('0' + value % 10);
    while (value /= 10);
    clr_define_word(program, name, first);
}

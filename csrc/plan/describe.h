/* How the planners describe a program for a device to build. Pure. */
#ifndef CLR_PLAN_DESCRIBE_H
#define CLR_PLAN_DESCRIBE_H

#include "device/device.h"

/* A program without macros. `source` is a clr_source_NAME, which setup.py makes from NAME.cl. */
void clr_describe_program(dev_program *program, const char *const *source, const char *entry,
                          int group_items);

/* Each adds a macro. */
void clr_define(dev_program *program, const char *name, unsigned value);
void clr_define_word(dev_program *program, const char *name, const char *word);

#endif

#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

clr_status clr_fail(clr_error *error, clr_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->status = status;
    return status;
}

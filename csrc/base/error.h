/* How every layer reports failure: a status, and a record that the caller owns. */
#ifndef CLR_BASE_ERROR_H
#define CLR_BASE_ERROR_H

typedef enum {
    CLR_OK,
    CLR_BAD_VALUE,  /* ValueError */
    CLR_BAD_TYPE,   /* TypeError */
    CLR_OVERFLOW,   /* OverflowError */
    CLR_NO_MEMORY,  /* MemoryError, on the host or on a device */
    CLR_NO_DEVICE,  /* NoDeviceError */
    CLR_DRIVER,     /* Error: a driver failed, or may not be used in this process */
    CLR_INTERRUPTED /* a callback asked to stop, and holds the reason itself */
} clr_status;

typedef struct {
    clr_status status;
    char message[4096]; /* long enough for the start of a build log */
} clr_error;

/* Fills `error` and returns `status`. */
clr_status clr_fail(clr_error *error, clr_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* For when malloc() fails. */
static inline clr_status clr_no_memory(clr_error *error) {
    (void)clr_fail(error, CLR_NO_MEMORY, "out of host memory");
    return CLR_NO_MEMORY;
}

/* Returns a failure to the caller. Only for functions that have nothing to clean up. */
#define CLR_TRY(call)                                                                              \
    do {                                                                                           \
        const clr_status tried = (call);                                                           \
        if (tried != CLR_OK) return tried;                                                         \
    } while (0)

#endif

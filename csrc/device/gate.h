/* A backend calls its driver only between dev_enter() and dev_leave(). The gate lets no call
 * through in a forked child, where a driver hangs for want of its threads, or at exit, when it is
 * being torn down. A backend takes its locks only inside, so a child never waits for one that it
 * inherited. */
#ifndef CLR_DEVICE_GATE_H
#define CLR_DEVICE_GATE_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/error.h"

typedef struct {
    const char *name;      /* of the driver's interface, for messages */
    const char *otherwise; /* what a forked child can do instead */
    pthread_rwlock_t inside;
    atomic_bool used;    /* the driver may have been started, by anyone */
    atomic_bool forked;  /* and then this process was forked off; the backend's handler sets it */
    atomic_bool closing; /* no new work */
    bool closed;         /* no releases either; under `inside` */
} dev_gate;

clr_status dev_enter(dev_gate *gate, clr_error *error);

/* For giving objects back. False if they must be abandoned; no command of ours is then running. */
bool dev_enter_to_release(dev_gate *gate);

/* Returns `status`. */
clr_status dev_leave(dev_gate *gate, clr_status status);

/* Waits for the threads inside, calls `last`, and lets nobody in again. */
void dev_close_gate(dev_gate *gate, void (*last)(void));

#endif

#include "device/gate.h"

clr_status dev_enter(dev_gate *gate, clr_error *error) {
    if (gate->forked)
        return clr_fail(error, CLR_DRIVER,
                        "%s cannot be used in a process forked from one that has used it. Start "
                        "workers with multiprocessing.get_context(\"spawn\"), or %s",
                        gate->name, gate->otherwise);
    if (!gate->used) gate->used = true;
    if (!gate->closing && dev_enter_to_release(gate)) return CLR_OK;
    return clr_fail(error, CLR_DRIVER, "%s cannot be used while the process exits", gate->name);
}

bool dev_enter_to_release(dev_gate *gate) {
    if (gate->forked) return false;
    pthread_rwlock_rdlock(&gate->inside);
    if (!gate->closed) return true;
    pthread_rwlock_unlock(&gate->inside);
    return false;
}

clr_status dev_leave(dev_gate *gate, clr_status status) {
    pthread_rwlock_unlock(&gate->inside);
    return status;
}

void dev_close_gate(dev_gate *gate, void (*last)(void)) {
    if (gate->forked || atomic_exchange(&gate->closing, true)) return;
    pthread_rwlock_wrlock(&gate->inside);
    if (last) last();
    gate->closed = true;
    pthread_rwlock_unlock(&gate->inside);
}

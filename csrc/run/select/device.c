#include "run/select/select.h"
clr_status clr_select_on_device(clr_runner *runner, const clr_selection *selection,
                                const clr_reading *reading) {
    (void)selection, (void)reading;
    return clr_fail(runner->error, CLR_BAD_VALUE, "quantiles do not run on devices yet");
}

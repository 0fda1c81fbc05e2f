#include <stdlib.h>

#include "state/sheet.h"

clr_status clr_open_sink(clr_sink *sink, clr_error *error) {
    const clr_partial *earlier = sink->earlier;
    sink->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    sink->held = malloc((size_t)(earlier->page_count + 1) * sizeof *sink->held);
    if (!sink->held) return clr_no_memory(error);
    for (i64 k = 0; k < earlier->page_count; k++) atomic_init(&sink->held[k], earlier->pages[k]);
    return CLR_OK;
}

void clr_close_sink(clr_sink *sink) {
    for (i64 k = 0; sink->held && k < sink->earlier->page_count; k++)
        if (sink->held[k] != sink->earlier->pages[k]) clr_release_page(sink->held[k]);
    free((void *)sink->held);
    free(sink->taken);
    clr_clear_list(&sink->loose);
    for (clr_sheet *sheet = sink->idle_sheets, *next = NULL; sheet; sheet = next) {
        next = sheet->next;
        clr_clear_list(&sheet->loose);
        free(sheet->memory);
        free(sheet);
    }
}

clr_status clr_pour(clr_sink *sink, const clr_partial *partial, clr_error *error) {
    for (i64 k = 0; k < partial->page_count; k++)
        if (!clr_list_page(&sink->loose, clr_share_page(partial->pages[k])))
            return clr_no_memory(error);
    return CLR_OK;
}

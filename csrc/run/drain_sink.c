#include "run/drain_sink.h"

#include <stdlib.h>

#include "run/threads.h"
#include "state/sheet.h"

enum { SHARE_PAGES = 128 };

/* A page with its number beside it, which spares sorting a visit to each. */
typedef struct {
    i64 number;
    clr_page *page;
} entry;

typedef struct {
    clr_sink *sink;
    entry *entries; /* by rising number */
    i64 count;
} assembly;

static int by_number(const void *a, const void *b) {
    const i64 first = ((const entry *)a)->number, second = ((const entry *)b)->number;
    return (first > second) - (first < second);
}

static void move_entries(assembly *a, clr_page_list *list) {
    for (i64 k = 0; k < list->count; k++)
        a->entries[a->count++] = (entry){list->pages[k]->head.number, list->pages[k]};
    list->count = 0;
}

/* Takes all of the sink's pages. Those that it holds are in order already, and are merged in from
 * the back. */
static void list_entries(assembly *a) {
    clr_sink *sink = a->sink;
    move_entries(a, &sink->loose);
    for (clr_sheet *sheet = sink->idle_sheets; sheet; sheet = sheet->next)
        move_entries(a, &sheet->loose);
    qsort(a->entries, (size_t)a->count, sizeof *a->entries, by_number);

    i64 loose = a->count;
    a->count += sink->earlier->page_count;
    for (i64 k = sink->earlier->page_count - 1; k >= 0; k--) {
        clr_page *page = sink->held[k], *old = sink->earlier->pages[k];
        const i64 number = old->head.number;
        for (; loose > 0 && a->entries[loose - 1].number > number; loose--)
            a->entries[loose + k] = a->entries[loose - 1];
        a->entries[loose + k] = (entry){number, page == old ? clr_share_page(old) : page};
    }
    free((void *)sink->held);
    sink->held = NULL;
}

static bool is_repeat(const assembly *a, i64 k) {
    return k > 0 && k < a->count && a->entries[k].number == a->entries[k - 1].number;
}

/* Replaces the pages from `first` on that have its number by their sum. */
static void merge_entries(const assembly *a, i64 first, clr_sheet *sheet) {
    sheet->head.number = a->entries[first].number;
    for (i64 k = first; k < a->count && a->entries[k].number == sheet->head.number; k++) {
        const bool is_last = !is_repeat(a, k + 1);
        if (a->entries[k].page)
            clr_best_sheet_loops()->add_page(sheet, a->entries[k].page,
                                             is_last ? NULL : a->entries[k + 1].page);
        clr_release_page(a->entries[k].page);
        a->entries[k].page = NULL;
    }
    a->entries[first].page = clr_pack_sheet(sheet);
}

static clr_status merge_share(void *context, i64 share, int worker, clr_error *error) {
    (void)worker;
    const assembly *a = context;
    clr_sheet *sheet = clr_take_sheet(a->sink);
    if (!sheet) return clr_no_memory(error);
    for (i64 k = share * SHARE_PAGES; k < lesser((share + 1) * SHARE_PAGES, a->count); k++)
        if (!is_repeat(a, k) && is_repeat(a, k + 1)) merge_entries(a, k, sheet);
    return clr_return_sheet(sheet, error);
}

clr_status clr_drain_sink(clr_sink *sink, const clr_settings *settings, clr_progress *progress,
                          clr_partial *made, clr_error *error) {
    i64 most = sink->earlier->page_count + sink->loose.count + 1;
    for (const clr_sheet *sheet = sink->idle_sheets; sheet; sheet = sheet->next)
        most += sheet->loose.count;
    assembly a = {sink, malloc((size_t)most * sizeof(entry)), 0};
    *made = (clr_partial){.columns = sink->earlier->columns,
                          .pages = (clr_page **)malloc((size_t)most * sizeof(clr_page *))};
    clr_status status = a.entries && made->pages ? CLR_OK : clr_no_memory(error);
    if (status == CLR_OK) list_entries(&a);

    i64 repeats = 0;
    for (i64 k = 0; k < a.count; k++) repeats += is_repeat(&a, k);
    const int threads = repeats > SHARE_PAGES ? clr_thread_count(settings) : 1;
    const int worth = (int)lesser(threads, divide_up(repeats, SHARE_PAGES));
    const clr_work work = {merge_share, &a,      divide_up(a.count, SHARE_PAGES),
                           worth,       threads, progress};
    sink->most_bytes = 0; /* What is merged here takes the place of more. */
    if (repeats) status = clr_share_work(&work, &(int){0}, error);

    for (i64 k = 0; k < a.count; k++) {
        if (!a.entries[k].page) continue;
        made->pages[made->page_count++] = a.entries[k].page;
        made->bytes += clr_page_bytes(a.entries[k].page);
    }
    free(a.entries);
    if (status != CLR_OK) clr_clear_partial(made);
    return status;
}

/* What sinks, sheets and their loops share, but the writers of sheets need not know. */
#ifndef CLR_STATE_SHEET_H
#define CLR_STATE_SHEET_H

#include "state/sink.h"

enum { BLANK = -1 }; /* the number of a sheet that is at no page */

#define NO_MEMORY_FOR_STATE "no memory for the partial state"

/* The list becomes a user of the page in the caller's place. False if out of memory, and then the
 * page is released. */
bool clr_list_page(clr_page_list *list, clr_page *page);
void clr_clear_list(clr_page_list *list);

/* The loops' pack(), within the sink's limit. */
clr_page *clr_pack_sheet(clr_sheet *sheet);

#endif

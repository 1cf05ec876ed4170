/* How the API's values look in a table. */
#ifndef BANKWATCH_CELLS_H
#define BANKWATCH_CELLS_H

#include "table.h"

table_cell cell_text;
table_cell cell_commit; /* a full hash is abbreviated */
table_cell cell_time;   /* to the second */
table_cell cell_count;
table_cell cell_degree;     /* `all_degree` where the member is null */
table_cell cell_all_degree; /* only where it says more than `degree` */
table_cell cell_dimensions; /* 64x64 */
table_cell cell_vendor;     /* marks a name that is a closed kernel's */
table_cell cell_seconds;
table_cell cell_per_launch; /* the mean of the member, a sum of nanoseconds */
table_cell cell_share;
table_cell cell_signed_share; /* +3.1% */
table_cell cell_share_at_least;
table_cell cell_seconds_at_most;
table_cell cell_share_at_most;

/* Three significant digits, rounded up, and a unit from ns to h. Nothing for NAN. */
void cell_append_seconds(struct buffer *cell, double seconds);

#endif

/* Keeps one exit handler ahead of CUPTI's.
 *
 * CUPTI tears itself down in exit handlers, which it registers in the middle of the calls that
 * first need them. The latest handler runs first, so a job that exits during such a call would pull
 * CUPTI from under the collector's thread, and crash. Registering ours again after the call is too
 * late. So CUPTI's own link to __cxa_atexit is pointed at a function that has each of its handlers
 * run ours first. No other library's calls are touched. */
#ifndef BANKWATCH_EXIT_ORDER_H
#define BANKWATCH_EXIT_ORDER_H

/* Makes `handler`, which must be the same each time and may be run many times, the first to run at
 * exit, and keeps it ahead of those parts of CUPTI that are loaded by now. */
void exit_order_lead(void (*handler)(void));

#endif

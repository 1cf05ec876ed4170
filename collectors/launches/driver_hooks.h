/* Sends the job's calls into the driver through call_gate.h.
 *
 * Each function that libcuda exports only calls the real one through a pointer in a table, and
 * cuGetProcAddress hands out those same functions. So replacing the table's pointers catches every
 * caller, however and whenever it was linked. NVIDIA does not promise that table: it is looked for
 * anew in each process, and where it is not as expected nothing is touched.
 *
 * LD_PRELOAD and LD_AUDIT would do without the table, but each keeps some programs from starting:
 * the first those with AddressSanitizer, the second those with much thread-local storage. */
#ifndef BANKWATCH_DRIVER_HOOKS_H
#define BANKWATCH_DRIVER_HOOKS_H

#include <stdbool.h>

/* `driver` is libcuda's handle. Call it once, inside the job's cuInit, when no other call can have
 * done anything yet. False unless every call that matters will pass through the gate.
 * `condition_comes` is called ahead of each CALL_GRAPH_CONDITION, outside the gate. */
bool driver_hooks_install(void *driver, void (*condition_comes)(void));

#endif

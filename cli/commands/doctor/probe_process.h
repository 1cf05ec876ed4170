/* Runs the probe in a child process, so that a driver that hangs or crashes only fails a check. */
#ifndef BANKWATCH_DOCTOR_PROBE_PROCESS_H
#define BANKWATCH_DOCTOR_PROBE_PROCESS_H

#include <stdbool.h>

#include "probe.h"

#define PROBE_WORKLOAD "bankwatch-doctor"

struct probe_process {
    const char *library; /* may be NULL in a survey */
    const char *spool;   /* NULL for a survey, which injects and launches nothing */
    const char *run;
    const char *log; /* for the library; may be NULL */

    /* Asked often while the kernel is being launched, with how long that has gone on. */
    bool (*has_enough)(void *context, int64_t elapsed_ns);
    void *context;
};

/* Fills in `probe`, whose failure also tells of a crash or a hang. False if a signal asked this
 * process to end. */
bool probe_process_run(const struct probe_process *process, struct probe *probe);

#endif

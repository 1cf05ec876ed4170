/* Starts the measured program as a child process. It sees the same open files and signals as it
 * would without `bankwatch run`. */
#ifndef BANKWATCH_CHILD_H
#define BANKWATCH_CHILD_H

#include <signal.h>
#include <stdint.h>

#include "failure.h"
#include "group_signals.h"

struct child {
    pid_t pid;
    sigset_t watched;      /* the signals that are passed on, and SIGCHLD */
    sigset_t first_mask;   /* as this process inherited it */
    bool ignored_children; /* likewise: SIGCHLD was ignored */
    bool was_signalled;    /* someone tried to end it */
    struct group_signals group;
};

/* From here on, signals are blocked until child_wait takes them. Call it before opening files or
 * starting threads. */
void child_prepare(struct child *child);

/* `arguments` end with NULL; the first is looked for on PATH. */
bool child_start(struct child *child, char **arguments, struct failure *failure);

/* Passes signals on until the program ends. Returns its status, as waitpid gives it. */
int child_wait(struct child *child);

/* For use after the program has ended. Sleeps, and returns true if a signal asks this process to
 * end as well. */
bool child_pause(const struct child *child, int64_t pause_ns);

/* Dies of the signal that killed the program, if one did. Otherwise returns its exit status. */
int child_end_alike(int wait_status);

#endif

/* Tells a signal sent to this process alone from one sent to its whole group or job.
 *
 * A terminal, `kill -- -GROUP`, Slurm and systemd signal every process, so the program has had the
 * signal already, and passing it on would double it. The kernel does not say which way a signal was
 * addressed. So an idle `cat` stands beside the program: if the signal killed that too, it went to
 * everyone. Being another program, it is not hit by `pkill bankwatch`. */
#ifndef BANKWATCH_GROUP_SIGNALS_H
#define BANKWATCH_GROUP_SIGNALS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Zero-initialised is stopped. */
struct group_signals {
    pid_t pid;        /* 0 if none runs */
    int input_fd;     /* it ends when this closes, so it cannot outlive us */
    int fatal_signal; /* that ended the previous one, or 0 */
    int64_t died_ns;  /* when, on the monotonic clock */
};

/* If this fails, every signal counts as sent to this process alone. */
void group_signals_start(struct group_signals *group);
void group_signals_stop(struct group_signals *group);

/* Call it on SIGCHLD: notes a death, and starts the next `cat`. */
void group_signals_check(struct group_signals *group);

/* Whether `cat`, too, just got this signal. Takes some milliseconds to say no. */
bool group_signals_saw(struct group_signals *group, int signal_number);

#endif

/* A made-up process and its environment, written as a few short texts. */
#ifndef BANKWATCH_TESTS_SCENE_H
#define BANKWATCH_TESTS_SCENE_H

#include <stdbool.h>

#include "identity.h"

/* Words are separated by spaces, and ~ stands for a space inside one. Every field may be left out.
 *
 * `ancestry` lists command lines from the process up, with " < " between them. Each may start with
 * "PID:", and with the NAME=value words that it was started with. By default processes count down
 * from `pid`, and the first was started with `environment`. */
struct scene {
    const char *environment;
    const char *ancestry; /* "python train.py" */
    const char *host;     /* "n1" */
    int pid;              /* 900 */
    int start_ticks;      /* of every process */
    int day;              /* after 2026-12-25 */
    int boot;
    const char *pod_namespace;
    bool pod_on_host_network;
};

/* The account is called ada. The caller destroys the identity. */
struct identity *scene_identity(const struct scene *scene);

#endif

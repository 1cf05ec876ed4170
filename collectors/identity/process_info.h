/* What a process can find out about itself and its ancestors, as plain data. Only process_info.c
 * asks the system. The rest of this folder computes from the result, so tests can make one up. */
#ifndef BANKWATCH_PROCESS_INFO_H
#define BANKWATCH_PROCESS_INFO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_ANCESTRY 16

/* Both lists end with NULL, and are empty where they could not be read. */
struct process {
    int64_t pid;
    int64_t start_ticks; /* since boot */
    int64_t start_ns;    /* since 1970; moves a little when the clock is set */
    const char *const *arguments;
    const char *const *initial_environment; /* what it was started with */
};

struct process_info {
    const char *const *environment;        /* as it is now; ends with NULL */
    struct process ancestry[MAX_ANCESTRY]; /* this process, its parent, and so on */
    size_t ancestry_count;                 /* at least 1 */
    const char *host;
    const char *account;       /* the user's name in /etc/passwd, else one like uid1000 */
    uint64_t pid_scope;        /* differs between boots and containers, which reuse process ids */
    const char *pod_namespace; /* from a pod's service account, or NULL */
    bool pod_on_host_network;  /* `host` then names the node, not the pod */
};

/* Reads /proc and three small local files, and leaves out what cannot be read. NULL if out of
 * memory. */
struct process_info *process_info_create(void);
void process_info_destroy(struct process_info *info);

#endif

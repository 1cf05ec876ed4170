/* How a process was launched: what all the launchers between it and its job or shell say. */
#ifndef BANKWATCH_LAUNCH_H
#define BANKWATCH_LAUNCH_H

#include <stdbool.h>
#include <stdint.h>

#include "launchers.h"
#include "process_info.h"

/* Members that `struct launcher` also has are explained there. */
struct launch {
    const struct launcher *launcher; /* the outermost; NULL if there is none */
    /* The ancestor that all ranks on this node share: the launcher's process or, without one, the
     * program's main process. */
    const struct process *root_process;
    int64_t rank; /* from the innermost launcher */
    int64_t nodes;
    bool spans_nodes; /* also where that cannot be ruled out */
    bool id_is_generated;
    bool starts_own_daemons;
    /* Hashes of these values, or 0 where they are not set. */
    uint64_t id;
    uint64_t port;
    uint64_t address;
};

/* `launch` points into `info` afterwards. */
void launch_find(struct launch *launch, const struct process_info *info);

#endif

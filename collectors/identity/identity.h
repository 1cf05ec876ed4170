/* Which run and workload this process belongs to, from what schedulers and launchers put in its
 * environment. Every rank of a run, on every node, works out the same answer on its own. */
#ifndef BANKWATCH_IDENTITY_H
#define BANKWATCH_IDENTITY_H

#include <stdint.h>

#include "batch.h"

struct identity;
struct process_info;

/* Reads the environment as it is now, and keeps no pointer into it. Prints nothing and starts no
 * process. NULL if out of memory. */
struct identity *identity_create(void);
void identity_destroy(struct identity *identity);

/* The part of identity_create that asks the system nothing, so that tests can give it any input.
 * Keeps no pointer into `info`. */
struct identity *identity_from(const struct process_info *info);

/* The results belong to the identity. The run always has a valid id and a workload. */
const struct batch_run *identity_run(const struct identity *identity);
const char *identity_host(const struct identity *identity);

/* NOT_MEASURED if no launcher or scheduler gave the process a rank. */
int64_t identity_rank(const struct identity *identity);

/* What was wrong with the BANKWATCH_ variables and what was done instead, or NULL. */
const char *identity_complaint(const struct identity *identity);

#endif

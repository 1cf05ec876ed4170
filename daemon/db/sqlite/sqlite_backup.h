/* A copy of the live database, made in steps beside it. */
#ifndef BANKWATCH_SQLITE_BACKUP_H
#define BANKWATCH_SQLITE_BACKUP_H

#include "engine.h"

struct sqlite_copy;

/* NULL on failure. */
struct sqlite_copy *sqlite_begin_copy(struct engine *engine, struct failure *failure);

/* On the writer's thread, between two transactions. False once it is done or has failed. */
bool sqlite_copy_more(struct sqlite_copy *copy, struct database *writer);

/* Verifies the copy. Returns it as an open file without a name, or -1. */
int sqlite_end_copy(struct sqlite_copy *copy, struct failure *failure);

#endif

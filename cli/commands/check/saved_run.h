/* Reading a file of batches, one after another, as `run --save` writes it. */
#ifndef BANKWATCH_SAVED_RUN_H
#define BANKWATCH_SAVED_RUN_H

#include "detect/profile.h"
#include "failure.h"

/* Adds every batch to the profile. The failure names the file and the line. */
bool saved_run_read(const char *path, struct profile *profile, struct failure *failure);

#endif

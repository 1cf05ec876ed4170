/* The two kinds of file that are imported. Each is checked whole before any of it is sent. */
#ifndef BANKWATCH_IMPORT_SOURCES_H
#define BANKWATCH_IMPORT_SOURCES_H

#include "destination.h"

/* The values of import's flags: NULL, NOT_MEASURED or 0 for a flag that was not given. */
struct import_options {
    struct batch_run run;
    const char *gpu_model;
    int64_t time_ns;
    char decimal_mark;
};

/* Both read the destination's current file. `failure` does not name it. */
bool import_from_batches(struct destination *destination, const struct import_options *options,
                         struct failure *failure);

/* `*needs_command` is set if the file lacks something that the right ncu command collects. */
bool import_from_ncu(struct destination *destination, const struct import_options *options,
                     bool *needs_command, struct failure *failure);

#endif

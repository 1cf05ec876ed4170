/* The versions of CUDA's libraries and of the framework that this process has loaded.
 *
 * They are read from the names of files alone. Asking a library would change the job: cuDNN loads
 * further libraries to answer, and cuBLAS and the runtime initialise themselves. */
#ifndef BANKWATCH_LIBRARY_VERSIONS_H
#define BANKWATCH_LIBRARY_VERSIONS_H

#include "batch.h"

#define KNOWN_LIBRARIES 8
#define LIBRARY_VERSION_BYTES 48

/* Zero-initialised has none. `found` points into it, so it must not move. */
struct library_versions {
    struct batch_label found[KNOWN_LIBRARIES];
    size_t count;
    char versions[KNOWN_LIBRARIES][LIBRARY_VERSION_BYTES];
    bool is_looked_up[KNOWN_LIBRARIES];
};

/* Adds the libraries that have been loaded since the last call. It reads the disk once for each,
 * with the fork gate open. One whose version no name tells is left out. */
void library_versions_update(struct library_versions *versions);

#endif

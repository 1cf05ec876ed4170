/* Tells when a file of settings has been saved anew, in place or by a rename. */
#ifndef BANKWATCH_FILE_WATCH_H
#define BANKWATCH_FILE_WATCH_H

#include <stdbool.h>
#include <stdint.h>

/* Zero-initialised has seen no file. */
struct file_watch {
    int64_t inode, bytes, changed_ns;
};

/* Whether the file is to be read again, which it also is once it has gone. A pipe never is. If it
 * was written just now, this waits a moment, as its writer may not have finished. */
bool file_watch_has_changed(struct file_watch *watch, const char *path);

#endif

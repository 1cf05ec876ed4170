/* How much of a spool one user may fill. Each writer keeps to it by itself, so it holds while no
 * shipper runs. */
#ifndef BANKWATCH_SPOOL_CAP_H
#define BANKWATCH_SPOOL_CAP_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#define SPOOL_MEBIBYTE (INT64_C(1) << 20)
#define SPOOL_DEFAULT_CAP_MIB 1024
#define SPOOL_MAX_CAP_MIB 65536

/* What even the smallest file counts as, which bounds their number. */
#define SPOOL_MIN_CHARGE_BYTES 16384

/* This process's user in a spool. */
struct spool_share {
    int64_t used_bytes;
    int64_t allowed_bytes; /* the cap, or less on a file system that is filling up */
    int ledger_fd;         /* -1 unless the spool cannot be listed */
};

/* What a file of that size counts as. */
int64_t spool_charge_bytes(int64_t size_bytes);
int64_t spool_file_charge_bytes(const struct stat *status);

/* The cap that root or the spool's owner has set there, else the default; at most half of the file
 * system. */
int64_t spool_cap_bytes(int spool_fd);

/* Returns 0 or an errno value: EPERM if writers would not heed a cap that this user sets. */
int spool_set_cap(int spool_fd, int64_t cap_mib);

/* Counts the user's waiting files, for half a second at most. The caller closes the share. */
void spool_share_open(struct spool_share *share, int spool_fd);

/* After a file has been put into the spool. */
void spool_share_add(const struct spool_share *share, const char *name);
void spool_share_close(struct spool_share *share);

#endif

/* What a name in a spool stands for. docs/spool.md has the table. */
#ifndef BANKWATCH_SPOOL_NAMES_H
#define BANKWATCH_SPOOL_NAMES_H

#include <limits.h>
#include <sys/types.h>

#define SPOOL_NAME_BYTES (NAME_MAX + 1)

#define SPOOL_SUFFIX ".jsonl"
#define SPOOL_REFUSED_SUFFIX ".refused"
#define SPOOL_REASON_SUFFIX ".reason"
#define SPOOL_TALLY_SUFFIX ".dropped"
#define SPOOL_CLOSED_TALLY_SUFFIX ".counted"
#define SPOOL_CAP_NAME ".user-cap-mib"

/* A user who is over the cap loses files in this order. */
enum spool_kind {
    SPOOL_FOREIGN,
    SPOOL_REFUSED,
    SPOOL_REASON,
    SPOOL_TEMPORARY,
    SPOOL_BATCH,
    SPOOL_TALLY,        /* of dropped batches; writers add to it */
    SPOOL_CLOSED_TALLY, /* one that a shipper is delivering */
    SPOOL_LEDGER,       /* a folder: see spool_cap.c */
};

enum spool_kind spool_kind_of(const char *name);

/* A new name each time. */
void spool_name_temporary(char name[SPOOL_NAME_BYTES]);

void spool_name_hidden(char name[SPOOL_NAME_BYTES], unsigned long long key, const char *suffix);
void spool_name_ledger(char name[SPOOL_NAME_BYTES], uid_t user);

#endif

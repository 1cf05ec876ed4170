/* The users who write to a spool: their names and accounts, and which of them may speak for
 * others. */
#ifndef BANKWATCH_SPOOL_OWNERS_H
#define BANKWATCH_SPOOL_OWNERS_H

#include <stddef.h>
#include <sys/types.h>

#include "buffer.h"
#include "failure.h"

#define SPOOL_MAX_TRUSTED 16
#define SPOOL_USER_BYTES 256

/* Zero-initialised trusts root alone. */
struct spool_owners {
    uid_t trusted[SPOOL_MAX_TRUSTED];
    size_t trusted_count;
    const char *accounts_directory; /* of Slurm's prolog's notes; may be NULL */
};

/* `users` is names and numbers, with commas or spaces. */
bool spool_owners_trust(struct spool_owners *owners, const char *users, struct failure *failure);
bool spool_owners_is_trusted(const struct spool_owners *owners, uid_t user);

/* The account that a batch claims, if Slurm has lately started a job of its user under that account
 * on this node. Otherwise it is left empty. False without memory. */
bool spool_owners_verify_account(const struct spool_owners *owners, const struct buffer *batch,
                                 char account[SPOOL_USER_BYTES]);

/* Whether a folder of that mode is meant for several users. */
bool spool_is_shared(mode_t mode);

/* The user's name or, where there is none, its number. False if the lookup itself failed, as when
 * a directory server is away; `name` is then the number too. */
bool spool_owner_name(uid_t user, char name[SPOOL_USER_BYTES]);

#endif

#include "spool_names.h"

#include <stdio.h>
#include <string.h>

#include "hash.h"
#include "text.h"

#define TEMPORARY_SUFFIX ".tmp"
#define LEDGER_PREFIX ".user-"
#define KEY_DIGITS 16

/* Matches strictly, as a shipper removes some of these names from a folder that may hold other
 * things. */
static enum spool_kind hidden_kind_of(const char *name)
{
    if (text_starts_with(name, LEDGER_PREFIX)) {
        int64_t user;
        return text_parse_count(name + strlen(LEDGER_PREFIX), &user) ? SPOOL_LEDGER : SPOOL_FOREIGN;
    }
    if (strspn(name + 1, "0123456789abcdef") != KEY_DIGITS)
        return SPOOL_FOREIGN;
    const char *suffix = name + 1 + KEY_DIGITS;
    if (strcmp(suffix, TEMPORARY_SUFFIX) == 0)
        return SPOOL_TEMPORARY;
    if (strcmp(suffix, SPOOL_TALLY_SUFFIX) == 0)
        return SPOOL_TALLY;
    return strcmp(suffix, SPOOL_CLOSED_TALLY_SUFFIX) == 0 ? SPOOL_CLOSED_TALLY : SPOOL_FOREIGN;
}

enum spool_kind spool_kind_of(const char *name)
{
    if (text_ends_with(name, SPOOL_REFUSED_SUFFIX))
        return SPOOL_REFUSED;
    if (text_ends_with(name, SPOOL_REASON_SUFFIX))
        return SPOOL_REASON;
    if (name[0] == '.')
        return hidden_kind_of(name);
    return text_ends_with(name, SPOOL_SUFFIX) ? SPOOL_BATCH : SPOOL_FOREIGN;
}

void spool_name_hidden(char name[SPOOL_NAME_BYTES], unsigned long long key, const char *suffix)
{
    snprintf(name, SPOOL_NAME_BYTES, ".%0*llx%s", KEY_DIGITS, key, suffix);
}

void spool_name_temporary(char name[SPOOL_NAME_BYTES])
{
    spool_name_hidden(name, hash_random(), TEMPORARY_SUFFIX);
}

void spool_name_ledger(char name[SPOOL_NAME_BYTES], uid_t user)
{
    snprintf(name, SPOOL_NAME_BYTES, LEDGER_PREFIX "%lu", (unsigned long)user);
}

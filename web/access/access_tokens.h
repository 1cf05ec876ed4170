/* The daemon's tokens, and the rights of each. */
#ifndef BANKWATCH_ACCESS_TOKENS_H
#define BANKWATCH_ACCESS_TOKENS_H

#include <stddef.h>

#include "failure.h"

/* No right includes another. */
enum access_right {
    RIGHT_INGEST,
    RIGHT_READ,
    RIGHT_ADMIN,
    RIGHT_COUNT
};

#define RIGHT_BIT(right) (1u << (right))

/* Zero-initialised is empty. */
struct access_tokens {
    struct access_token *items; /* owned */
    size_t count;
    size_t capacity;
};

/* Gives `right` to each token in the file. */
bool access_tokens_add_file(struct access_tokens *tokens, const char *path, enum access_right right,
                            struct failure *failure);
void access_tokens_free(struct access_tokens *tokens);

/* The RIGHT_BITs of the bearer token in an Authorization header, which may be NULL. The time that
 * this takes tells nothing about the tokens but their number. */
unsigned access_tokens_rights(const struct access_tokens *tokens, const char *authorization);

#endif

/* The daemon's tokens, and what each allows. */
#ifndef BANKWATCH_ACCESS_TOKENS_H
#define BANKWATCH_ACCESS_TOKENS_H

#include "failure.h"
#include "scope.h"

/* No right includes another, except that an admin may triage. */
enum access_right {
    RIGHT_INGEST,
    RIGHT_READ,
    RIGHT_TRIAGE, /* accepting, muting, undoing those, and test alerts */
    RIGHT_ADMIN,
    RIGHT_COUNT
};
extern const char *const access_right_names[RIGHT_COUNT];

#define RIGHT_BIT(right) (1u << (right))
#define ALL_RIGHTS (RIGHT_BIT(RIGHT_COUNT) - 1)
#define CLIENT_NAME_BYTES 256

/* Who a request is from. Zero-initialised is a stranger. */
struct access_client {
    const char *via;              /* "token" or "proxy"; NULL where anyone is let in */
    char name[CLIENT_NAME_BYTES]; /* for the record of changes */
    unsigned rights;              /* RIGHT_BITs */

    /* How far the right reaches that was asked about. */
    bool has_all_teams;
    struct buffer teams;             /* owned; as in struct scope */
    char namespace[TEAM_NAME_BYTES]; /* that an ingest token speaks for, or empty */
};

/* It lasts as long as the client. */
struct scope access_client_scope(const struct access_client *client);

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

/* The token in an Authorization header, or NULL. The header may be NULL too. */
const char *access_bearer_token(const char *authorization);

/* Adds what these tokens know of `token`, which may be NULL, to the client. How long it takes to
 * find that one is unknown tells nothing about the tokens but their number. */
void access_tokens_identify(const struct access_tokens *tokens, const char *token,
                            enum access_right asked, struct access_client *client);

#endif

/* Tokens are kept and compared as SHA-256 digests, which are all of one length, and every one is
 * compared each time. */
#include "access_tokens.h"

#include <gnutls/crypto.h>
#include <gnutls/gnutls.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "http_token.h"
#include "text.h"

#define DIGEST_BYTES 32
#define SCHEME "Bearer "

const char *const access_right_names[RIGHT_COUNT] = {
    [RIGHT_INGEST] = "ingest",
    [RIGHT_READ] = "read",
    [RIGHT_TRIAGE] = "triage",
    [RIGHT_ADMIN] = "admin",
};

struct access_token {
    unsigned char digest[DIGEST_BYTES];
    unsigned rights;
    struct buffer teams; /* as in struct scope; empty for all */
    char namespace[TEAM_NAME_BYTES], name[TEAM_NAME_BYTES];
};

struct scope access_client_scope(const struct access_client *client)
{
    if (client->has_all_teams)
        return (struct scope){NULL};
    return (struct scope){client->teams.length > 0 ? client->teams.data : ","};
}

static bool digest_of(const char *token, size_t length, unsigned char digest[DIGEST_BYTES])
{
    return gnutls_hash_fast(GNUTLS_DIG_SHA256, token, length, digest) == 0;
}

/* `word` is KEY=VALUE. It is not quoted in a failure, as a slip may have put a token there. */
static bool read_attribute(struct access_token *token, char *word, struct failure *failure)
{
    const char *key = strsep(&word, "=");
    if (strcmp(key, "name") == 0) {
        text_copy(token->name, sizeof token->name, word);
        return true;
    }
    bool is_team = strcmp(key, "team") == 0, is_ingest = token->rights & RIGHT_BIT(RIGHT_INGEST);
    if (!is_team && !is_ingest)
        return FAIL(failure, "only an ingest token can have a namespace; give this one a team");
    for (const char *name; (name = strsep(&word, ","));) {
        if (!team_name_is_valid(name))
            return FAIL(failure, "after %s= must come " TEAM_NAME_FORM, key);
        if (is_ingest && (token->teams.length > 0 || *token->namespace))
            return FAIL(failure, "an ingest token can have only one team or namespace");
        if (is_team)
            scope_add(&token->teams, name);
        else
            text_copy(token->namespace, sizeof token->namespace, name);
    }
    return !token->teams.failed || FAIL(failure, "out of memory");
}

static bool add_line(struct access_tokens *tokens, char *line, enum access_right right,
                     struct failure *failure)
{
    if (!ARRAY_RESERVE(tokens->items, tokens->capacity, tokens->count + 1))
        return FAIL(failure, "out of memory");
    struct access_token *token = &tokens->items[tokens->count++];
    *token = (struct access_token){.rights = RIGHT_BIT(right) |
                                             (right == RIGHT_ADMIN ? RIGHT_BIT(RIGHT_TRIAGE) : 0)};
    const char *secret = strsep(&line, " ");
    for (char *word; (word = strsep(&line, " "));)
        if (!read_attribute(token, word, failure))
            return false;
    return digest_of(secret, strlen(secret), token->digest) || FAIL(failure, "out of memory");
}

bool access_tokens_add_file(struct access_tokens *tokens, const char *path, enum access_right right,
                            struct failure *failure)
{
    struct buffer lines = {0};
    bool is_added = http_token_read_all(path, &lines, failure);
    char *rest = lines.data;
    for (size_t number = 1; is_added && *rest; number++)
        is_added = add_line(tokens, strsep(&rest, "\n"), right, failure) ||
                   FAIL(failure, "token %zu of %s: %s", number, path, failure->message);
    buffer_free(&lines);
    return is_added;
}

void access_tokens_free(struct access_tokens *tokens)
{
    for (size_t i = 0; i < tokens->count; i++)
        buffer_free(&tokens->items[i].teams);
    free(tokens->items);
    *tokens = (struct access_tokens){0};
}

const char *access_bearer_token(const char *authorization)
{
    if (!authorization || strncasecmp(authorization, SCHEME, strlen(SCHEME)) != 0)
        return NULL;
    return authorization + strlen(SCHEME) + strspn(authorization + strlen(SCHEME), " ");
}

static void grant(const struct access_token *token, enum access_right asked,
                  struct access_client *client)
{
    const unsigned char *digest = token->digest;
    client->rights |= token->rights;
    if (*token->name)
        text_copy(client->name, sizeof client->name, token->name);
    else if (!*client->name)
        snprintf(client->name, sizeof client->name, "token %02x%02x%02x%02x", digest[0], digest[1],
                 digest[2], digest[3]);
    if (!(token->rights & RIGHT_BIT(asked)))
        return;
    char team[TEAM_NAME_BYTES];
    for (struct scope rest = {buffer_text(&token->teams)}; scope_take(&rest, team);)
        scope_add(&client->teams, team);
    if (*token->namespace)
        memcpy(client->namespace, token->namespace, sizeof client->namespace);
    client->has_all_teams |= token->teams.length == 0 && !*token->namespace;
}

void access_tokens_identify(const struct access_tokens *tokens, const char *token,
                            enum access_right asked, struct access_client *client)
{
    size_t length = token ? strlen(token) : 0;
    while (length > 0 && (token[length - 1] == ' ' || token[length - 1] == '\t'))
        length--;
    unsigned char digest[DIGEST_BYTES];
    if (length == 0 || !digest_of(token, length, digest))
        return;
    for (size_t i = 0; i < tokens->count; i++)
        if (gnutls_memcmp(digest, tokens->items[i].digest, DIGEST_BYTES) == 0)
            grant(&tokens->items[i], asked, client);
}

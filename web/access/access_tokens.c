/* Tokens are kept and compared as SHA-256 digests, which are all of one length, and every one is
 * compared each time, with no branch on the outcome. */
#include "access_tokens.h"

#include <gnutls/crypto.h>
#include <gnutls/gnutls.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "http_token.h"

#define DIGEST_BYTES 32
#define SCHEME "Bearer "

struct access_token {
    unsigned char digest[DIGEST_BYTES];
    unsigned rights;
};

static bool digest_of(const char *token, size_t length, unsigned char digest[DIGEST_BYTES])
{
    return gnutls_hash_fast(GNUTLS_DIG_SHA256, token, length, digest) == 0;
}

static bool add_lines(struct access_tokens *tokens, const char *lines, enum access_right right)
{
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        struct access_token token = {.rights = RIGHT_BIT(right)};
        if (!digest_of(lines, (size_t)(end - lines), token.digest) ||
            !ARRAY_RESERVE(tokens->items, tokens->capacity, tokens->count + 1))
            return false;
        tokens->items[tokens->count++] = token;
    }
    return true;
}

bool access_tokens_add_file(struct access_tokens *tokens, const char *path, enum access_right right,
                            struct failure *failure)
{
    struct buffer lines = {0};
    bool added = http_token_read_all(path, &lines, failure) &&
                 (add_lines(tokens, lines.data, right) || FAIL(failure, "out of memory"));
    buffer_free(&lines);
    return added;
}

void access_tokens_free(struct access_tokens *tokens)
{
    free(tokens->items);
    *tokens = (struct access_tokens){0};
}

unsigned access_tokens_rights(const struct access_tokens *tokens, const char *authorization)
{
    if (!authorization || strncasecmp(authorization, SCHEME, strlen(SCHEME)) != 0)
        return 0;
    const char *token = authorization + strlen(SCHEME);
    token += strspn(token, " ");
    size_t length = strlen(token);
    while (length > 0 && (token[length - 1] == ' ' || token[length - 1] == '\t'))
        length--;
    unsigned char digest[DIGEST_BYTES];
    if (!digest_of(token, length, digest))
        return 0;
    unsigned rights = 0;
    for (size_t i = 0; i < tokens->count; i++) {
        unsigned is_same = gnutls_memcmp(digest, tokens->items[i].digest, DIGEST_BYTES) == 0;
        rights |= tokens->items[i].rights & (0u - is_same);
    }
    return rights;
}

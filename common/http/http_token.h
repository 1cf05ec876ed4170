/* Bearer tokens, from files as people save them.
 *
 * A file, in UTF-8 or UTF-16, has a token a line. Blank lines, lines that start with # and the
 * space around a token are left out. Anything but visible ASCII is refused, so a token cannot break
 * a header. After a token may come words such as team=vision, which only the daemon reads.
 * `failure` never quotes the file's contents. */
#ifndef BANKWATCH_HTTP_TOKEN_H
#define BANKWATCH_HTTP_TOKEN_H

#include "buffer.h"
#include "failure.h"

#define HTTP_TOKEN_MAX_BYTES 4096

/* Appends the file's first token. */
bool http_token_read(const char *path, struct buffer *token, struct failure *failure);

/* Appends every token, at least one, each on a line with a space before each of its words. */
bool http_token_read_all(const char *path, struct buffer *tokens, struct failure *failure);

#endif

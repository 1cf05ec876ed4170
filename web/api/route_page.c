/* The web page's files. Nothing is read from disk. */
#include <string.h>

#include "call.h"
#include "page/files.h"

static enum reply_status send_file(struct call *call, const char *name)
{
    for (const struct page_file *file = page_files; file->name; file++) {
        if (strcmp(file->name, name) == 0) {
            buffer_append(call->json, file->bytes, file->length);
            call->content_type = file->content_type;
            return REPLY_OK;
        }
    }
    failure_set(call->failure, "the page has no file %s", name);
    return REPLY_NOT_FOUND;
}

enum reply_status route_page(struct call *call)
{
    return send_file(call, "index.html");
}

enum reply_status route_page_file(struct call *call)
{
    return send_file(call, call->id);
}

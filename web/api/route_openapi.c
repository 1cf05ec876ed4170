/* The specification, which the build takes from schema/openapi.json. */
#include "call.h"

static const unsigned char specification[] = {
#include "openapi.json.inc"
};

enum reply_status route_openapi(struct call *call)
{
    buffer_append(call->json, specification, sizeof specification - 1);
    return REPLY_OK;
}

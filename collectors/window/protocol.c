#include "protocol.h"

#include <stdio.h>
#include <sys/socket.h>

#include "interval.h"

struct sockaddr_un protocol_address(int spool_fd, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", spool_fd, name);
    return address;
}

static void put(struct buffer *bytes, uint64_t value, int count)
{
    for (int i = 0; i < count; i++)
        buffer_append(bytes, &(uint8_t){(uint8_t)(value >> 8 * i)}, 1);
}

static uint64_t get(const struct buffer *bytes, int offset, int count)
{
    uint64_t value = 0;
    for (int i = 0; i < count; i++)
        value |= (uint64_t)(uint8_t)bytes->data[offset + i] << 8 * i;
    return value;
}

int64_t protocol_interval_ns(int64_t wanted_ns)
{
    if (wanted_ns > PROTOCOL_COARSEST_INTERVAL_NS)
        return PROTOCOL_COARSEST_INTERVAL_NS;
    return wanted_ns < FINEST_INTERVAL_NS ? FINEST_INTERVAL_NS : wanted_ns;
}

void message_write(struct buffer *bytes, const struct message *message)
{
    put(bytes, PROTOCOL_VERSION, 2);
    put(bytes, message->type, 2);
    put(bytes, message->text_bytes, 4);
    put(bytes, (uint64_t)message->numbers[0], 8);
    put(bytes, (uint64_t)message->numbers[1], 8);
    if (message->text_bytes > 0)
        buffer_append(bytes, message->text, message->text_bytes);
}

enum message_status message_read(const struct buffer *bytes, struct message *message)
{
    *message = (struct message){0};
    if (bytes->failed)
        return MESSAGE_NONSENSE;
    if (bytes->length < MESSAGE_HEAD_BYTES)
        return MESSAGE_PARTIAL;
    uint64_t version = get(bytes, 0, 2), type = get(bytes, 2, 2), text_bytes = get(bytes, 4, 4);
    if (version == 0 || type == 0 || type >= MESSAGE_TYPE_END ||
        text_bytes > (type == MESSAGE_TRACE ? MESSAGE_MAX_TRACE_BYTES : MESSAGE_MAX_TEXT_BYTES) ||
        bytes->length > MESSAGE_HEAD_BYTES + text_bytes)
        return MESSAGE_NONSENSE;
    *message = (struct message){
        .type = (enum message_type)type,
        .numbers = {(int64_t)get(bytes, 8, 8), (int64_t)get(bytes, 16, 8)},
        .text = bytes->data + MESSAGE_HEAD_BYTES,
        .text_bytes = text_bytes,
    };
    return bytes->length == MESSAGE_HEAD_BYTES + text_bytes ? MESSAGE_WHOLE : MESSAGE_PARTIAL;
}

/* What a job and its node's sampler say to each other: one connection for one window.
 *
 *   job      sampler
 *   ASK    >           text: the GPU's UUID; number 0: a hash of the run's id
 *          < GRANTED   the job starts tracing
 *   READY  >           number 0: the interval that it would like, in ns
 *          < SAMPLED   numbers 0 and 1: the window lay between these times, on the wall clock
 *   TRACE  >           text: a batch of launches without counters; number 0: the ns it stands for
 *          < DONE      number 0: NEWS_ bits; number 1: the window's length in ns
 *
 * In place of any of its own, the sampler may say DECLINED, or FAILED with a problem as its text.
 * No message holds a counter's value.
 *
 * Jobs outlive upgrades, so the frame never changes. Each side sends its own version, and the
 * conversation follows the lower of the two. */
#ifndef BANKWATCH_PROTOCOL_H
#define BANKWATCH_PROTOCOL_H

#include <stdint.h>
#include <sys/un.h>

#include "buffer.h"

#define PROTOCOL_SOCKET_NAME "sampler.sock"
#define PROTOCOL_VERSION 1

/* A window then lasts 72 ms at most: too short for another user's process to come and go unseen. */
#define PROTOCOL_COARSEST_INTERVAL_NS 32000

/* Little-endian: version (2 bytes), type (2), the text's length (4), two numbers (8 each). */
#define MESSAGE_HEAD_BYTES 24
#define MESSAGE_MAX_TEXT_BYTES 1024
#define MESSAGE_MAX_TRACE_BYTES ((size_t)4 << 20)

/* Append only. */
enum message_type {
    MESSAGE_ASK = 1,
    MESSAGE_GRANTED,
    MESSAGE_READY,
    MESSAGE_SAMPLED,
    MESSAGE_TRACE,
    MESSAGE_DONE,
    MESSAGE_DECLINED,
    MESSAGE_FAILED,
    MESSAGE_TYPE_END
};

struct message {
    enum message_type type;
    int64_t numbers[2];
    const char *text; /* NULL or not; it stays whoever's it was */
    size_t text_bytes;
};

enum message_status {
    MESSAGE_WHOLE,
    MESSAGE_PARTIAL, /* its type and length are filled in once its head has come; else they are 0 */
    MESSAGE_NONSENSE,
};

/* Of a socket in the spool. It goes by way of /proc, as an address has room for only a short path.
 */
struct sockaddr_un protocol_address(int spool_fd, const char *name);

/* The interval that a sampler uses for a job that would like `wanted_ns`. */
int64_t protocol_interval_ns(int64_t wanted_ns);

void message_write(struct buffer *bytes, const struct message *message);

/* Reads the one message that `bytes` should hold. Its text is in there, and terminated. */
enum message_status message_read(const struct buffer *bytes, struct message *message);

#endif

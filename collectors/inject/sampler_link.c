#include "sampler_link.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fork_gate.h"
#include "times.h"

#define FIRST_LOOK_NS (200 * MILLISECOND_NS)

/* The sampler may first have a window to take on each of the node's other GPUs. */
#define PATIENCE_NS (15 * SECOND_NS)
#define SLICE_MILLISECONDS 20
#define MOST_CONNECTS 40

static bool is_trusted(int fd, int spool_fd)
{
    struct ucred peer;
    struct stat spool;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           fstat(spool_fd, &spool) == 0 &&
           (peer.uid == 0 || peer.uid == geteuid() || peer.uid == spool.st_uid);
}

/* A flood of connections can fill the sampler's queue for a moment. */
static bool connect_patiently(int fd, const struct sockaddr_un *address)
{
    for (int tries = 0; tries < MOST_CONNECTS; tries++) {
        if (connect(fd, (const struct sockaddr *)address, sizeof *address) == 0)
            return true;
        if (errno != EAGAIN)
            break;
        poll(NULL, 0, SLICE_MILLISECONDS);
    }
    return false;
}

static int connect_in(const char *spool)
{
    int spool_fd = open(spool, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (spool_fd < 0)
        return -1;
    struct sockaddr_un address = protocol_address(spool_fd, PROTOCOL_SOCKET_NAME);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && (!connect_patiently(fd, &address) || !is_trusted(fd, spool_fd))) {
        close(fd);
        fd = -1;
    }
    close(spool_fd);
    return fd;
}

static void *look_for_sampler(void *spool)
{
    int fd = connect_in(spool);
    if (fd >= 0)
        close(fd);
    return fd >= 0 ? spool : NULL;
}

bool sampler_link_is_offered(const char *spool)
{
    pthread_t thread;
    void *found = NULL;
    int64_t until_ns = time_now_ns() + FIRST_LOOK_NS;
    struct timespec until = {until_ns / SECOND_NS, until_ns % SECOND_NS};
    if (pthread_create(&thread, NULL, look_for_sampler, (void *)spool) != 0)
        return false;
    if (pthread_timedjoin_np(thread, &found, &until) != 0)
        pthread_detach(thread);
    return found != NULL;
}

bool sampler_link_open(struct sampler_link *link, const char *spool, struct stop_signal *stop)
{
    fork_gate_open(); /* the spool may stall */
    *link = (struct sampler_link){.fd = connect_in(spool), .stop = stop};
    fork_gate_close();
    return link->fd >= 0;
}

void sampler_link_close(struct sampler_link *link)
{
    shutdown(link->fd, SHUT_RDWR); /* a forked child may hold a copy */
    close(link->fd);
    buffer_free(&link->bytes);
}

/* After a call that gave `result`: whether to try again, having waited for `event` if need be. */
static bool goes_on(struct sampler_link *link, ssize_t result, short event, int64_t until_ns)
{
    if (result >= 0 || (errno != EAGAIN && errno != EINTR))
        return result > 0;
    fork_gate_open();
    poll(&(struct pollfd){.fd = link->fd, .events = event}, 1, SLICE_MILLISECONDS);
    fork_gate_close();
    return time_monotonic_ns() < until_ns && !stop_signal_wait(link->stop, 0);
}

/* A failure shows in the answer, which may well say why. */
static void send_message(struct sampler_link *link, const struct message *message, int64_t until_ns)
{
    struct buffer bytes = {0};
    message_write(&bytes, message);
    for (size_t sent = 0; !bytes.failed && sent < bytes.length;) {
        ssize_t count = send(link->fd, bytes.data + sent, bytes.length - sent, MSG_NOSIGNAL);
        if (!goes_on(link, count, POLLOUT, until_ns))
            break;
        sent += count > 0 ? (size_t)count : 0;
    }
    buffer_free(&bytes);
}

/* Takes no more than the one message, as a FAILED may follow it at once. */
static bool receive_message(struct sampler_link *link, struct message *message, int64_t until_ns)
{
    enum message_status status;
    buffer_clear(&link->bytes);
    while ((status = message_read(&link->bytes, message)) == MESSAGE_PARTIAL) {
        char chunk[MESSAGE_MAX_TEXT_BYTES];
        size_t wanted = MESSAGE_HEAD_BYTES + message->text_bytes - link->bytes.length;
        ssize_t count = wanted <= sizeof chunk ? recv(link->fd, chunk, wanted, 0) : 0;
        if (!goes_on(link, count, POLLIN, until_ns))
            break;
        buffer_append(&link->bytes, chunk, count > 0 ? (size_t)count : 0);
    }
    return status == MESSAGE_WHOLE;
}

enum link_result sampler_link_exchange(struct sampler_link *link, struct message *message,
                                       struct problem *problem)
{
    enum message_type expected = message->type + 1;
    int64_t until_ns = time_monotonic_ns() + PATIENCE_NS;
    send_message(link, message, until_ns);
    bool has_answer = receive_message(link, message, until_ns);
    if (has_answer && message->type == expected)
        return LINK_ANSWERED;
    if (has_answer ? message->type == MESSAGE_DECLINED : stop_signal_wait(link->stop, 0))
        return LINK_DECLINED;
    if (has_answer && message->type == MESSAGE_FAILED)
        problem_read(problem, message->text);
    else
        problem_set(problem, PROBLEM_SAMPLER_FAILED, "it hung up or did not answer");
    return LINK_FAILED;
}

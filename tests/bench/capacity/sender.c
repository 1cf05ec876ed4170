#include "sender.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/uio.h>
#include <unistd.h>

#include "windows.h"

#define LENGTH_HEADER "\r\nContent-Length:"

static struct connection {
    int fd;
    struct sent request;
    char reply[4096];
    size_t length;
} connections[SENDER_CONNECTIONS];

/* A queue, so that none stays idle for long enough to be closed. */
static struct connection *idle[SENDER_CONNECTIONS];
static unsigned taken, given;
static int poller;

void sender_connect(int port)
{
    struct sockaddr_in address = {AF_INET, htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    poller = epoll_create1(0);
    for (struct connection *each = connections; each < connections + SENDER_CONNECTIONS; each++) {
        each->fd = socket(AF_INET, SOCK_STREAM, 0);
        require(connect(each->fd, (struct sockaddr *)&address, sizeof address) == 0,
                "cannot connect");
        setsockopt(each->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        epoll_ctl(poller, EPOLL_CTL_ADD, each->fd, &(struct epoll_event){EPOLLIN, {.ptr = each}});
        idle[given++] = each;
    }
}

int sender_busy_count(void)
{
    return SENDER_CONNECTIONS - (int)(given - taken);
}

void sender_post(const char *path, const struct buffer *body, struct sent request)
{
    struct connection *connection = idle[taken++ % SENDER_CONNECTIONS];
    char head[256];
    int length = snprintf(head, sizeof head,
                          "POST %s HTTP/1.1\r\nHost: 127.0.0.1" LENGTH_HEADER " %zu\r\n\r\n", path,
                          body->length);
    struct iovec parts[] = {{head, (size_t)length}, {body->data, body->length}};
    connection->request = request;
    connection->length = 0;
    require(!body->failed && writev(connection->fd, parts, 2) == length + (ssize_t)body->length,
            "cannot send");
}

static bool has_whole_reply(struct connection *connection)
{
    char *reply = connection->reply;
    ssize_t count = read(connection->fd, reply + connection->length,
                         sizeof connection->reply - 1 - connection->length);
    require(count > 0, "the server closed a connection");
    connection->length += (size_t)count;
    reply[connection->length] = '\0';
    const char *body = strstr(reply, "\r\n\r\n"), *length = strcasestr(reply, LENGTH_HEADER);
    return body &&
           (!length || strlen(body + 4) >= strtoul(length + strlen(LENGTH_HEADER), NULL, 10));
}

int sender_collect(struct sent replies[SENDER_CONNECTIONS], int timeout_ms)
{
    struct epoll_event events[SENDER_CONNECTIONS];
    int count = 0, ready = epoll_wait(poller, events, SENDER_CONNECTIONS, timeout_ms);
    for (int i = 0; i < ready; i++) {
        struct connection *connection = events[i].data.ptr;
        if (!has_whole_reply(connection))
            continue;
        connection->request.status = (int)strtol(connection->reply + strlen("HTTP/1.1"), NULL, 10);
        replies[count++] = connection->request;
        idle[given++ % SENDER_CONNECTIONS] = connection;
    }
    return count;
}

/* The only file that knows libmicrohttpd. Each connection has a thread, so a route may simply wait
 * for its commit, and the batches that wait together are committed together. */
#include "web_server.h"

#include <errno.h>
#include <microhttpd.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "access_tls.h"
#include "connection_watch.h"
#include "exchange.h"
#include "json_arena.h"
#include "listener.h"
#include "times.h"

#define MIN_CONNECTIONS 8
#define MAX_CONNECTIONS 10000
#define OTHER_DESCRIPTORS 100 /* for the database and the rest */
#define MAX_IDLE_NS HOUR_NS
#define HEADER_BYTES ((size_t)32 * 1024)
#define FILE_BLOCK_BYTES ((size_t)256 * 1024)
#define HALF_CLOSED_PATIENCE_NS (250 * MILLISECOND_NS)
#define MAX_ARGUMENTS 32 /* more than any route takes, so those beyond need no look */

struct web_server {
    struct listener listener;
    struct access access;
    const char *user_header, *groups_header;
    struct access_tls tls;
    unsigned max_connections;
    int64_t idle_ns;
    exchange_log *log;

    struct connection_watch *watch;
    struct exchanges exchanges;
    struct MHD_Daemon *http; /* NULL until it is started */
};

/* No other site may frame, embed or script a reply, and the page loads only the daemon's files. */
static const char *const fixed_headers[][2] = {
    {"Cache-Control", "no-store"},
    {"Content-Security-Policy",
     "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
    {"X-Frame-Options", "DENY"},
};

static bool uses_tls(const struct web_server *server)
{
    return server->tls.key.length > 0;
}

/* libmicrohttpd closes the socket only after it has told of the connection's end. */
static void note_connection(void *context, struct MHD_Connection *connection, void **slot,
                            enum MHD_ConnectionNotificationCode code)
{
    struct web_server *server = context;
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        *slot = connection_watch_add(server->watch, fd);
    } else {
        connection_watch_remove(server->watch, *slot);
        *slot = NULL;
    }
}

static void enter(struct web_server *server, struct MHD_Connection *connection,
                  enum connection_phase phase)
{
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT);
    connection_watch_enter(server->watch, info->socket_context, phase);
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

struct header_search {
    const char *name;
    int count;
};

static enum MHD_Result count_header(void *context, enum MHD_ValueKind kind, const char *name,
                                    const char *value)
{
    (void)kind, (void)value;
    struct header_search *search = context;
    search->count += strcasecmp(name, search->name) == 0;
    return MHD_YES;
}

/* A proxy may add its header to one that its client made up, and then neither is believed. */
static const char *sole_header(struct MHD_Connection *connection, const char *name)
{
    struct header_search search = {name, 0};
    if (name)
        MHD_get_connection_values(connection, MHD_HEADER_KIND, count_header, &search);
    return search.count == 1 ? header(connection, name) : NULL;
}

static struct exchange *begin(struct web_server *server, struct MHD_Connection *connection,
                              const char *method, const char *path)
{
    struct exchange_headers headers = {
        .access = {.method = method,
                   .path = path,
                   .is_https = uses_tls(server),
                   .authorization = header(connection, "Authorization"),
                   .host = header(connection, "Host"),
                   .origin = header(connection, "Origin"),
                   .fetch_site = header(connection, "Sec-Fetch-Site"),
                   .fetch_mode = header(connection, "Sec-Fetch-Mode"),
                   .fetch_destination = header(connection, "Sec-Fetch-Dest"),
                   .proxy_secret = header(connection, PROXY_SECRET_HEADER),
                   .user = sole_header(connection, server->user_header),
                   .groups = sole_header(connection, server->groups_header)},
        .content_length = header(connection, "Content-Length"),
        .content_encoding = header(connection, "Content-Encoding"),
        .awaits_go_ahead = header(connection, "Expect") != NULL,
    };
    struct exchange *exchange = exchange_begin(&server->exchanges, &headers);
    /* Any other stays as easy to displace as an idle connection. */
    if (exchange && exchange->is_admitted && !exchange->reply.status)
        enter(server, connection, CONNECTION_TRANSFERRING);
    return exchange;
}

static void end(void *context, struct MHD_Connection *connection, void **slot,
                enum MHD_RequestTerminationCode code)
{
    (void)code;
    if (*slot)
        exchange_end(*slot);
    *slot = NULL;
    enter(context, connection, CONNECTION_AWAITING);
}

struct arguments {
    struct request_argument items[MAX_ARGUMENTS];
    size_t count;
};

static enum MHD_Result add_argument(void *context, enum MHD_ValueKind kind, const char *name,
                                    size_t name_bytes, const char *value, size_t value_bytes)
{
    (void)kind;
    struct arguments *arguments = context;
    if (name_bytes == 0 && value_bytes == 0) /* a stray & */
        return MHD_YES;
    if (!value)
        value = "";
    arguments->items[arguments->count++] = (struct request_argument){
        name, value, strlen(name) != name_bytes || strlen(value) != value_bytes};
    return arguments->count < MAX_ARGUMENTS ? MHD_YES : MHD_NO;
}

struct client {
    int fd;
    int64_t since_ns;
};

/* A client such as netcat closes its half of the connection and still reads, which looks the same.
 * So a quick query is always finished. */
static bool has_left(void *context)
{
    const struct client *client = context;
    return time_monotonic_ns() - client->since_ns > HALF_CLOSED_PATIENCE_NS &&
           poll(&(struct pollfd){.fd = client->fd, .events = POLLRDHUP}, 1, 0) > 0;
}

static void answer(struct web_server *server, struct MHD_Connection *connection,
                   struct exchange *exchange, const char *method, const char *path)
{
    struct arguments arguments = {.count = 0};
    struct client client = {
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        time_monotonic_ns()};
    MHD_get_connection_values_n(connection, MHD_GET_ARGUMENT_KIND, add_argument, &arguments);
    if (exchange->is_admitted)
        enter(server, connection, CONNECTION_ANSWERING);
    exchange_answer(exchange,
                    (struct request){.method = method,
                                     .path = path,
                                     .arguments = arguments.items,
                                     .argument_count = arguments.count,
                                     .sent_ns = time_parse_http_date(header(connection, "Date")),
                                     .give_up = {has_left, &client}});
    if (exchange->is_admitted)
        enter(server, connection, CONNECTION_TRANSFERRING);
}

static bool add_headers(struct web_server *server, struct MHD_Response *response,
                        const struct reply *reply, const char *content_type)
{
    bool closes = server->exchanges.takes_no_requests || connection_watch_is_crowded(server->watch);
    const char *const headers[][2] = {
        {"Content-Type", content_type},
        {"Allow", *reply->allow ? reply->allow : NULL},
        {"Retry-After", reply->status == REPLY_UNAVAILABLE ? "1" : NULL},
        {"WWW-Authenticate", reply->status == REPLY_UNAUTHORIZED ? "Bearer" : NULL},
        {"Connection", closes ? "close" : NULL},
    };
    bool added = true;
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        added &= !headers[i][1] || MHD_add_response_header(response, headers[i][0], headers[i][1]);
    for (size_t i = 0; i < COUNT_OF(fixed_headers); i++)
        added &= MHD_add_response_header(response, fixed_headers[i][0], fixed_headers[i][1]);
    return added;
}

struct file_sending {
    struct web_server *server;
    struct MHD_Connection *connection;
    int fd;
};

/* A file may take hours, so each block starts the time for the transfer anew. */
static ssize_t read_block(void *context, uint64_t position, char *block, size_t room)
{
    struct file_sending *sending = context;
    enter(sending->server, sending->connection, CONNECTION_TRANSFERRING);
    ssize_t length = pread(sending->fd, block, room, (off_t)position);
    return length > 0 ? length : MHD_CONTENT_READER_END_WITH_ERROR;
}

static struct MHD_Response *create_file_response(struct file_sending given)
{
    struct stat file;
    struct MHD_Response *response = NULL;
    struct file_sending *sending = fstat(given.fd, &file) == 0 ? malloc(sizeof *sending) : NULL;
    if (sending) {
        *sending = given;
        response = MHD_create_response_from_callback((uint64_t)file.st_size, FILE_BLOCK_BYTES,
                                                     read_block, sending, free);
    }
    if (!response)
        free(sending);
    return response;
}

/* The exchange keeps the reply's bytes or file, as it outlives their sending. */
static enum MHD_Result send_reply(struct web_server *server, struct MHD_Connection *connection,
                                  struct reply *reply)
{
    bool is_json = !reply->content_type || reply->status != REPLY_OK;
    buffer_append_text(&reply->json, is_json ? "\n" : "");
    if (reply->json.failed)
        return MHD_NO;
    struct MHD_Response *response =
        reply->has_file
            ? create_file_response((struct file_sending){server, connection, reply->file_fd})
            : MHD_create_response_from_buffer(reply->json.length, reply->json.data,
                                              MHD_RESPMEM_PERSISTENT);
    if (!response)
        return MHD_NO;
    enum MHD_Result result = MHD_NO;
    if (add_headers(server, response, reply, is_json ? "application/json" : reply->content_type))
        result = MHD_queue_response(connection, reply->status, response);
    MHD_destroy_response(response);
    return result;
}

/* Called after the headers, for each piece of the body, and after the body. */
static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *piece,
                              size_t *piece_bytes, void **slot)
{
    (void)version;
    struct web_server *server = context;
    struct exchange *exchange = *slot;
    if (!exchange) {
        *slot = exchange = begin(server, connection, method, path);
        if (!exchange)
            return MHD_NO;
        if (!exchange->skips_body)
            return MHD_YES;
    } else if (*piece_bytes > 0) {
        bool goes_on = exchange_receive(exchange, piece, *piece_bytes);
        *piece_bytes = 0;
        return goes_on ? MHD_YES : MHD_NO;
    } else if (!exchange->reply.status) {
        answer(server, connection, exchange, method, path);
    }
    return send_reply(server, connection, &exchange->reply);
}

/* Connections must not take the descriptors that the database needs. */
static bool set_limits(struct web_server *server, const struct web_options *options,
                       struct failure *failure)
{
    if (options->max_connections < MIN_CONNECTIONS || options->max_connections > MAX_CONNECTIONS)
        return FAIL(failure, "--max-connections must be from %d to %d", MIN_CONNECTIONS,
                    MAX_CONNECTIONS);
    if (options->idle_ns > MAX_IDLE_NS)
        return FAIL(failure, "--idle-timeout must be at most 1h");
    server->max_connections = (unsigned)options->max_connections;
    server->idle_ns = options->idle_ns;

    struct rlimit limit;
    rlim_t needed = (rlim_t)server->max_connections + OTHER_DESCRIPTORS;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= needed)
        return true;
    limit.rlim_cur = needed;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0 ||
           FAIL(failure,
                "%u connections need %lu open files; raise ulimit -n or lower "
                "--max-connections",
                server->max_connections, (unsigned long)needed);
}

static void warn_of_exposure(const struct web_server *server)
{
    if (server->listener.is_loopback)
        return;
    if (!server->access.has_tokens)
        server->log("warning: with --no-tokens, whoever reaches this address can read and change "
                    "the history");
    else if (!uses_tls(server))
        server->log("warning: tokens cross the network in the clear; give --tls-cert and "
                    "--tls-key, unless a proxy does TLS");
}

struct web_server *web_server_create(const struct web_options *options, struct failure *failure)
{
    struct web_server *server = malloc(sizeof *server);
    if (!server) {
        failure_set(failure, "out of memory");
        return NULL;
    }
    *server = (struct web_server){.listener.fd = -1,
                                  .user_header = options->user_header,
                                  .groups_header = options->groups_header,
                                  .log = options->log};
    json_arena_install();
    struct listener *listener = &server->listener;
    if (!listener_resolve(listener, options->listen, failure) ||
        !access_load(&server->access, &options->access, listener->host, listener->is_loopback,
                     failure) ||
        !access_tls_load(&server->tls, options->tls_certificate_file, options->tls_key_file,
                         failure) ||
        !set_limits(server, options, failure) ||
        !listener_open(listener, uses_tls(server) ? "https" : "http", failure)) {
        web_server_destroy(server);
        return NULL;
    }
    warn_of_exposure(server);
    return server;
}

const char *web_server_url(const struct web_server *server)
{
    return server->listener.url;
}

bool web_server_start(struct web_server *server, struct daemon *daemon, struct failure *failure)
{
    if (uses_tls(server) && MHD_is_feature_supported(MHD_FEATURE_TLS) != MHD_YES)
        return FAIL(failure, "this libmicrohttpd was built without TLS; leave it to a proxy");
    server->watch = connection_watch_create(server->max_connections, server->idle_ns);
    if (!server->watch)
        return FAIL(failure, "cannot start the HTTP server: out of memory");
    /* The other half of the connections is there to be told to come back. */
    exchanges_init(&server->exchanges, &server->access, daemon, server->max_connections / 2,
                   server->log);

    struct MHD_OptionItem tls_options[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, server->tls.certificates.data},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, server->tls.key.data},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, ACCESS_TLS_PRIORITIES},
        {MHD_OPTION_END, 0, NULL},
    };
    /* clang-format off */
    server->http = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
            (uses_tls(server) ? MHD_USE_TLS : 0),
        0, NULL, NULL, handle, server,
        MHD_OPTION_LISTEN_SOCKET, server->listener.fd,
        MHD_OPTION_NOTIFY_CONNECTION, note_connection, server,
        MHD_OPTION_NOTIFY_COMPLETED, end, server,
        MHD_OPTION_CONNECTION_LIMIT, server->max_connections,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, HEADER_BYTES,
        MHD_OPTION_ARRAY, &tls_options[uses_tls(server) ? 0 : COUNT_OF(tls_options) - 1],
        MHD_OPTION_END);
    /* clang-format on */
    return server->http || FAIL(failure, "cannot start the HTTP server: %s", strerror(errno));
}

void web_server_destroy(struct web_server *server)
{
    if (!server)
        return;
    if (server->http) {
        /* The socket may not be closed yet, but shut down it no longer lets clients queue. */
        server->exchanges.takes_no_requests = true;
        server->listener.fd = MHD_quiesce_daemon(server->http);
        shutdown(server->listener.fd, SHUT_RDWR);
        exchanges_finish(&server->exchanges);
        MHD_stop_daemon(server->http);
    }
    if (server->listener.fd >= 0)
        close(server->listener.fd);
    connection_watch_destroy(server->watch);
    access_tls_free(&server->tls);
    access_free(&server->access);
    free(server);
}

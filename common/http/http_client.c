#include "http_client.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include "http_token.h"
#include "text.h"
#include "times.h"

#define REPLY_MAX_BYTES ((size_t)256 * 1024 * 1024)
#define CA_FILE_MAX_BYTES ((size_t)16 * 1024 * 1024)
#define RETRY_AFTER_MAX_SECONDS 86400
#define MAX_SERVERS 32
#define CONNECT_TIMEOUT_MS 3000L /* where there is another server to try */

struct server {
    struct buffer base_url;  /* no slash at its end */
    struct buffer shown_url; /* the same without user and password */
    bool is_loopback;
};

struct http_client {
    CURL *curl;
    struct server servers[MAX_SERVERS];
    size_t server_count, in_use;
    struct buffer shown_urls;
    struct buffer authorization; /* the whole header, or empty */
    const atomic_bool *cancel;
    char error[CURL_ERROR_SIZE];

    /* Of the request under way. */
    struct buffer *body;
    int download_fd; /* or -1 */
    int write_error; /* an errno value */
    int64_t date_ns;
};

static size_t keep_body(char *bytes, size_t size, size_t count, void *context)
{
    struct http_client *client = context;
    long status = 0;
    curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
    if (client->download_fd >= 0 && status == 200) {
        struct buffer piece = {.data = bytes, .length = size * count};
        client->write_error = buffer_write_fd(&piece, client->download_fd);
        return client->write_error ? 0 : size * count;
    }
    if (client->body->length + size * count > REPLY_MAX_BYTES)
        return 0;
    buffer_append(client->body, bytes, size * count);
    return client->body->failed ? 0 : size * count;
}

static size_t keep_date(char *line, size_t size, size_t count, void *context)
{
    struct http_client *client = context;
    char text[64];
    if (size * count < sizeof text) {
        snprintf(text, sizeof text, "%.*s", (int)(size * count), line);
        time_t seconds = strncasecmp(text, "Date:", 5) == 0 ? curl_getdate(text + 5, NULL) : -1;
        if (seconds > 0 && seconds < INT64_MAX / SECOND_NS)
            client->date_ns = seconds * SECOND_NS;
    }
    return size * count;
}

static int is_cancelled(void *context, curl_off_t to_receive, curl_off_t received,
                        curl_off_t to_send, curl_off_t sent)
{
    (void)to_receive, (void)received, (void)to_send, (void)sent;
    const struct http_client *client = context;
    return client->cancel && *client->cancel;
}

static bool is_loopback(const char *host)
{
    struct in_addr address;
    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0;
}

static bool append_url(struct buffer *buffer, CURLU *url)
{
    char *text = NULL;
    if (curl_url_get(url, CURLUPART_URL, &text, 0) != CURLUE_OK)
        return false;
    size_t length = strlen(text);
    while (length > 0 && text[length - 1] == '/')
        length--;
    buffer_append(buffer, text, length);
    curl_free(text);
    return !buffer->failed;
}

static bool set_server(struct server *target, const char *server, struct failure *failure)
{
    struct buffer text = {0};
    buffer_format(&text, "%s%s", strstr(server, "://") ? "" : "http://", server);
    CURLU *url = curl_url();
    char *host = NULL;
    bool valid = url && !strpbrk(server, "?#") && !strstr(server, ",http") &&
                 curl_url_set(url, CURLUPART_URL, buffer_text(&text), 0) == CURLUE_OK &&
                 curl_url_get(url, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
                 append_url(&target->base_url, url) &&
                 curl_url_set(url, CURLUPART_USER, NULL, 0) == CURLUE_OK &&
                 curl_url_set(url, CURLUPART_PASSWORD, NULL, 0) == CURLUE_OK &&
                 append_url(&target->shown_url, url) &&
                 (text_starts_with(target->base_url.data, "http://") ||
                  text_starts_with(target->base_url.data, "https://"));
    target->is_loopback = valid && is_loopback(host);
    curl_free(host);
    curl_url_cleanup(url);
    buffer_free(&text);
    const char *password_end = strrchr(server, '@');
    return valid || FAIL(failure, "server \"%s\" is not a URL like http://HOST:PORT",
                         password_end ? password_end : server);
}

static bool set_servers(struct http_client *client, const char *urls, struct failure *failure)
{
    struct buffer url = {0};
    bool is_set;
    do {
        urls += strspn(urls, " ");
        buffer_clear(&url);
        buffer_append(&url, urls, strcspn(urls, " "));
        urls += strcspn(urls, " ");
        struct server *server = &client->servers[client->server_count++];
        /* A stray space must not make two hosts of one. */
        bool is_alone = server == client->servers && !urls[strspn(urls, " ")];
        is_set =
            set_server(server, buffer_text(&url), failure) &&
            (is_alone || strchr(buffer_text(&url), ':') ||
             FAIL(failure,
                  "server \"%s\" is one of several, and so must be a URL like http://HOST:PORT",
                  buffer_text(&server->shown_url) + strlen("http://")));
        buffer_format(&client->shown_urls, "%s%s", server > client->servers ? " " : "",
                      buffer_text(&server->shown_url));
        urls += strspn(urls, " ");
    } while (is_set && *urls && client->server_count < MAX_SERVERS);
    buffer_free(&url);
    return is_set && (!*urls || FAIL(failure, "there can be at most %d servers", MAX_SERVERS));
}

static bool set_token(struct http_client *client, const char *token_file, struct failure *failure)
{
    buffer_append_text(&client->authorization, "Authorization: Bearer ");
    return http_token_read(token_file, &client->authorization, failure);
}

/* libcurl would look at the file only once it connects, and then say little. */
static bool set_authorities(struct http_client *client, const char *ca_file,
                            struct failure *failure)
{
    struct buffer text = {0};
    int error = buffer_read_file(&text, ca_file, CA_FILE_MAX_BYTES);
    bool is_pem = strstr(buffer_text(&text), "CERTIFICATE-----");
    buffer_free(&text);
    if (error)
        return FAIL(failure, "cannot read --ca-file %s: %s", ca_file, strerror(error));
    if (!is_pem)
        return FAIL(failure,
                    "--ca-file %s has no line like -----BEGIN CERTIFICATE-----; save it as PEM, "
                    "in ASCII and not as DER or UTF-16",
                    ca_file);
    curl_easy_setopt(client->curl, CURLOPT_CAPATH, NULL);
    return curl_easy_setopt(client->curl, CURLOPT_CAINFO, ca_file) == CURLE_OK ||
           FAIL(failure, "libcurl cannot use --ca-file %s", ca_file);
}

static void set_behaviour(struct http_client *client, int64_t timeout_ns)
{
    CURL *curl = client->curl;
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "bankwatch/" BANKWATCH_VERSION);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)((timeout_ns - 1) / MILLISECOND_NS + 1));
    if (client->server_count > 1)
        curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, client->error);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, client);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, keep_date);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, client);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, is_cancelled);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, client);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
}

struct http_client *http_client_create(const struct http_options *options, struct failure *failure)
{
    struct http_client *client = calloc(1, sizeof *client);
    if (!client || curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        free(client);
        failure_set(failure, "cannot start libcurl");
        return NULL;
    }
    client->cancel = options->cancel;
    client->download_fd = -1;
    client->curl = curl_easy_init();
    if (!(client->curl || FAIL(failure, "cannot start libcurl")) ||
        !set_servers(client, options->server, failure) ||
        (options->token_file && !set_token(client, options->token_file, failure)) ||
        (options->ca_file && !set_authorities(client, options->ca_file, failure))) {
        http_client_destroy(client);
        return NULL;
    }
    set_behaviour(client, options->timeout_ns);
    return client;
}

void http_client_destroy(struct http_client *client)
{
    if (!client)
        return;
    curl_easy_cleanup(client->curl);
    curl_global_cleanup();
    for (size_t i = 0; i < client->server_count; i++) {
        buffer_free(&client->servers[i].base_url);
        buffer_free(&client->servers[i].shown_url);
    }
    buffer_free(&client->shown_urls);
    buffer_free(&client->authorization);
    free(client);
}

const char *http_client_server(const struct http_client *client)
{
    return buffer_text(&client->servers[client->in_use].shown_url);
}

const char *http_client_servers(const struct http_client *client)
{
    return buffer_text(&client->shown_urls);
}

static bool add_header(struct curl_slist **headers, const char *line)
{
    if (!*line)
        return true;
    struct curl_slist *longer = curl_slist_append(*headers, line);
    if (longer)
        *headers = longer;
    return longer != NULL;
}

static CURLcode transfer(struct http_client *client, const char *path, const char *header)
{
    struct buffer url = {0};
    struct curl_slist *headers = NULL;
    const struct server *server = &client->servers[client->in_use];
    buffer_format(&url, "%s%s", buffer_text(&server->base_url), path);
    /* libcurl would send even loopback requests through http_proxy, where they would reach the
     * proxy's own machine. */
    curl_easy_setopt(client->curl, CURLOPT_PROXY, server->is_loopback ? "" : NULL);
    CURLcode code = CURLE_OUT_OF_MEMORY;
    char date[64]; /* by which the daemon sees whether this machine's clock is right */
    time_t now = time_now_ns() / SECOND_NS;
    strftime(date, sizeof date, "Date: " HTTP_DATE_FORMAT, gmtime_r(&now, &(struct tm){0}));
    if (!url.failed && add_header(&headers, header) && add_header(&headers, date) &&
        add_header(&headers, buffer_text(&client->authorization))) {
        curl_easy_setopt(client->curl, CURLOPT_URL, url.data);
        curl_easy_setopt(client->curl, CURLOPT_HTTPHEADER, headers);
        code = curl_easy_perform(client->curl);
        curl_easy_setopt(client->curl, CURLOPT_HTTPHEADER, NULL);
    }
    curl_slist_free_all(headers);
    buffer_free(&url);
    return code;
}

static const char *fix_for(const struct http_client *client, CURLcode code)
{
    bool is_https = text_starts_with(http_client_server(client), "https://");
    switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
        return "; give --server a name that its certificate has, and --ca-file who signed it";
    case CURLE_SSL_CACERT_BADFILE:
        return "; check that --ca-file is PEM, with lines that end in LF or CRLF and are not "
               "indented";
    case CURLE_SSL_CONNECT_ERROR:
        return "; if it has no TLS, its URL starts with http://";
    case CURLE_GOT_NOTHING:
    case CURLE_RECV_ERROR:
    case CURLE_UNSUPPORTED_PROTOCOL:
        return is_https ? "" : "; if it has TLS, its URL starts with https://";
    default:
        return "";
    }
}

static bool ask_one(struct http_client *client, const char *path, const char *header,
                    struct http_reply *reply, struct failure *failure)
{
    buffer_clear(&reply->body);
    client->error[0] = '\0';
    client->body = &reply->body;
    client->write_error = 0;
    client->date_ns = 0;
    CURLcode code = transfer(client, path, header);
    *reply = (struct http_reply){
        .body = reply->body,
        .date_ns = client->date_ns,
        .nobody_listens = code == CURLE_COULDNT_CONNECT,
    };
    const char *server = http_client_server(client);
    if (reply->nobody_listens)
        return FAIL(failure, "cannot connect to %s; start bankwatch serve or set --server", server);
    if (client->write_error)
        return FAIL(failure, "cannot save the reply: %s", strerror(client->write_error));
    if (code == CURLE_ABORTED_BY_CALLBACK)
        return FAIL(failure, "gave up waiting for %s", server);
    if (code != CURLE_OK)
        return FAIL(failure, "no reply from %s: %s%s", server,
                    client->error[0] ? client->error : curl_easy_strerror(code),
                    fix_for(client, code));

    curl_off_t seconds = 0;
    curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &reply->status);
    curl_easy_getinfo(client->curl, CURLINFO_RETRY_AFTER, &seconds);
    if (seconds > 0)
        reply->retry_after_ns =
            (seconds < RETRY_AFTER_MAX_SECONDS ? seconds : RETRY_AFTER_MAX_SECONDS) * SECOND_NS;
    return true;
}

/* Where all fail, a reply says more than silence, so the first server that gave one stays in use.
 */
static bool request(struct http_client *client, const char *path, const char *header,
                    struct http_reply *reply, struct failure *failure)
{
    struct http_reply best = {.nobody_listens = true};
    struct failure causes = {""};
    size_t first = client->in_use, best_server = (first + 1) % client->server_count;
    for (size_t i = 0; i < client->server_count; i++) {
        client->in_use = (first + i) % client->server_count;
        if (i > 0 && client->download_fd >= 0 &&
            (ftruncate(client->download_fd, 0) != 0 ||
             lseek(client->download_fd, 0, SEEK_SET) != 0))
            break;
        bool has_reply = ask_one(client, path, header, reply, failure);
        if ((has_reply && (reply->status < 502 || reply->status > 504)) || client->write_error ||
            is_cancelled(client, 0, 0, 0, 0)) {
            buffer_free(&best.body);
            return has_reply;
        }
        best.nobody_listens &= reply->nobody_listens;
        if (!has_reply) {
            failure_add(&causes, "%s", failure->message);
        } else if (best.status == 0) {
            best = *reply;
            best_server = client->in_use;
            reply->body = (struct buffer){0};
        }
    }
    buffer_free(&reply->body);
    *reply = best;
    *failure = causes;
    client->in_use = best_server;
    return best.status != 0;
}

bool http_get(struct http_client *client, const char *path, struct http_reply *reply,
              struct failure *failure)
{
    curl_easy_setopt(client->curl, CURLOPT_HTTPGET, 1L);
    return request(client, path, "Accept: application/json", reply, failure);
}

bool http_delete(struct http_client *client, const char *path, struct http_reply *reply,
                 struct failure *failure)
{
    curl_easy_setopt(client->curl, CURLOPT_CUSTOMREQUEST, "DELETE");
    bool has_reply = http_get(client, path, reply, failure);
    curl_easy_setopt(client->curl, CURLOPT_CUSTOMREQUEST, NULL);
    return has_reply;
}

bool http_download(struct http_client *client, const char *path, int fd, struct http_reply *reply,
                   struct failure *failure)
{
    client->download_fd = fd;
    curl_easy_setopt(client->curl, CURLOPT_HTTPGET, 1L);
    bool has_reply = request(client, path, "Accept: */*", reply, failure);
    client->download_fd = -1;
    return has_reply;
}

/* libcurl announces a body above 1 MB with "Expect: 100-continue". That stays on: it lets a server
 * refuse the body with a status, where otherwise it could only drop the connection. */
bool http_post(struct http_client *client, const char *path, const char *content_type,
               const struct buffer *body, struct http_reply *reply, struct failure *failure)
{
    char header[128];
    snprintf(header, sizeof header, "Content-Type: %s", content_type);
    curl_easy_setopt(client->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body->length);
    curl_easy_setopt(client->curl, CURLOPT_POSTFIELDS, buffer_text(body));
    return request(client, path, header, reply, failure);
}

void http_explain(const struct http_client *client, const struct http_reply *reply,
                  const char *detail, struct failure *failure)
{
    const char *fix = "";
    if (reply->status == 401 || (reply->status == 403 && (!detail || strstr(detail, "token"))))
        fix = "; check --token-file";
    else if (reply->status / 100 == 3)
        fix = "; redirects are not followed, so give --server the final URL";
    else if (!detail && reply->status < 500)
        fix = "; check that --server is a Bankwatch daemon";
    failure_set(failure, "%s replied %ld%s%.300s%s", http_client_server(client), reply->status,
                detail ? ": " : "", detail ? detail : "", fix);
}

#include "access_sites.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "text.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789.-_"
#define IPV6_CHARACTERS "ABCDEFabcdef0123456789:."
#define SEPARATORS ", \t\r\n"
#define MAX_PORT 65535

/* Reads HOST[:PORT] into a site that has its scheme. Returns what follows, or NULL. */
static const char *read_authority(const char *text, struct access_site *site)
{
    size_t length = *text == '[' ? 1 + strspn(text + 1, IPV6_CHARACTERS) : 0;
    if (length > 0 && text[length++] != ']')
        return NULL;
    if (length == 0)
        length = strspn(text, NAME_CHARACTERS);
    const char *rest = text + length;
    if (length > 0 && text[length - 1] == '.')
        length--;
    if (length == 0 || length >= sizeof site->host)
        return NULL;
    for (size_t i = 0; i < length; i++)
        site->host[i] = (char)tolower((unsigned char)text[i]);
    site->host[length] = '\0';

    site->port = site->is_https ? 443 : 80;
    if (rest[0] != ':' || !isdigit((unsigned char)rest[1]))
        return rest;
    for (site->port = 0, rest++; isdigit((unsigned char)*rest) && site->port <= MAX_PORT; rest++)
        site->port = site->port * 10 + (*rest - '0');
    return site->port <= MAX_PORT ? rest : NULL;
}

/* Reads the start of a URL. Returns what follows, or NULL. */
static const char *read_site(const char *url, struct access_site *site)
{
    site->is_https = strncasecmp(url, "https://", strlen("https://")) == 0;
    if (!site->is_https && strncasecmp(url, "http://", strlen("http://")) != 0)
        return NULL;
    return read_authority(strstr(url, "//") + 2, site);
}

static bool is_blank(const char *rest)
{
    return rest && rest[strspn(rest, " \t")] == '\0';
}

static bool add_name(struct access_sites *sites, const char *name, struct failure *failure)
{
    buffer_format(&sites->names, "\n%s\n", name);
    return !sites->names.failed || FAIL(failure, "out of memory");
}

bool access_sites_add_hosts(struct access_sites *sites, const char *hosts, struct failure *failure)
{
    for (hosts += strspn(hosts, SEPARATORS); *hosts; hosts += strspn(hosts, SEPARATORS)) {
        struct access_site site = {0};
        size_t length = strcspn(hosts, SEPARATORS);
        if (read_authority(hosts, &site) != hosts + length)
            return FAIL(failure,
                        "--allowed-hosts takes whole names such as monitor.example, not \"%.*s\"",
                        (int)length, hosts);
        if (!add_name(sites, site.host, failure))
            return false;
        hosts += length;
    }
    return true;
}

bool access_sites_set_public_url(struct access_sites *sites, const char *url,
                                 struct failure *failure)
{
    const char *path = read_site(url, &sites->public_site);
    if (!path || (*path && *path != '/') || strpbrk(path, "?# \t\r\n"))
        return FAIL(failure, "--public-url must be like https://HOST[:PORT][/PATH], not \"%s\"",
                    url);
    return add_name(sites, sites->public_site.host, failure);
}

void access_sites_free(struct access_sites *sites)
{
    buffer_free(&sites->names);
}

bool access_sites_know_host(const struct access_sites *sites, const char *host)
{
    struct access_site site = {0};
    struct in_addr address;
    char line[SITE_HOST_BYTES + 2];
    if (!is_blank(read_authority(host, &site)))
        return false;
    snprintf(line, sizeof line, "\n%s\n", site.host);
    return site.host[0] == '[' || inet_pton(AF_INET, site.host, &address) == 1 ||
           strcmp(site.host, "localhost") == 0 || strstr(buffer_text(&sites->names), line);
}

static bool is_same_site(const struct access_site *left, const struct access_site *right)
{
    return left->is_https == right->is_https && left->port == right->port &&
           strcmp(left->host, right->host) == 0;
}

bool access_sites_own_origin(const struct access_sites *sites, const char *origin, const char *host,
                             bool is_https)
{
    struct access_site from = {0}, to = {.is_https = is_https};
    return is_blank(read_site(origin, &from)) &&
           (is_same_site(&from, &sites->public_site) ||
            (host && is_blank(read_authority(host, &to)) && is_same_site(&from, &to)));
}

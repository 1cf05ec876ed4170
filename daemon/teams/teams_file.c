#include "teams_file.h"

#include <cJSON.h>
#include <string.h>

#include "text.h"
#include "text_file.h"

#define MAX_FILE_BYTES ((size_t)4 * 1024 * 1024)
#define MAX_TEAMS 1000
#define MAX_URLS 256 /* of a team's kind, as each has a thread */
#define ROLE_KEY "all_teams"

static const char *const list_names[TEAM_LIST_COUNT] = {
    [TEAM_USERS] = "users",           [TEAM_GROUPS] = "groups",   [TEAM_ACCOUNTS] = "accounts",
    [TEAM_NAMESPACES] = "namespaces", [TEAM_WEBHOOK] = "webhook", [TEAM_SLACK] = "slack",
    [TEAM_FORMER_NAMES] = "formerly",
};

static bool read_text(const char *path, struct buffer *text, struct failure *failure)
{
    struct text_file *file =
        text_file_open(path, (struct text_file_options){.max_line_bytes = MAX_FILE_BYTES}, failure);
    enum text_file_status status = file ? TEXT_FILE_LINE : TEXT_FILE_FAILED;
    struct buffer line = {0};
    while (status == TEXT_FILE_LINE && text->length <= MAX_FILE_BYTES &&
           (status = text_file_next(file, &line, failure)) == TEXT_FILE_LINE) {
        buffer_append(text, buffer_text(&line), line.length);
        buffer_append_text(text, "\n");
    }
    buffer_free(&line);
    text_file_close(file);
    if (status == TEXT_FILE_LINE)
        return FAIL(failure, "it is past the limit of 4 MiB");
    if (strlen(buffer_text(text)) != text->length || strstr(buffer_text(text), "\\u0000"))
        return FAIL(failure, "it holds a NUL; save it as UTF-8");
    return status == TEXT_FILE_END && (!text->failed || FAIL(failure, "out of memory"));
}

static cJSON *parse(const char *text, struct failure *failure)
{
    const char *end = text;
    cJSON *json = cJSON_ParseWithOpts(text, &end, true);
    size_t line = 1;
    for (const char *letter = text; letter < end && letter[0] && letter[1]; letter++)
        line += *letter == '\n';
    if (!json && !text[strspn(text, " \t\n")])
        failure_set(failure, "it is empty; write {} for no teams");
    else if (!json)
        failure_set(failure,
                    "it is not JSON near line %zu; look for a missing or spare comma, a comment, "
                    "or quotes other than \"",
                    line);
    return json;
}

static bool is_url(const char *text)
{
    for (const char *letter = text; *letter; letter++)
        if (*letter <= ' ' || *letter > '~')
            return false;
    const char *host = text + strlen("http") + text_starts_with(text, "https");
    return text_starts_with(text, "http") && text_starts_with(host, "://") &&
           strcspn(host + strlen("://"), "/?#:") > 0;
}

/* Two names in one text, or a space beside one, would silently match nobody. */
static bool is_name(const char *text)
{
    static const char *const spaces[] = {" ", "\u00a0", "\u200b"};
    for (size_t i = 0; i < COUNT_OF(spaces); i++)
        if (text_starts_with(text, spaces[i]) || text_ends_with(text, spaces[i]))
            return false;
    return *text && !strpbrk(text, ",\t\r\n");
}

static bool add_item(struct teams_file *file, const struct team *team, enum team_list list,
                     const char *text, struct failure *failure)
{
    const char *key = list_names[list];
    if (list >= TEAM_WEBHOOK && !(text && is_url(text)))
        return FAIL(failure, "%s must be a URL like \"https://HOST/PATH\", or a list of them", key);
    if (!text)
        return FAIL(failure, "%s must be a list of names, each in quotes", key);
    if (list < TEAM_WEBHOOK && !is_name(text))
        return FAIL(failure,
                    "\"%.100s\" in %s is not one name: it is empty, or has a comma or a space "
                    "around it",
                    text, key);
    if (list == TEAM_FORMER_NAMES && !team_name_is_valid(text))
        return FAIL(failure, "\"%.64s\" in %s is no team's name", text, key);
    struct team_listing *listing =
        map_add(&file->lists[list], MAP_TEXT(text), sizeof *listing, NULL);
    if (!listing)
        return FAIL(failure, "out of memory");
    if (!listing->first)
        listing->first = team;
    if (listing->first != team && list >= TEAM_ACCOUNTS && list <= TEAM_FORMER_NAMES)
        return FAIL(failure, "\"%.100s\" is in \"%s\" of team %s too", text, key,
                    listing->first->name);
    if (list >= TEAM_WEBHOOK && file->lists[list].count > MAX_URLS)
        return FAIL(failure, "the file may have at most %d URLs under %s", MAX_URLS, key);
    scope_add(&listing->teams, team->name);
    return !listing->teams.failed || FAIL(failure, "out of memory");
}

static bool read_member(struct teams_file *file, struct team *team, const cJSON *member,
                        struct failure *failure)
{
    const char *text = cJSON_GetStringValue(member);
    if (strcmp(member->string, ROLE_KEY) == 0) {
        team->role = !text                        ? SITE_NONE
                     : strcmp(text, "read") == 0  ? SITE_READ
                     : strcmp(text, "admin") == 0 ? SITE_ADMIN
                                                  : SITE_NONE;
        return team->role != SITE_NONE || cJSON_IsNull(member) ||
               FAIL(failure, ROLE_KEY " must be \"read\" or \"admin\"");
    }
    enum team_list list = 0;
    while (list < TEAM_LIST_COUNT && strcmp(member->string, list_names[list]) != 0)
        list++;
    if (list == TEAM_LIST_COUNT)
        return FAIL(failure,
                    "unknown key \"%.24s\"; a team has users, groups, accounts, namespaces, "
                    "formerly, webhook, slack and " ROLE_KEY,
                    member->string);
    if (!cJSON_IsArray(member))
        return cJSON_IsNull(member) || add_item(file, team, list, text, failure);
    for (const cJSON *item = member->child; item; item = item->next)
        if (!add_item(file, team, list, cJSON_GetStringValue(item), failure))
            return false;
    return true;
}

static bool read_team(struct teams_file *file, const cJSON *object, struct failure *failure)
{
    const char *name = object->string;
    if (!team_name_is_valid(name))
        return FAIL(failure, "\"%.64s\" is no team's name, which is " TEAM_NAME_FORM, name);
    if (!cJSON_IsObject(object))
        return FAIL(failure, "team %s must be an object, such as {\"users\": [\"u1\"]}", name);
    if (file->teams.count == MAX_TEAMS)
        return FAIL(failure, "it may have at most %d teams", MAX_TEAMS);
    bool is_new;
    struct team *team = map_add(&file->teams, MAP_TEXT(name), sizeof *team, &is_new);
    if (!team)
        return FAIL(failure, "out of memory");
    if (!is_new)
        return FAIL(failure, "team %s is there twice", name);
    *team = (struct team){map_key_of(team).text, file->teams.count, SITE_NONE};
    for (const cJSON *member = object->child; member; member = member->next)
        if (!read_member(file, team, member, failure))
            return FAIL(failure, "team %s: %s", name, failure->message);
    return true;
}

static bool check_former_names(const struct teams_file *file, struct failure *failure)
{
    const struct team_listing *listing;
    MAP_FOR_EACH (listing, &file->lists[TEAM_FORMER_NAMES])
        if (map_find(&file->teams, map_key_of(listing)))
            return FAIL(failure, "team %s was formerly %s, but there is still a team of that name",
                        listing->first->name, map_key_of(listing).text);
    return true;
}

bool teams_file_read(struct teams_file *file, const char *path, struct failure *failure)
{
    struct buffer text = {0};
    cJSON *json = read_text(path, &text, failure) ? parse(buffer_text(&text), failure) : NULL;
    bool is_read =
        json && (cJSON_IsObject(json) || FAIL(failure, "it must be one object, such as "
                                                       "{\"vision\": {\"users\": [\"u1\"]}}"));
    for (const cJSON *team = is_read ? json->child : NULL; is_read && team; team = team->next)
        is_read = read_team(file, team, failure);
    is_read = is_read && check_former_names(file, failure);
    cJSON_Delete(json);
    buffer_free(&text);
    return is_read || FAIL(failure, "cannot use the teams file %s: %s", path, failure->message);
}

void teams_file_free(struct teams_file *file)
{
    for (int list = 0; list < TEAM_LIST_COUNT; list++) {
        struct team_listing *listing;
        MAP_FOR_EACH (listing, &file->lists[list])
            buffer_free(&listing->teams);
        map_free(&file->lists[list]);
    }
    map_free(&file->teams);
}

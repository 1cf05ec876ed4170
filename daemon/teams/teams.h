/* The site's teams, as the teams file has them at the time of each call. A file that cannot be used
 * is logged, and leaves the one before in force. Any thread may call these. */
#ifndef BANKWATCH_TEAMS_H
#define BANKWATCH_TEAMS_H

#include "file_watch.h"
#include "run_owner.h"
#include "teams_file.h"
#include "user_groups.h"
#include "worker.h"

/* Zero-initialised has no file, and so no teams. */
struct teams {
    const char *path;
    worker_log *log;
    struct user_groups groups;

    pthread_mutex_t mutex; /* for the rest */
    struct file_watch watch;
    struct teams_file file;
    int64_t version;
    bool is_broken;
};

/* `path` may be NULL, and must outlive `teams`. The caller closes it, also after a failure. */
bool teams_open(struct teams *teams, const char *path, worker_log *log, struct failure *failure);
void teams_close(struct teams *teams);

/* Rises whenever another file comes into force. 0 if there is none. */
int64_t teams_version(struct teams *teams);

/* Whether the file as it is now cannot be used. */
bool teams_is_broken(struct teams *teams);

/* Whether it is a team's name, or a former one. */
bool teams_has(struct teams *teams, const char *team);

/* Adds to the text of a scope each name that a team had before. */
void teams_add_former_names(struct teams *teams, struct buffer *scope);

/* Sets the owner's `team` from its other members. One that is fixed only follows a renaming. */
void teams_place(struct teams *teams, struct run_owner *owner);

/* Adds a person's teams to the text of a scope. `groups`, with commas, are any that the person has
 * besides those that this machine knows; it may be NULL. */
enum site_role teams_of_member(struct teams *teams, const char *user, const char *groups,
                               struct buffer *scope);

/* `list` is TEAM_WEBHOOK or TEAM_SLACK. The visitor must call none of these functions. */
typedef void team_url_visitor(void *context, const char *team, enum team_list list,
                              const char *url);
void teams_visit_urls(struct teams *teams, team_url_visitor *visit, void *context);

#endif

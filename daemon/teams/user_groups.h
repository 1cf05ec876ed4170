/* Users' groups, as this machine knows them. Each answer is kept for a minute, since it may come
 * from a directory server. */
#ifndef BANKWATCH_USER_GROUPS_H
#define BANKWATCH_USER_GROUPS_H

#include <pthread.h>
#include <stdint.h>

#include "buffer.h"
#include "map.h"

/* Any thread may use it. */
struct user_groups {
    pthread_mutex_t mutex;
    struct map known; /* the text of each user's groups */
    int64_t since_ns; /* of its oldest, on the monotonic clock */
};

/* Appends their names, each followed by a comma. A user that is not known has none. */
void user_groups_append(struct user_groups *groups, const char *user, struct buffer *names);

#endif

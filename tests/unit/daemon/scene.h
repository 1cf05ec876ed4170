/* A daemon in a scratch file, with a clock that the test sets, reached through the routes.
 *
 * With BANKWATCH_TEST_SERVER, a URI that lacks only a schema's name, its data are on PostgreSQL. */
#ifndef BANKWATCH_TESTS_SCENE_H
#define BANKWATCH_TESTS_SCENE_H

#include "detection.h"
#include "request.h"
#include "times.h"
#include "unit.h"

#define START_NS (20000 * DAY_NS)
#define ROWS 50 /* in each batch */

struct scene {
    char path[64];
    struct daemon daemon; /* its threads are not started */
    int64_t now_ns;
    int64_t conflicts; /* of each launch of scene_send_kernels */
    struct scope scope;
    struct give_up give_up;
    struct reply reply; /* the latest */
    struct failure failure;
};

/* For cmocka. The scene starts closed, with store_unlimited but no lane for young runs. */
int scene_create(void **state);
int scene_destroy(void **state);
#define SCENE_TEST(test) cmocka_unit_test_setup_teardown(test, scene_create, scene_destroy)

void scene_open(struct scene *scene);
void scene_close(struct scene *scene);

/* A batch of the run "rRUN", timed now. Its id decides its counts and its GPU. */
void scene_write_batch(const struct scene *scene, const char *id, int run, struct buffer *text);

/* `target` may have one NAME=VALUE after a question mark. */
enum reply_status scene_ask(struct scene *scene, const char *method, const char *target,
                            const struct buffer *body);

/* The same for a request that must succeed. Returns the reply. */
const char *scene_expect(struct scene *scene, const char *method, const char *target,
                         const struct buffer *body);

/* Sends the batch "rRUN-NUMBER", which must be taken, and folds what is urgent.
 * Returns whether it was new. */
bool scene_send(struct scene *scene, int run, int number);
bool scene_send_id(struct scene *scene, const char *id, int run);

/* Likewise, a batch with a launch of each of `count` kernels, from "kFIRST" on. */
void scene_send_kernels(struct scene *scene, int run, int first, int count);

/* Folds, settles and expires all that is due. The second then judges too. */
void scene_catch_up(struct scene *scene);
void scene_judge(struct scene *scene);

/* Changes the database behind the daemon's back. */
void scene_change(struct scene *scene, const char *sql);

/* The sum of `launches` over a list's items. */
int64_t scene_launches_in(struct scene *scene, const char *target);

/* Checks that every list, and detection's evidence, counts so many launches. */
void scene_assert_history(struct scene *scene, int64_t launches);

/* The single launches that can be read. */
int64_t scene_held_launches(struct scene *scene);

int64_t scene_sql(struct scene *scene, const char *sql);
void scene_assert_intact(struct scene *scene);

#endif

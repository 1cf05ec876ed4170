/* The disk and the memory fail at every point in turn. A request then gets a 503 or its right
 * answer, and the same store goes on once the fault is over. */
#include <cJSON.h>
#include <errno.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "scene.h"

enum fault_kind {
    FAULT_NONE,
    FAULT_DISK_FULL,
    FAULT_IO_ERROR, /* in reads, writes and syncs */
    FAULT_MEMORY,
};

static struct {
    enum fault_kind kind;
    long countdown; /* the calls that still succeed */
    bool lasts;     /* all calls fail from there on, not just one */
    bool has_struck;
} fault;

static bool strikes(enum fault_kind kind, int error)
{
    if (fault.kind != kind || (fault.has_struck && !fault.lasts) || fault.countdown-- > 0)
        return false;
    errno = error;
    return fault.has_struck = true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap sets these names. */
#define WRAP(name, parameters, arguments)                                                          \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters;                                                                \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        return strikes(FAULT_MEMORY, ENOMEM) ? NULL : __real_##name arguments;                     \
    }
WRAP(malloc, (size_t bytes), (bytes))
WRAP(calloc, (size_t count, size_t bytes), (count, bytes))
WRAP(realloc, (void *old, size_t bytes), (old, bytes))
WRAP(strdup, (const char *text), (text))
/* NOLINTEND(bugprone-reserved-identifier) */

static sqlite3_mem_methods real_memory;

static void *allocate(int bytes)
{
    return strikes(FAULT_MEMORY, ENOMEM) ? NULL : real_memory.xMalloc(bytes);
}

static void *reallocate(void *old, int bytes)
{
    return strikes(FAULT_MEMORY, ENOMEM) ? NULL : real_memory.xRealloc(old, bytes);
}

/* One that fails may have written a part. */
static ssize_t write_at(int fd, const void *bytes, size_t count, off_t offset)
{
    if (!strikes(FAULT_DISK_FULL, ENOSPC) && !strikes(FAULT_IO_ERROR, EIO))
        return pwrite(fd, bytes, count, offset);
    int error = errno;
    if (pwrite(fd, bytes, count / 2, offset) >= 0)
        errno = error;
    return -1;
}

static ssize_t read_at(int fd, void *bytes, size_t count, off_t offset)
{
    return strikes(FAULT_IO_ERROR, EIO) ? -1 : pread(fd, bytes, count, offset);
}

/* SQLite has no hook for these two, so they stand in for libc's. */
__attribute__((visibility("default"))) int fdatasync(int fd)
{
    return strikes(FAULT_IO_ERROR, EIO) ? -1 : (int)syscall(SYS_fdatasync, fd);
}

__attribute__((visibility("default"))) int fsync(int fd)
{
    return fdatasync(fd);
}

static int hook_into_sqlite(void **state)
{
    (void)state;
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &real_memory);
    sqlite3_mem_methods memory = real_memory;
    memory.xMalloc = allocate;
    memory.xRealloc = reallocate;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &memory);
    cJSON_InitHooks(&(cJSON_Hooks){malloc, free});
    sqlite3_vfs *files = sqlite3_vfs_find(NULL);
    const char *names[][2] = {{"pwrite", "pread"}, {"pwrite64", "pread64"}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        files->xSetSystemCall(files, names[i][0], (sqlite3_syscall_ptr)write_at);
        files->xSetSystemCall(files, names[i][1], (sqlite3_syscall_ptr)read_at);
    }
    return 0;
}

/* Returns whether it succeeded. */
typedef bool attempt(struct scene *scene, int number);

/* Strikes ever later, until an attempt gets through untouched. Returns how many were made. */
static int try_under_faults(struct scene *scene, enum fault_kind kind, attempt *try_once,
                            void (*recover)(struct scene *scene, int number, bool has_succeeded))
{
    uint64_t seed = kind;
    int failures = 0, number = 0;
    for (long countdown = 0;; countdown += 1 + (long)random_below(&seed, 1 + countdown / 60)) {
        fault.countdown = countdown;
        fault.lasts = random_below(&seed, 2);
        fault.has_struck = false;
        fault.kind = kind;
        bool has_succeeded = try_once(scene, number);
        fault.kind = FAULT_NONE;
        failures += !has_succeeded;
        recover(scene, number++, has_succeeded);
        if (!fault.has_struck) {
            assert_true(has_succeeded);
            assert_true(failures > 0);
            return number;
        }
    }
}

static bool ask(struct scene *scene, const char *method, const char *target,
                const struct buffer *body)
{
    enum reply_status status = scene_ask(scene, method, target, body);
    if (status != REPLY_OK && status != REPLY_UNAVAILABLE) {
        fault.kind = FAULT_NONE;
        fail_msg("%s gave %d: %s", target, status, scene->reply.failure.message);
    }
    return status == REPLY_OK;
}

static bool try_sending(struct scene *scene, int number)
{
    char id[32];
    struct buffer text = {0};
    enum fault_kind kind = fault.kind;
    fault.kind = FAULT_NONE;
    snprintf(id, sizeof id, "r%d-0", number);
    scene_write_batch(scene, id, number, &text);
    fault.kind = kind;
    bool is_taken = ask(scene, "POST", "batches", &text);
    buffer_free(&text);
    return is_taken;
}

static void send_again(struct scene *scene, int number, bool has_succeeded)
{
    bool is_stored = has_succeeded || strstr(scene->reply.failure.message, "writing the reply");
    assert_int_equal(scene_send(scene, number, 0), !is_stored);
    scene_close(scene); /* so that the next attempt meets empty caches too */
    scene_open(scene);
}

static void a_batch_is_stored_once_or_told_to_come_back(void **state)
{
    struct scene *scene = *state;
    for (enum fault_kind kind = FAULT_DISK_FULL; kind <= FAULT_MEMORY; kind++) {
        assert_int_equal(truncate(scene->path, 0), 0);
        scene_open(scene);
        int count = try_under_faults(scene, kind, try_sending, send_again);
        scene_assert_history(scene, count * ROWS);
        assert_int_equal(scene_held_launches(scene), count * ROWS);
        scene_assert_intact(scene);
        scene_close(scene);
    }
}

static bool try_upkeep(struct scene *scene, int number)
{
    (void)number;
    struct judging_round round = {0};
    enum store_status status =
        folding_do_all(scene->daemon.ingest.folding, scene->now_ns, &scene->failure);
    if (status == STORE_OK)
        status = expiry_do_all(&scene->daemon.expiry, scene->now_ns, &scene->failure);
    while (status == STORE_OK && !round.is_over)
        status =
            detection_judge(scene->daemon.store, &round, scene->now_ns, SECOND_NS, &scene->failure);
    return status == STORE_OK;
}

/* Leaves a run to fold, one to settle and judge, one whose launches expire and one that expires. */
static void pass_a_week(struct scene *scene, int number, bool has_succeeded)
{
    (void)has_succeeded;
    assert_true(try_upkeep(scene, 0));
    int held = number < 3 ? number + 1 : 3;
    scene_assert_history(scene, held * ROWS);
    assert_int_equal(scene_held_launches(scene), ROWS);
    scene->now_ns += 7 * DAY_NS;
    scene_send(scene, number + 1, 0);
}

static void upkeep_goes_on_where_it_failed(void **state)
{
    struct scene *scene = *state;
    scene->daemon.options.prompt_burst = 0;
    scene->daemon.options.launch_life_ns = DAY_NS;
    scene->daemon.options.history_life_ns = 20 * DAY_NS;
    for (enum fault_kind kind = FAULT_DISK_FULL; kind <= FAULT_MEMORY; kind++) {
        assert_int_equal(truncate(scene->path, 0), 0);
        scene_open(scene);
        scene_send(scene, 0, 0);
        try_under_faults(scene, kind, try_upkeep, pass_a_week);
        scene_assert_intact(scene);
        scene_close(scene);
    }
}

static char target[128];

static bool try_reading(struct scene *scene, int number)
{
    (void)number;
    return ask(scene, "GET", target, NULL);
}

static void compare_with_a_sound_reply(struct scene *scene, int number, bool has_succeeded)
{
    (void)number;
    struct buffer reply = scene->reply.json;
    scene->reply.json = (struct buffer){0};
    assert_true(try_reading(scene, 0));
    if (has_succeeded)
        assert_string_equal(reply.data, scene->reply.json.data);
    buffer_free(&reply);
    /* A change makes the readers forget their pages. */
    struct buffer beat = {0};
    buffer_format(&beat, "{\"host\":\"other\",\"waiting\":%d}", number);
    assert_true(ask(scene, "POST", "heartbeats", &beat));
    buffer_free(&beat);
}

static void a_reply_is_right_or_a_503(void **state)
{
    static const char *const targets[] = {"kernels",
                                          "kernels?q=f",
                                          "kernels/%016llx",
                                          "kernels/%016llx/history",
                                          "runs",
                                          "runs/r0",
                                          "workloads",
                                          "totals?step=1h",
                                          "report",
                                          "report?format=markdown",
                                          "launches",
                                          "kernels?sort=workload",
                                          "kernels?team=-",
                                          "changes",
                                          "kernels/%016llx/history?step=1h",
                                          "timeline",
                                          "gpus",
                                          "gpus?run=r0",
                                          "kernels/%016llx/launches",
                                          "hosts?host=n0",
                                          "compare?head=r3",
                                          "totals?group_by=user",
                                          "regressions"};
    struct scene *scene = *state;
    scene_open(scene);
    for (int number = 0; number < 4; number++, scene->now_ns += HOUR_NS)
        scene_send(scene, number % 2 * 3, number);
    long long id = scene_sql(scene, "SELECT id FROM kernels");
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        snprintf(target, sizeof target, targets[i], id);
        for (enum fault_kind kind = FAULT_IO_ERROR; kind <= FAULT_MEMORY; kind++) {
            scene_close(scene);
            scene_open(scene);
            try_under_faults(scene, kind, try_reading, compare_with_a_sound_reply);
        }
    }
}

static bool try_backing_up(struct scene *scene, int number)
{
    (void)number;
    return ask(scene, "GET", "backup", NULL);
}

static void check_the_copy(struct scene *scene, int number, bool has_succeeded)
{
    char leftover[sizeof scene->path + 32];
    snprintf(leftover, sizeof leftover, "%s-backup-in-progress", scene->path);
    assert_int_equal(access(leftover, F_OK), -1);
    assert_int_equal(scene->reply.has_file, has_succeeded);
    if (has_succeeded) {
        assert_int_equal(lseek(scene->reply.file_fd, 0, SEEK_END),
                         scene_sql(scene, "PRAGMA page_count") * 4096);
        close(scene->reply.file_fd);
    }
    assert_true(scene_send(scene, 0, number));
}

static void a_backup_that_fails_leaves_nothing_behind(void **state)
{
    struct scene *scene = *state;
    scene_open(scene);
    try_under_faults(scene, FAULT_DISK_FULL, try_backing_up, check_the_copy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_batch_is_stored_once_or_told_to_come_back),
        SCENE_TEST(upkeep_goes_on_where_it_failed),
        SCENE_TEST(a_reply_is_right_or_a_503),
        SCENE_TEST(a_backup_that_fails_leaves_nothing_behind),
    };
    return cmocka_run_group_tests(tests, hook_into_sqlite, NULL);
}

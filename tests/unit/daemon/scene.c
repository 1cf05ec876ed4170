#include "scene.h"

#include <inttypes.h>
#include <libpq-fe.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "query_launches.h"

int scene_create(void **state)
{
    struct scene *scene = *state = malloc(sizeof *scene);
    *scene = (struct scene){"/tmp/bankwatch-test-XXXXXX", .daemon.options = store_unlimited,
                            .now_ns = START_NS, .conflicts = 100000};
    scene->daemon.options.young_burst = 0;
    return close(mkstemp(scene->path));
}

int scene_destroy(void **state)
{
    struct scene *scene = *state;
    scene_close(scene);
    int result = unlink(scene->path);
    buffer_free(&scene->reply.json);
    free(scene);
    return result;
}

static void check(const struct scene *scene, enum store_status status)
{
    if (status != STORE_OK)
        fail_msg("%s", scene->failure.message);
}

/* A daemon that has not written for some seconds must do so anew. */
static void lead(struct scene *scene)
{
    while (!store_claim_lead(scene->daemon.store))
        usleep(1000);
    store_begin_leading(scene->daemon.store);
}

void scene_open(struct scene *scene)
{
    const char *server = getenv("BANKWATCH_TEST_SERVER");
    char uri[256], create[64];
    if (server) {
        uint64_t schema = hash_text(HASH_START, scene->path);
        snprintf(uri, sizeof uri, "%ss%" PRIx64, server, schema);
        snprintf(create, sizeof create, "CREATE SCHEMA s%" PRIx64, schema);
        PGconn *connection = PQconnectdb(uri);
        PQclear(PQexec(connection, create));
        PQfinish(connection);
    }
    if (!daemon_open(&scene->daemon, server ? uri : scene->path, NULL, &scene->failure))
        fail_msg("%s", scene->failure.message);
    lead(scene);
}

void scene_close(struct scene *scene)
{
    daemon_close(&scene->daemon);
}

void scene_write_batch(const struct scene *scene, const char *id, int run, struct buffer *text)
{
    uint64_t seed = hash_text(HASH_START, id);
    int gpu = (int)random_below(&seed, 4);
    char time[TIME_TEXT_BYTES];
    time_format(scene->now_ns, time);
    buffer_format(text,
                  "{\"format\":1,\"id\":\"%s\",\"launches\":%d,\"time\":\"%s\","
                  "\"method\":\"sampled\",\"run\":{\"id\":\"r%d\",\"workload\":\"w%d\"},"
                  "\"source\":{\"host\":\"n%d\",\"gpu_uuid\":\"GPU-%d\",\"gpu_model\":\"H200\"},"
                  "\"kernels\":[{\"symbol\":\"f\"},{\"symbol\":\"g\"}],"
                  "\"columns\":[\"kernel\",\"load_conflicts\",\"load_wavefronts\"]}\n",
                  id, ROWS, time, run, run % 3, gpu / 2, gpu);
    for (int row = 0; row < ROWS; row++) {
        uint64_t conflicts = random_below(&seed, 1000000000);
        buffer_format(text, "[%d,%" PRIu64 ",%" PRIu64 "]\n", row % 2, conflicts,
                      conflicts + 1000000000 + random_below(&seed, 10000000));
    }
}

enum reply_status scene_ask(struct scene *scene, const char *method, const char *target,
                            const struct buffer *body)
{
    char path[256], *rest = path;
    snprintf(path, sizeof path, "/api/v1/%s", target);
    strsep(&rest, "?");
    struct request_argument argument = {.name = strsep(&rest, "=")};
    argument.value = rest;
    struct request request = {method,
                              path,
                              &argument,
                              argument.name != NULL,
                              "",
                              .now_ns = scene->now_ns,
                              scene->scope,
                              scene->give_up,
                              &(struct access_client){0}};
    if (body) {
        request.body = body->data;
        request.body_bytes = body->length;
    }
    buffer_free(&scene->reply.json);
    scene->reply = (struct reply){0};
    request_answer(&scene->daemon, &request, &scene->reply);
    return scene->reply.status;
}

const char *scene_expect(struct scene *scene, const char *method, const char *target,
                         const struct buffer *body)
{
    if (scene_ask(scene, method, target, body) != REPLY_OK)
        fail_msg("%s: %s", target, scene->reply.failure.message);
    return buffer_text(&scene->reply.json);
}

bool scene_send_id(struct scene *scene, const char *id, int run)
{
    struct buffer text = {0};
    scene_write_batch(scene, id, run, &text);
    bool is_new = strstr(scene_expect(scene, "POST", "batches", &text), "\"duplicate\":false");
    buffer_free(&text);
    check(scene, folding_do_urgent(scene->daemon.ingest.folding, &scene->failure));
    return is_new;
}

void scene_send_kernels(struct scene *scene, int run, int first, int count)
{
    static int number;
    struct buffer text = {0};
    char time[TIME_TEXT_BYTES];
    time_format(scene->now_ns, time);
    buffer_format(&text,
                  "{\"format\":1,\"id\":\"kernels-%d\",\"launches\":%d,\"time\":\"%s\","
                  "\"method\":\"sampled\",\"run\":{\"id\":\"r%d\",\"workload\":\"w%d\"},"
                  "\"source\":{\"host\":\"n0\",\"gpu_uuid\":\"GPU-0\",\"gpu_model\":\"H200\","
                  "\"sms\":132,\"clock_mhz\":1980},\"columns\":[\"kernel\",\"duration_ns\","
                  "\"load_conflicts\",\"load_wavefronts\"],\"kernels\":[",
                  number++, count, time, run, run % 3);
    for (int i = 0; i < count; i++)
        buffer_format(&text, "{\"symbol\":\"k%d\",\"grid\":[132,1,1]}%s", first + i,
                      i + 1 < count ? "," : "]}\n");
    for (int i = 0; i < count; i++)
        buffer_format(&text, "[%d,26000,%" PRId64 ",%" PRId64 "]\n", i, scene->conflicts,
                      scene->conflicts + 100000);
    scene_expect(scene, "POST", "batches", &text);
    buffer_free(&text);
    check(scene, folding_do_urgent(scene->daemon.ingest.folding, &scene->failure));
}

bool scene_send(struct scene *scene, int run, int number)
{
    char id[32];
    snprintf(id, sizeof id, "r%d-%d", run, number);
    return scene_send_id(scene, id, run);
}

void scene_catch_up(struct scene *scene)
{
    lead(scene);
    check(scene, folding_do_all(scene->daemon.ingest.folding, scene->now_ns, &scene->failure));
    check(scene, expiry_do_all(&scene->daemon.expiry, scene->now_ns, &scene->failure));
}

void scene_judge(struct scene *scene)
{
    scene_catch_up(scene);
    while (scene_sql(scene, DETECTION_HAS_WORK))
        for (struct judging_round round = {0}; !round.is_over;)
            check(scene, detection_judge(scene->daemon.store, &round, scene->now_ns, SECOND_NS,
                                         &scene->failure));
}

static void run_statement(struct database *writer, void *sql)
{
    database_change(writer, sql, NULL);
}

void scene_change(struct scene *scene, const char *sql)
{
    check(scene, store_write(scene->daemon.store, run_statement, (void *)sql, &scene->failure));
}

int64_t scene_launches_in(struct scene *scene, const char *target)
{
    const char *json = scene_expect(scene, "GET", target, NULL),
               *end = strstr(json, "\"next\":null");
    int64_t sum = 0;
    assert_non_null(end);
    while ((json = strstr(json, "\"launches\":")) && json < end)
        sum += strtoll(json += strlen("\"launches\":"), NULL, 10);
    return sum;
}

void scene_assert_history(struct scene *scene, int64_t launches)
{
    static const char *const lists[] = {"kernels", "runs?limit=1000", "workloads",
                                        "gpus",    "hosts",           "timeline?step=7d"};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (scene_launches_in(scene, lists[i]) != launches)
            fail_msg("%s has not %" PRId64 " launches: %s", lists[i], launches,
                     scene->reply.json.data);
    assert_int_equal(scene_sql(scene, "SELECT sum(measured) FROM evidence"), launches);
}

static void count_launch(void *count, const struct launch_item *launch)
{
    assert_true(launch->row->cells[COLUMN_LOAD_WAVEFRONTS] >= 1000000000);
    ++*(int64_t *)count;
}

int64_t scene_held_launches(struct scene *scene)
{
    int64_t count = 0, id = 0;
    for (char sql[128];;) {
        snprintf(sql, sizeof sql,
                 "SELECT min(kernel_id) FROM kernel_runs WHERE kernel_id > %" PRId64, id);
        if ((id = scene_sql(scene, sql)) == 0)
            return count;
        struct list list = {.filter.until_ns = INT64_MAX, .limit = SIZE_MAX, .context = &count};
        struct view view;
        int64_t past_quota;
        view_open(&view, &scene->daemon.ingest, scene->scope, scene->now_ns, scene->give_up);
        check(scene, query_launches(&view, id, &list, count_launch, &past_quota, &scene->failure));
        check(scene, view_close(&view, &scene->failure));
    }
}

int64_t scene_sql(struct scene *scene, const char *sql)
{
    int64_t value;
    check(scene, store_read_integer(scene->daemon.store, sql, &value, &scene->failure));
    return value;
}

void scene_assert_intact(struct scene *scene)
{
    assert_true(scene_sql(scene, "SELECT integrity_check = 'ok' FROM pragma_integrity_check"));
    assert_true(scene_sql(scene, "SELECT (SELECT count(DISTINCT kernel_list) FROM rollup_kernels) ="
                                 " (SELECT count(*) FROM rollups WHERE kernel_list <> 0)"));
}

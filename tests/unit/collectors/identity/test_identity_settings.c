/* The BANKWATCH_ variables, and the limits that hold whatever the environment says. */
#include <string.h>

#include "launchers.h"
#include "scene.h"
#include "schedulers.h"
#include "text.h"
#include "unit.h"

static struct identity *identity_with(const char *environment)
{
    return scene_identity(&(struct scene){.environment = environment});
}

static void settings_are_taken_as_given(void **state)
{
    (void)state;
    struct identity *identity =
        identity_with("SLURM_JOB_ID=1 SLURM_CLUSTER_NAME=east BANKWATCH_RUN=ci:7+1\n "
                      "BANKWATCH_WORKLOAD=my~gpt BANKWATCH_COMMIT=9fceb02\n "
                      "BANKWATCH_BRANCH=fix/pad BANKWATCH_CLUSTER=west BANKWATCH_HOST=n7");
    const struct batch_run *run = identity_run(identity);
    assert_string_equal(run->id, "ci:7+1");
    assert_string_equal(run->workload, "my gpt");
    assert_string_equal(run->commit, "9fceb02");
    assert_string_equal(run->branch, "fix/pad");
    assert_string_equal(run->cluster, "west");
    assert_string_equal(identity_host(identity), "n7");
    assert_null(identity_complaint(identity));
    identity_destroy(identity);
}

static void a_commits_time_is_read_or_reported(void **state)
{
    (void)state;
    struct identity *identity = identity_with("BANKWATCH_COMMIT_TIME=1970-01-01T01:00:02+01:00\n");
    assert_int_equal(identity_run(identity)->commit_time_ns, 2000000000);
    assert_null(identity_complaint(identity));
    identity_destroy(identity);
    identity = identity_with("BANKWATCH_COMMIT_TIME=yesterday");
    assert_int_equal(identity_run(identity)->commit_time_ns, 0);
    assert_non_null(strstr(identity_complaint(identity), "BANKWATCH_COMMIT_TIME: \"yesterday\""));
    identity_destroy(identity);
}

static void empty_means_unset(void **state)
{
    (void)state;
    struct identity *plain = identity_with("");
    struct identity *identity =
        identity_with("BANKWATCH_RUN= BANKWATCH_WORKLOAD=~ BANKWATCH_COMMIT= BANKWATCH_BRANCH= "
                      "BANKWATCH_CLUSTER= BANKWATCH_LABELS= SLURM_JOB_ID= USER=");
    const struct batch_run *run = identity_run(identity);
    assert_string_equal(run->id, identity_run(plain)->id);
    assert_string_equal(run->workload, "ada/train.py");
    assert_false(run->commit || run->branch || run->cluster || run->job || run->label_count);
    assert_null(identity_complaint(identity));
    identity_destroy(identity);
    identity_destroy(plain);
}

static void invalid_ids_are_mended_alike_on_every_rank(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"BANKWATCH_RUN=fix/pad~#7", "fix_pad_7-"},
        {"BANKWATCH_RUN=--x", "x-"},
        {"BANKWATCH_RUN=\xff\x1b", "run-"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct identity *first = identity_with(cases[i][0]);
        struct identity *second =
            scene_identity(&(struct scene){.environment = cases[i][0], .host = "n2", .pid = 50});
        const char *id = identity_run(first)->id;
        assert_true(batch_id_is_valid(id) && text_starts_with(id, cases[i][1]));
        assert_string_equal(id, identity_run(second)->id);
        assert_true(text_starts_with(identity_complaint(first), "BANKWATCH_RUN"));
        assert_true(text_ends_with(identity_complaint(first), id));
        assert_null(strchr(identity_complaint(first), '\x1b'));
        identity_destroy(first);
        identity_destroy(second);
    }
}

static void shortening_keeps_texts_distinct(void **state)
{
    (void)state;
    for (int digits = 100; digits < 1100; digits += digits < 140 || digits > 1000 ? 1 : 43) {
        struct identity *identities[2][2];
        for (int last = 0; last < 2; last++) {
            struct buffer text = {0};
            buffer_format(&text, "BANKWATCH_RUN=%0*d BANKWATCH_WORKLOAD=%0*d", digits, last, digits,
                          last);
            identities[0][last] = identity_with(buffer_text(&text));
            buffer_clear(&text);
            buffer_format(&text, "BANKWATCH_CLUSTER=%0*d SLURM_JOB_ID=%d", digits, 0, last);
            identities[1][last] = identity_with(buffer_text(&text));
            buffer_free(&text);
        }
        assert_string_not_equal(identity_run(identities[0][0])->workload,
                                identity_run(identities[0][1])->workload);
        assert_int_equal(identity_complaint(identities[0][0]) != NULL, digits > BATCH_MAX_ID_BYTES);
        for (int kind = 0; kind < 2; kind++) {
            assert_string_not_equal(identity_run(identities[kind][0])->id,
                                    identity_run(identities[kind][1])->id);
            identity_destroy(identities[kind][0]);
            identity_destroy(identities[kind][1]);
        }
    }
}

static void labels_are_read_as_people_type_them(void **state)
{
    (void)state;
    static const struct {
        const char *typed, *read;
        bool complains;
    } cases[] = {
        {"team=vision,size=7b", "[team|vision][size|7b]", false},
        {"~team~=~computer~vision~,,~size=7b,", "[team|computer vision][size|7b]", false},
        {"gpus=\"0,1\",note='a=b',owner=o'neil", "[gpus|0,1][note|a=b][owner|o'neil]", false},
        {"a=\"open,b=2", "[a|\"open][b|2]", false},
        {"a=1,b=2,a=3", "[a|3][b|2]", false},
        {"a=,b=''", "", false},
        {"nightly,a=1", "[a|1]", true},
        {"=1", "", true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer text = {0};
        buffer_format(&text, "BANKWATCH_LABELS=%s", cases[i].typed);
        struct identity *identity = identity_with(buffer_text(&text));
        const struct batch_run *run = identity_run(identity);
        buffer_clear(&text);
        for (size_t j = 0; j < run->label_count; j++)
            buffer_format(&text, "[%s|%s]", run->labels[j].name, run->labels[j].value);
        assert_string_equal(buffer_text(&text), cases[i].read);
        assert_int_equal(identity_complaint(identity) != NULL, cases[i].complains);
        identity_destroy(identity);
        buffer_free(&text);
    }
}

static void labels_stop_at_the_limit(void **state)
{
    (void)state;
    struct buffer text = {0};
    buffer_append_text(&text, "BANKWATCH_LABELS=");
    for (int i = 0; i < 3 * BATCH_MAX_LABELS; i++)
        buffer_format(&text, "name%d=%d,", i, i);
    struct identity *identity = identity_with(buffer_text(&text));
    assert_int_equal(identity_run(identity)->label_count, BATCH_MAX_LABELS);
    assert_non_null(strstr(identity_complaint(identity), "\"name64\" is one label too many"));
    identity_destroy(identity);
    buffer_free(&text);
}

static void append_junk(struct buffer *text, uint64_t *seed)
{
    static const char *const pieces[] = {
        "0",      "7",  "4411", "none",  "-",        "_",    "+",       ".",    "/",
        "[",      "]",  "=",    ",",     "\"",       "~",    "\n",      "\xff", "\xe2\x82",
        "python", "-m", "-c",   "x7k2p", "torchrun", "a::b", "-worker", "é",    "4294967290",
    };
    for (uint64_t left = random_below(seed, 4); left > 0; left--) {
        const char *piece = pieces[random_below(seed, COUNT_OF(pieces))];
        uint64_t times = random_below(seed, 12) ? 1 : random_below(seed, 1200);
        while (times-- > 0)
            buffer_append_text(text, piece);
    }
}

/* Sets about one in `odds` of the space-separated variables. */
static void set_some(struct buffer *text, const char *names, uint64_t odds, uint64_t *seed)
{
    while (names && *names) {
        size_t length = strcspn(names, " ");
        if (random_below(seed, odds) == 0) {
            buffer_format(text, " %.*s=", (int)length, names);
            append_junk(text, seed);
        }
        names += length + (names[length] == ' ');
    }
}

static void random_environment(struct buffer *text, uint64_t *seed)
{
    set_some(text,
             "BANKWATCH_RUN BANKWATCH_WORKLOAD BANKWATCH_COMMIT BANKWATCH_BRANCH BANKWATCH_LABELS "
             "BANKWATCH_CLUSTER USER SLURM_JOB_ID_HET_GROUP_0 SLURM_JOB_ID_HET_GROUP_1 "
             "SLURM_PTY_PORT PBS_ARRAYID LSB_JOBFILENAME",
             3, seed);
    set_some(text,
             "RAY_CLUSTER_NAME RAY_JOB_ID LWS_LEADER_ADDRESS LWS_GROUP_SIZE BANKWATCH_LWS_NAME "
             "BANKWATCH_JOBSET_NAME BANKWATCH_VOLCANO_JOB BANKWATCH_VOLCANO_GROUP VC_A_HOSTS VC_",
             4, seed);
    for (size_t i = 0; i < scheduler_count; i++) {
        const struct scheduler *row = &schedulers[i];
        const char *const lists[] = {row->job_name, row->array_job, row->array_index, row->user,
                                     row->cluster,  row->start,     row->step,        row->rank};
        set_some(text, row->detected_by, 4, seed);
        for (size_t j = 0; j < COUNT_OF(lists); j++)
            set_some(text, lists[j], 2, seed);
    }
    for (size_t i = 0; i < launcher_count; i++) {
        const struct launcher *row = &launchers[i];
        const char *const lists[] = {row->rank, row->local_size, row->size, row->id, row->address};
        set_some(text, row->detected_by, 4, seed);
        for (size_t j = 0; j < COUNT_OF(lists); j++)
            set_some(text, lists[j], 2, seed);
    }
}

static void check_text(const char *text)
{
    if (!text)
        return;
    assert_in_range(strlen(text), 1, BATCH_MAX_TEXT_BYTES);
    for (size_t left = strlen(text); left > 0;) {
        size_t bytes = text_character_bytes(text, left);
        assert_true(bytes > 0);
        text += bytes;
        left -= bytes;
    }
}

static void any_environment_gives_a_valid_run(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 4000; round++) {
        struct buffer environment = {0}, ancestry = {0}, host = {0};
        random_environment(&environment, &seed);
        for (uint64_t words = random_below(&seed, 8); words > 0; words--) {
            append_junk(&ancestry, &seed);
            buffer_append_text(&ancestry, random_below(&seed, 4) ? " " : " < ");
        }
        buffer_append_text(&host, "n");
        append_junk(&host, &seed);
        struct scene scene = {.environment = buffer_text(&environment),
                              .ancestry = buffer_text(&ancestry),
                              .host = buffer_text(&host)};
        struct identity *identity = scene_identity(&scene), *again = scene_identity(&scene);
        const struct batch_run *run = identity_run(identity);
        assert_true(batch_id_is_valid(run->id));
        assert_string_equal(run->id, identity_run(again)->id);
        assert_non_null(run->workload);
        const char *const texts[] = {run->workload, run->job,    run->user,
                                     run->cluster,  run->commit, run->branch};
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            check_text(texts[i]);
        for (size_t i = 0; i < run->label_count; i++) {
            check_text(run->labels[i].name);
            check_text(run->labels[i].value);
        }
        check_text(identity_host(identity));
        check_text(identity_complaint(identity));
        assert_true(identity_rank(identity) >= NOT_MEASURED);
        identity_destroy(identity);
        identity_destroy(again);
        buffer_free(&environment);
        buffer_free(&ancestry);
        buffer_free(&host);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(settings_are_taken_as_given),
        cmocka_unit_test(a_commits_time_is_read_or_reported),
        cmocka_unit_test(empty_means_unset),
        cmocka_unit_test(invalid_ids_are_mended_alike_on_every_rank),
        cmocka_unit_test(shortening_keeps_texts_distinct),
        cmocka_unit_test(labels_are_read_as_people_type_them),
        cmocka_unit_test(labels_stop_at_the_limit),
        cmocka_unit_test(any_environment_gives_a_valid_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

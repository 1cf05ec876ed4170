#include "scene.h"

#include <stdlib.h>
#include <string.h>

#include "process_info.h"
#include "text.h"
#include "times.h"
#include "unit.h"

#define MAX_WORDS 128
#define FIRST_DAY_NS (INT64_C(1798192000) * SECOND_NS)

struct words {
    const char *items[MAX_WORDS + 1];
    size_t count;
};

static void add_word(struct words *words, char *word)
{
    assert_true(words->count < MAX_WORDS);
    for (char *tilde = strchr(word, '~'); tilde; tilde = strchr(tilde, '~'))
        *tilde = ' ';
    words->items[words->count++] = word;
}

struct identity *scene_identity(const struct scene *scene)
{
    struct words environment = {0}, arguments[MAX_ANCESTRY] = {0};
    struct words initial_environments[MAX_ANCESTRY] = {0};
    struct process_info info = {.environment = environment.items,
                                .host = scene->host ? scene->host : "n1",
                                .account = "ada",
                                .pid_scope = (uint64_t)scene->boot,
                                .pod_namespace = scene->pod_namespace,
                                .pod_on_host_network = scene->pod_on_host_network};
    for (int i = 0; i < MAX_ANCESTRY; i++)
        info.ancestry[i] = (struct process){
            .pid = (scene->pid ? scene->pid : 900) - i,
            .start_ticks = scene->start_ticks,
            .start_ns = FIRST_DAY_NS + scene->day * DAY_NS,
            .arguments = arguments[i].items,
            .initial_environment = initial_environments[i].items,
        };

    struct buffer variables = {0}, ancestry = {0};
    buffer_format(&variables, "PATH=/bin %s", scene->environment ? scene->environment : "");
    buffer_append_text(&ancestry, scene->ancestry ? scene->ancestry : "python train.py");
    assert_false(variables.failed || ancestry.failed);
    char *rest;
    for (char *word = strtok_r(variables.data, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        add_word(&environment, word);
    size_t place = 0;
    for (char *word = strtok_r(ancestry.data, " ", &rest); word;
         word = strtok_r(NULL, " ", &rest)) {
        bool before_command = arguments[place].count == 0;
        if (strcmp(word, "<") == 0 && place + 1 < MAX_ANCESTRY)
            place++;
        else if (before_command && text_ends_with(word, ":"))
            info.ancestry[place].pid = strtol(word, NULL, 10);
        else if (before_command && strchr(word, '='))
            add_word(&initial_environments[place], word);
        else
            add_word(&arguments[place], word);
    }
    info.ancestry_count = place + 1;
    if (initial_environments[0].count == 0)
        initial_environments[0] = environment;

    struct identity *identity = identity_from(&info);
    buffer_free(&variables);
    buffer_free(&ancestry);
    assert_non_null(identity);
    return identity;
}

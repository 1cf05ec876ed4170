#include "gate.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "command.h"

static bool watch_batch(void *context, const struct batch *batch)
{
    struct gate *gate = context;
    if (gate->is_local)
        return profile_add_batch(&gate->check.runs.head, batch);
    for (size_t i = 0; i < gate->run_count; i++)
        if (strcmp(gate->runs[i].run, batch->run.id) == 0 &&
            strcmp(gate->runs[i].workload, batch->run.workload) == 0)
            return true;
    struct profile run = {0};
    if (profile_name(&run, &batch->run) &&
        ARRAY_RESERVE(gate->runs, gate->run_capacity, gate->run_count + 1)) {
        gate->runs[gate->run_count++] = run;
        return true;
    }
    profile_free(&run);
    return false;
}

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool gate_open(struct gate *gate, const struct settings *settings, struct run_spool *run_spool,
               struct failure *failure)
{
    const char *base = settings->given[SETTING_BASE];
    gate->is_local = base && (compare_names_file(base) || is_file(base));
    run_spool->watch = watch_batch;
    run_spool->watcher = gate;
    struct stat saved, based;
    const char *save = settings->given[SETTING_SAVE];
    if (gate->is_local && save && stat(save, &saved) == 0 && stat(base, &based) == 0 &&
        saved.st_dev == based.st_dev && saved.st_ino == based.st_ino)
        buffer_format(&gate->aside, "%s.new", save);
    return (!gate->aside.failed || FAIL(failure, "out of memory")) &&
           check_open(&gate->check, settings, gate->is_local, failure);
}

/* With batches missing, a check could pass a run that should fail. */
static bool is_whole(const struct gate *gate, const struct shipping *shipping,
                     struct failure *failure)
{
    if (!gate->check.runs.head.run && gate->run_count == 0)
        return FAIL(failure, "nothing was measured");
    if (shipping->run_spool->failed || shipping->run_spool->unreadable > 0)
        return FAIL(failure, "some of the run's batches could not be read");
    return gate->is_local || (shipping->pass.left == 0 && shipping->shipper.refused == 0) ||
           FAIL(failure,
                "the run's batches have not arrived at %s; with no daemon, use --base FILE",
                http_client_server(shipping->shipper.client));
}

int gate_decide(struct gate *gate, const struct settings *settings, const struct shipping *shipping,
                struct buffer *output)
{
    struct failure failure;
    int status = STATUS_OK;
    bool in_json = settings_is_on(settings, SETTING_JSON);
    bool has_verdict = is_whole(gate, shipping, &failure);
    buffer_append_text(output, in_json ? "[" : "");
    if (has_verdict && gate->is_local)
        status = compare_locally(output, &gate->check);
    if (has_verdict && status == STATUS_OK && gate->aside.data &&
        rename(gate->aside.data, settings->given[SETTING_SAVE]) != 0)
        has_verdict = FAIL(&failure, "cannot replace the base: %s", strerror(errno));
    /* The shipping thread's client has been cancelled. */
    struct http_client *client = NULL;
    if (has_verdict && !gate->is_local) {
        client = api_connect(settings, NULL, &failure);
        has_verdict = client != NULL;
    }
    for (size_t i = 0; has_verdict && i < gate->run_count; i++) {
        int own = STATUS_OK;
        struct buffer verdict = {0};
        has_verdict = compare_on_daemon(&verdict, &own, &gate->check, client, gate->runs[i].run,
                                        gate->runs[i].workload, &failure);
        if (has_verdict)
            buffer_format(output, "%s%s", in_json && i > 0 ? "," : "", buffer_text(&verdict));
        output->failed |= verdict.failed;
        buffer_free(&verdict);
        if (status != STATUS_REGRESSION && own != STATUS_OK) /* it goes before "no verdict" */
            status = own;
    }
    http_client_destroy(client);
    buffer_append_text(output, in_json ? "]" : "");
    if (has_verdict)
        return status;
    command_say("no verdict: %s", failure.message);
    return status == STATUS_REGRESSION ? status : STATUS_ERROR;
}

void gate_close(struct gate *gate)
{
    check_close(&gate->check);
    buffer_free(&gate->aside);
    while (gate->run_count > 0)
        profile_free(&gate->runs[--gate->run_count]);
    free(gate->runs);
}

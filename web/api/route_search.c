/* One search for runs, hosts, workloads and kernels. */
#include <ctype.h>
#include <string.h>

#include "call.h"
#include "json_writer.h"
#include "query_search.h"

static void write_run(void *json, const struct search_item *run)
{
    json_open_object(json, NULL);
    json_text(json, "id", run->name);
    json_text(json, "workload", run->workload);
    json_time(json, "time", run->time_ns);
    json_text(json, "job", run->job);
    json_text(json, "user", run->user);
    json_text(json, "team", run->team);
    json_text(json, "commit", run->commit);
    json_text(json, "branch", run->branch);
    json_text(json, "matched", run->matched);
    json_close_object(json);
}

static void write_name(void *json, const struct search_item *item)
{
    json_open_object(json, NULL);
    json_text(json, "name", item->name);
    json_close_object(json);
}

static void write_kernel(void *json, const struct search_item *kernel)
{
    json_open_object(json, NULL);
    public_id_write(json, "id", kernel->kernel_id);
    json_text(json, "name", kernel->name);
    json_text(json, "short_name", kernel->short_name);
    json_text(json, "workload", kernel->workload);
    json_text(json, "gpu_model", kernel->gpu_model);
    json_time(json, "time", kernel->time_ns);
    json_close_object(json);
}

static const struct {
    const char *key;
    search_visitor *write;
} kinds[SEARCH_KIND_COUNT] = {
    [SEARCH_RUNS] = {"runs", write_run},
    [SEARCH_HOSTS] = {"hosts", write_name},
    [SEARCH_WORKLOADS] = {"workloads", write_name},
    [SEARCH_KERNELS] = {"kernels", write_kernel},
};

/* Pasted text brings space with it. */
static void append_trimmed(struct buffer *trimmed, const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    buffer_append(trimmed, text, length);
}

enum reply_status route_search(struct call *call)
{
    const struct list *list = &call->parameters.list;
    const char *given = list->filter.texts[FILTER_NAME_PART];
    struct buffer *json = call->json, text = {0};
    append_trimmed(&text, given ? given : "");
    json->failed |= text.failed;
    json_open_object(json, NULL);
    for (int kind = 0; kind < SEARCH_KIND_COUNT; kind++) {
        json_open_object(json, kinds[kind].key);
        json_open_array(json, "items");
        bool has_more = text.length > 0 &&
                        query_search(call_view(call), (enum search_kind)kind, buffer_text(&text),
                                     list->limit, kinds[kind].write, json);
        json_close_array(json);
        json_bool(json, "more", has_more);
        json_close_object(json);
    }
    json_close_object(json);
    buffer_free(&text);
    return REPLY_OK;
}

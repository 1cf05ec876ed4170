#include "launch_sample.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cubin_facts.h"
#include "log.h"

#define MATRIX_ROWS 8

static enum batch_access access_of(uint32_t kind)
{
    if (kind & (LOGGED_MATRIX | LOGGED_COPY))
        return kind & LOGGED_MATRIX ? ACCESS_MATRIX : ACCESS_COPY;
    return kind == LOGGED_READ ? ACCESS_LOAD : kind == LOGGED_WRITE ? ACCESS_STORE : ACCESS_ATOMIC;
}

/* One that cannot be a request has no lanes. The kernel may have written over the log. */
static struct bank_request request_of(const struct logged_request *logged, enum bank_form form)
{
    struct bank_request request = {access_of(logged->kind), .bytes = logged->bytes, .form = form};
    uint32_t lanes = logged->lanes, rows = logged->kind / LOGGED_PER_MATRIX * MATRIX_ROWS;
    if (request.access == ACCESS_MATRIX && rows < WARP_LANES)
        lanes &= (1U << rows) - 1;
    if (request.bytes > 16 || __builtin_popcount(request.bytes) != 1)
        return request;
    FOR_EACH_LANE (lane, lanes) {
        if (logged->addresses[lane] % request.bytes == 0 && logged->addresses[lane] < 1 << 20) {
            request.lanes |= 1U << lane;
            request.addresses[lane] = logged->addresses[lane];
            request.sources[lane] = form == FORM_PAST_CACHE ? logged->sources[lane] : 0;
        }
    }
    return request;
}

static struct batch_place locate(const struct recorded_launch *launch, const struct vendor *vendor,
                                 uint64_t pc)
{
    uint64_t offset = pc - launch->first_pc;
    struct batch_place place = {.line = NOT_MEASURED, .offset = NOT_MEASURED};
    if (offset > UINT32_MAX) /* in a function that lies before the kernel */
        return place;
    place.file =
        cubin_locate(vendor, launch->cubin, launch->kernel.symbol, (uint32_t)offset, &place.line);
    place.offset = place.file ? NOT_MEASURED : (int64_t)offset;
    return place;
}

bool launch_sample_make(const struct recorded_launch *launch, const struct vendor *vendor,
                        struct address_sample *sample)
{
    struct sampled_request *requests = calloc(launch->count + 1, sizeof *requests);
    struct batch_place *places = calloc(launch->count + 1, sizeof *places);
    double *logged_weights = calloc(LOG_COUNTERS, sizeof *logged_weights);
    struct map indexes = {0};
    struct cubin code = cubin_find_section(launch->cubin, ".text.", launch->kernel.symbol).contents;
    const struct logged_request *each, *end = launch->requests + launch->count;
    bool has_memory = requests && places && logged_weights;
    *sample = (struct address_sample){.requests = requests, .instructions = places};
    for (each = launch->requests; has_memory && each < end; each++)
        logged_weights[log_counter_of(each->pc)] += each->weight;
    for (each = launch->requests; has_memory && each < end; each++) {
        struct bank_request request =
            request_of(each, cubin_form_at(code, each->pc - launch->first_pc));
        bool is_new;
        if (!request.lanes || !each->weight)
            continue;
        size_t *index = map_add(&indexes, MAP_BYTES(each->pc), sizeof *index, &is_new);
        if (!(has_memory = index != NULL))
            break;
        if (is_new)
            places[ *index = sample->instruction_count++] = locate(launch, vendor, each->pc);
        /* The log has counted every execution, also those that it left out. */
        uint32_t counter = log_counter_of(each->pc);
        double share = each->weight / logged_weights[counter];
        requests[sample->request_count++] = (struct sampled_request){
            .request = request,
            .instruction = *index,
            .block = each->warp / 32,
            .warp = each->warp % 32,
            .barriers = each->barriers,
            .value = each->value,
            .values_differ = each->values_differ,
            .weight = share * (double)launch->executions[counter] * launch->scale,
        };
    }
    map_free(&indexes);
    free(logged_weights);
    return has_memory;
}

void launch_sample_free(struct address_sample *sample)
{
    for (size_t i = 0; i < sample->instruction_count; i++)
        free((char *)sample->instructions[i].file);
    free((void *)sample->instructions);
    free((void *)sample->requests);
}

void launch_sample_record(const char *path, const struct recorded_launch *launch)
{
    struct buffer text = {0};
    if (!*path)
        return;
    buffer_format(&text, "K %zu %s\n", launch->count, launch->kernel.symbol);
    for (size_t i = 0; i < launch->count; i++) {
        const struct logged_request *each = &launch->requests[i];
        buffer_format(&text, "W %u\nB %u\nV %u\nR %" PRIu64 " %u %u", each->warp, each->barriers,
                      each->value, each->pc - launch->first_pc, each->kind, each->bytes);
        for (int lane = 0; lane < WARP_LANES; lane++)
            buffer_format(&text, each->lanes >> lane & 1 ? " %u" : " -", each->addresses[lane]);
        buffer_append_text(&text, "\n");
    }
    log_append(path, &text);
    buffer_free(&text);
}

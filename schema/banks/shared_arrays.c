#include "shared_arrays.h"

#include <stdlib.h>
#include <string.h>

struct reach {
    uint32_t start, end, narrowest, widest; /* `end` is 0 for an instruction with no request */
    bool has_matrices;
    const struct batch_place *store; /* the source line of one that writes to it, or NULL */
    const char *name;
};

static void widen(struct reach *reach, const struct reach *more)
{
    if (reach->end == 0)
        *reach = *more;
    reach->start = more->start < reach->start ? more->start : reach->start;
    reach->end = more->end > reach->end ? more->end : reach->end;
    reach->narrowest = more->narrowest < reach->narrowest ? more->narrowest : reach->narrowest;
    reach->widest = more->widest > reach->widest ? more->widest : reach->widest;
    reach->has_matrices |= more->has_matrices;
    reach->store = reach->store ? reach->store : more->store;
    reach->name = reach->name == more->name ? reach->name : NULL;
}

static int compare_starts(const void *left, const void *right)
{
    const struct reach *a = left, *b = right;
    return a->start != b->start ? ORDER_OF(a->start, b->start) : ORDER_OF(a->end, b->end);
}

static bool overlaps(const struct reach *first, const struct reach *next)
{
    return next->start < first->end;
}

/* An unrolled loop gives each part of an array instructions of its own. */
static bool is_filled_by_one_line(const struct reach *first, const struct reach *next)
{
    return !first->name && !next->name && first->store && next->store &&
           first->store->line == next->store->line &&
           strcmp(first->store->file, next->store->file) == 0;
}

static size_t join(struct reach *reaches, size_t count,
                   bool (*is_one)(const struct reach *, const struct reach *))
{
    size_t joined = 0;
    for (const struct reach *each = reaches; each < reaches + count; each++) {
        if (each->end > 0 && joined > 0 && is_one(&reaches[joined - 1], each))
            widen(&reaches[joined - 1], each);
        else if (each->end > 0)
            reaches[joined++] = *each;
    }
    return joined;
}

static void widen_to_symbol(struct reach *reach, const struct address_sample *sample)
{
    for (const struct named_array *each = sample->arrays;
         each < sample->arrays + sample->array_count; each++) {
        if (reach->start >= each->start && reach->start < reach->end &&
            reach->end - each->start <= each->bytes) {
            reach->start = each->start;
            reach->end = each->start + each->bytes;
            reach->name = each->name;
        }
    }
}

struct shared_array *shared_arrays_find(const struct address_sample *sample, size_t *count)
{
    struct reach *reaches = calloc(sample->instruction_count + 1, sizeof *reaches);
    if (!reaches)
        return NULL;
    for (size_t i = 0; i < sample->request_count; i++) {
        const struct bank_request *request = &sample->requests[i].request;
        const struct batch_place *place = &sample->instructions[sample->requests[i].instruction];
        bool writes = request->access == ACCESS_STORE || request->access == ACCESS_COPY;
        FOR_EACH_LANE (lane, request->lanes)
            widen(&reaches[sample->requests[i].instruction],
                  &(struct reach){request->addresses[lane],
                                  request->addresses[lane] + request->bytes, request->bytes,
                                  request->bytes, request->access == ACCESS_MATRIX,
                                  writes && place->file ? place : NULL, NULL});
    }
    for (size_t i = 0; i < sample->instruction_count; i++)
        widen_to_symbol(&reaches[i], sample);
    qsort(reaches, sample->instruction_count, sizeof *reaches, compare_starts);
    *count =
        join(reaches, join(reaches, sample->instruction_count, overlaps), is_filled_by_one_line);
    struct shared_array *arrays = calloc(*count + 1, sizeof *arrays);
    for (size_t i = 0; arrays && i < *count; i++) {
        const struct reach *reach = &reaches[i];
        uint32_t start = reach->start - reach->start % reach->widest;
        /* The end of its last row may have gone unused. */
        uint32_t room_end = i + 1 < *count ? reach[1].start - reach[1].start % reach[1].widest
                                           : sample->end_address;
        uint32_t end = reach->end + (start - reach->end) % (BANK_COUNT * BANK_BYTES);
        arrays[i] =
            (struct shared_array){start,
                                  (end <= room_end && !reach->name ? end : reach->end) - start,
                                  reach->narrowest,
                                  reach->widest,
                                  reach->has_matrices,
                                  reach->name};
    }
    free(reaches);
    return arrays;
}

size_t shared_array_of(const struct shared_array *arrays, size_t count,
                       const struct bank_request *request)
{
    uint32_t address = request->addresses[__builtin_ctz(request->lanes)];
    size_t low = 0;
    for (size_t high = count - 1; low < high;) {
        size_t middle = (low + high) / 2;
        if (address < arrays[middle].start + arrays[middle].bytes)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

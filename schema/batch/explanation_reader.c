#include "explanation_reader.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static struct batch_place read_place(struct reading *reading, const cJSON *json)
{
    struct batch_place place = {.file = field_text(reading, json, "file")};
    place.line = field_count(reading, json, "line");
    place.offset = field_count(reading, json, "offset");
    return place;
}

static void read_addresses(struct reading *reading, const cJSON *json, const char *name,
                           int64_t addresses[WARP_LANES])
{
    const cJSON *array = field_array(reading, json, name, WARP_LANES);
    for (int lane = 0; lane < WARP_LANES; lane++) {
        const cJSON *item = cJSON_GetArrayItem(array, lane);
        addresses[lane] = field_as_count(reading, cJSON_IsNull(item) ? NULL : item, name);
        if (!item || addresses[lane] > UINT32_MAX)
            field_refuse(reading, BATCH_READ_MALFORMED, name, "must be 32 addresses or nulls");
    }
}

static double read_degree(struct reading *reading, const cJSON *json, const char *name)
{
    double degree = field_number(reading, json, name, WARP_LANES);
    field_require(reading, name, !isnan(degree));
    return degree;
}

static void read_fix(struct reading *reading, const cJSON *json, struct batch_fix *fix)
{
    for (const struct fix_field *field = fix_fields; field < fix_fields + fix_field_count;
         field++) {
        if (!(field->kinds >> fix->kind & 1))
            continue;
        int64_t number = field_count(reading, json, field->name);
        char cause[64];
        snprintf(cause, sizeof cause, "must be from %d to %" PRId64, field->least > 0, field->most);
        if (number < field->least || number > field->most)
            field_refuse(reading, BATCH_READ_MALFORMED, field->name, cause);
        *(int64_t *)((char *)fix + field->offset) = number;
    }
    if (__builtin_popcountll((uint64_t)fix->access_bytes) != 1)
        field_refuse(reading, BATCH_READ_MALFORMED, "access_bytes", "must be 1, 2, 4, 8 or 16");
    fix->degree_before = read_degree(reading, json, "degree_before");
    fix->degree = read_degree(reading, json, "degree");
    fix->array_name = field_text(reading, json, "array_name");
    fix->place = read_place(reading, json);
    fix->access =
        field_choice(reading, json, "access", batch_access_names, ACCESS_COUNT, ACCESS_OTHER);
    read_addresses(reading, json, "addresses_before", fix->addresses_before);
    read_addresses(reading, json, "addresses", fix->addresses);
}

struct batch_explanation *explanation_read(struct reading *reading, const cJSON *kernel,
                                           size_t kernel_index)
{
    const cJSON *fixes = field_array(reading, kernel, "fixes", BATCH_MAX_FIXES);
    const cJSON *races = field_array(reading, kernel, "races", BATCH_MAX_RACES), *item;
    if (!fixes && !races)
        return NULL;
    struct batch_explanation *explanation = calloc(1, sizeof *explanation);
    if (!explanation) {
        field_refuse(reading, BATCH_READ_NO_MEMORY, "fixes", "does not fit in memory");
        return NULL;
    }
    char name[40];
    size_t index = 0;
    snprintf(name, sizeof name, "kernels[%zu].fixes", kernel_index);
    cJSON_ArrayForEach(item, fixes)
    {
        const cJSON *json = field_enter_item(reading, item, name, index++);
        struct batch_fix *fix = &explanation->fixes[explanation->fix_count];
        fix->kind =
            field_choice(reading, json, "kind", batch_fix_names, FIX_KIND_COUNT, FIX_KIND_COUNT);
        if (fix->kind == FIX_KIND_COUNT) /* a later release's */
            continue;
        read_fix(reading, json, fix);
        explanation->fix_count++;
    }
    snprintf(name, sizeof name, "kernels[%zu].races", kernel_index);
    cJSON_ArrayForEach(item, races)
    {
        const cJSON *json = field_enter_item(reading, item, name, explanation->race_count);
        explanation->races[explanation->race_count++] = (struct batch_race){
            read_place(reading, json), cJSON_IsTrue(field_find(reading, json, "certain"))};
    }
    return explanation;
}

#include "explanation.h"

#include <string.h>

#include "json_writer.h"

#define MOST_BYTES (1 << 24)
#define ALL_KINDS ((1U << FIX_KIND_COUNT) - 1)
#define LAYOUTS (1U << FIX_PAD | 1U << FIX_SWIZZLE)
#define AT(member) offsetof(struct batch_fix, member)

const char *const batch_fix_names[FIX_KIND_COUNT] = {"pad", "swizzle", "contended", "data", "none"};

const struct fix_field fix_fields[] = {
    {"row_bytes", AT(layout.row_bytes), 1, MOST_BYTES, 1U << FIX_PAD},
    {"pad_bytes", AT(layout.pad_bytes), 1, MOST_BYTES, 1U << FIX_PAD},
    {"bits", AT(layout.bits), 1, 7, 1U << FIX_SWIZZLE},
    {"base", AT(layout.base), 0, 7, 1U << FIX_SWIZZLE},
    {"shift", AT(layout.shift), 1, 24, 1U << FIX_SWIZZLE},
    {"added_bytes", AT(added_bytes), 0, MOST_BYTES, LAYOUTS},
    {"blocks_before", AT(blocks_before), NOT_MEASURED, 1024, LAYOUTS},
    {"blocks", AT(blocks), NOT_MEASURED, 1024, LAYOUTS},
    {"array_start", AT(array_start), 0, MOST_BYTES, ALL_KINDS},
    {"array_bytes", AT(array_bytes), 1, MOST_BYTES, ALL_KINDS},
    {"element_bytes", AT(element_bytes), 1, 16, ALL_KINDS},
    {"access_form", AT(access_form), NOT_MEASURED, 255, ALL_KINDS},
    {"access_bytes", AT(access_bytes), 1, 16, ALL_KINDS},
};
const size_t fix_field_count = COUNT_OF(fix_fields);

bool batch_place_is_same(const struct batch_place *a, const struct batch_place *b)
{
    return a->line == b->line && a->offset == b->offset &&
           strcmp(a->file ? a->file : "", b->file ? b->file : "") == 0;
}

static void write_place(struct buffer *json, const struct batch_place *place)
{
    json_text(json, "file", place->file);
    json_count(json, "line", place->line);
    json_count(json, "offset", place->offset);
}

static void write_addresses(struct buffer *json, const char *key, const int64_t *addresses)
{
    json_open_array(json, key);
    for (int lane = 0; lane < WARP_LANES; lane++)
        json_count(json, NULL, addresses[lane]);
    json_close_array(json);
}

void explanation_write_fix(struct buffer *json, const struct batch_fix *fix)
{
    json_text(json, "kind", batch_fix_names[fix->kind]);
    json_text(json, "array_name", fix->array_name);
    for (const struct fix_field *field = fix_fields; field < fix_fields + fix_field_count; field++)
        if (field->kinds >> fix->kind & 1)
            json_count(json, field->name, *(const int64_t *)((const char *)fix + field->offset));
    json_number(json, "degree_before", fix->degree_before);
    json_number(json, "degree", fix->degree);
    write_place(json, &fix->place);
    json_text(json, "access", batch_access_names[fix->access]);
    write_addresses(json, "addresses_before", fix->addresses_before);
    write_addresses(json, "addresses", fix->addresses);
}

void explanation_write_race(struct buffer *json, const struct batch_race *race)
{
    write_place(json, &race->place);
    json_bool(json, "certain", race->is_certain);
}

void explanation_write(struct buffer *json, const struct batch_explanation *explanation)
{
    json_open_array(json, "fixes");
    for (size_t i = 0; i < explanation->fix_count; i++) {
        json_open_object(json, NULL);
        explanation_write_fix(json, &explanation->fixes[i]);
        json_close_object(json);
    }
    json_close_array(json);
    json_open_array(json, "races");
    for (size_t i = 0; i < explanation->race_count; i++) {
        json_open_object(json, NULL);
        explanation_write_race(json, &explanation->races[i]);
        json_close_object(json);
    }
    json_close_array(json);
}

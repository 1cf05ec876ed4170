#include "explanation_text.h"

#include <inttypes.h>
#include <string.h>

#include "bank_model.h"
#include "json_writer.h"

static const char *const obstacles[FIX_KIND_COUNT] = {
    [FIX_CONTENDED] = "No layout helps, as its atomics meet in one cell and take turns. Reduce "
                      "within the warp and let one thread add the result, or give each warp or "
                      "lane a copy of the array.",
    [FIX_DATA] = "No layout helps, as its indices depend on the data. Sort or group the data "
                 "first, or keep a copy of the array for each bank: table[index][lane].",
    [FIX_NONE] = "No padding or swizzle suits all of its accesses. Change which thread handles "
                 "which element, or make the accesses equally wide.",
};

static void append_place(struct buffer *text, const struct batch_place *place)
{
    if (place->file && place->line != NOT_MEASURED)
        buffer_format(text, " at %s:%" PRId64, basename(place->file), place->line);
    else if (place->offset != NOT_MEASURED)
        buffer_format(text, " at offset 0x%" PRIx64, place->offset);
}

static void append_outcome(struct buffer *text, const struct batch_fix *fix)
{
    buffer_format(text, ": the kernel's degree goes from %.2f to %.2f, for %" PRId64 " bytes more",
                  fix->degree_before, fix->degree, fix->added_bytes);
    if (fix->blocks == NOT_MEASURED || fix->blocks_before == NOT_MEASURED)
        buffer_append_text(text, ".");
    else if (fix->blocks < fix->blocks_before)
        buffer_format(text,
                      ". A multiprocessor then holds %" PRId64 " blocks instead of %" PRId64 ".",
                      fix->blocks, fix->blocks_before);
    else
        buffer_append_text(text, " and the same occupancy.");
}

/* Its code and its CuTe are for an index that counts elements. */
static void describe(const struct batch_fix *fix, struct buffer *text, struct buffer *code,
                     struct buffer *cute)
{
    const struct batch_layout *layout = &fix->layout;
    int64_t size = fix->element_bytes, base = layout->base - __builtin_ctzll((uint64_t)size);
    if (fix->kind == FIX_PAD) {
        int64_t row = layout->row_bytes / size, pad = layout->pad_bytes / size;
        buffer_format(text, "Pad each row of %" PRId64 " bytes by %" PRId64, layout->row_bytes,
                      layout->pad_bytes);
        buffer_format(code, "array[i + i / %" PRId64, row);
        if (pad > 1)
            buffer_format(code, " * %" PRId64, pad);
        buffer_format(code, "], or array[rows][%" PRId64 " + %" PRId64 "]", row, pad);
    } else if (fix->kind == FIX_SWIZZLE && base >= 0) {
        buffer_append_text(text, "Swizzle it");
        buffer_format(code, "array[i ^ (i >> %" PRId64 " & %d)]", layout->shift,
                      ((1 << layout->bits) - 1) << base);
        buffer_format(cute, "Swizzle<%" PRId64 ",%" PRId64 ",%" PRId64 ">", layout->bits, base,
                      layout->shift);
    } else {
        buffer_append_text(text, obstacles[fix->kind] ? obstacles[fix->kind] : "Swizzle it.");
        return;
    }
    append_outcome(text, fix);
}

static void write_request(struct buffer *json, const char *key, const struct batch_fix *fix,
                          const int64_t addresses[WARP_LANES])
{
    struct bank_request request = {fix->access, .bytes = (uint32_t)fix->access_bytes,
                                   .form = fix->access_form > 0 && fix->access_form < FORM_COUNT
                                               ? (enum bank_form)fix->access_form
                                               : FORM_PLAIN};
    for (int lane = 0; lane < WARP_LANES; lane++) {
        request.lanes |= (uint32_t)(addresses[lane] != NOT_MEASURED) << lane;
        request.addresses[lane] = addresses[lane] == NOT_MEASURED ? 0 : (uint32_t)addresses[lane];
    }
    json_open_object(json, key);
    json_count(json, "wavefronts", bank_cost_of(&request).wavefronts);
    json_open_array(json, "conflicting_lanes");
    FOR_EACH_LANE (lane, bank_conflicting_lanes(&request))
        json_count(json, NULL, lane);
    json_close_array(json);
    json_close_object(json);
}

static void write_text(struct buffer *json, const char *key, struct buffer *text)
{
    json_text(json, key, text->data);
    json->failed |= text->failed;
    buffer_free(text);
}

static void write_fixes(struct buffer *json, const char *key,
                        const struct batch_explanation *explanation, bool are_layouts)
{
    json_open_array(json, key);
    for (size_t i = 0; i < explanation->fix_count; i++) {
        const struct batch_fix *fix = &explanation->fixes[i];
        struct buffer array = {0}, text = {0}, code = {0}, cute = {0};
        if ((fix->kind <= FIX_SWIZZLE) != are_layouts)
            continue;
        buffer_format(&array, "The array %s%sof %" PRId64 " bytes that is used",
                      fix->array_name ? fix->array_name : "", fix->array_name ? " " : "",
                      fix->array_bytes);
        append_place(&array, &fix->place);
        describe(fix, &text, &code, &cute);
        json_open_object(json, NULL);
        explanation_write_fix(json, fix);
        write_text(json, "array", &array);
        write_text(json, "text", &text);
        write_text(json, "code", &code);
        write_text(json, "cute", &cute);
        write_request(json, "before", fix, fix->addresses_before);
        write_request(json, "after", fix, fix->addresses);
        json_close_object(json);
    }
    json_close_array(json);
}

void explanation_text_write(struct buffer *json, const struct batch_explanation *explanation)
{
    write_fixes(json, "fixes", explanation, true);
    write_fixes(json, "obstacles", explanation, false);
    json_open_array(json, "races");
    for (size_t i = 0; i < explanation->race_count; i++) {
        const struct batch_race *race = &explanation->races[i];
        struct buffer text = {0};
        buffer_append_text(&text, "A lost update");
        append_place(&text, &race->place);
        buffer_format(&text,
                      "%s: threads read one cell and then store to it, so only one of their "
                      "results is kept. That is a race and no conflict. Use an atomic such as "
                      "atomicAdd, or reduce within the warp and let one thread store.",
                      race->is_certain ? "" : ", unless it sets a flag or is done under a lock");
        json_open_object(json, NULL);
        explanation_write_race(json, race);
        write_text(json, "text", &text);
        json_close_object(json);
    }
    json_close_array(json);
}

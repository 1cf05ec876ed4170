#include "fix_report.h"

#include <string.h>

#include "api.h"
#include "bank_model.h"
#include "short_names.h"
#include "table.h"

#define MOST_DRAWN 5 /* arrays */
#define NAME_COLUMNS 80

static bool has_lane(const cJSON *lanes, int lane)
{
    const cJSON *each;
    cJSON_ArrayForEach(each, lanes)
    {
        if (each->valueint == lane)
            return true;
    }
    return false;
}

static void draw_lane(struct buffer *text, const cJSON *fix, bool is_after, int lane)
{
    const cJSON *address =
        cJSON_GetArrayItem(api_member(fix, is_after ? "addresses" : "addresses_before"), lane);
    const cJSON *request = api_member(fix, is_after ? "after" : "before");
    char banks[BANK_COUNT];
    memset(banks, '.', sizeof banks);
    for (int byte = 0; cJSON_IsNumber(address) && byte < api_number(fix, "access_bytes"); byte++)
        banks[((int64_t)address->valuedouble + byte) / BANK_BYTES % BANK_COUNT] =
            has_lane(api_member(request, "conflicting_lanes"), lane) ? 'X' : 'o';
    buffer_format(text, "   %.*s", BANK_COUNT, banks);
}

static void draw_request(struct buffer *text, const cJSON *fix)
{
    bool has_after = api_text(fix, "code", NULL);
    buffer_format(text,
                  "\n\n  Its worst request (%s) across the 32 banks. Lanes marked X take turns.\n"
                  "  LANE   WAVEFRONTS NOW: %.0f",
                  api_text(fix, "access", ""), api_number(api_member(fix, "before"), "wavefronts"));
    if (has_after)
        buffer_format(text, "%*sAFTER THE %s: %.0f",
                      api_number(api_member(fix, "before"), "wavefronts") < 10 ? 18 : 17, "",
                      api_text(fix, "cute", NULL) ? "SWIZZLE" : "PADDING",
                      api_number(api_member(fix, "after"), "wavefronts"));
    for (int lane = 0; lane < WARP_LANES; lane++) {
        if (!cJSON_IsNumber(cJSON_GetArrayItem(api_member(fix, "addresses"), lane)))
            continue;
        buffer_format(text, "\n  %4d", lane);
        draw_lane(text, fix, false, lane);
        if (has_after)
            draw_lane(text, fix, true, lane);
    }
    buffer_append_text(text, "\n");
}

static void append_fix(struct buffer *text, const cJSON *fix)
{
    table_append_wrapped(text, api_text(fix, "text", ""));
    if (api_text(fix, "code", NULL))
        buffer_format(text, "\n      %s   /* %.0f-byte elements */", api_text(fix, "code", ""),
                      api_number(fix, "element_bytes"));
    if (api_text(fix, "cute", NULL))
        buffer_format(text, "\n      in CuTe: %s", api_text(fix, "cute", ""));
}

/* An array's fixes follow each other. The best of them is drawn. */
static void append_arrays(struct buffer *text, const cJSON *fixes, int *drawn)
{
    for (const cJSON *fix = fixes ? fixes->child : NULL; fix;) {
        const cJSON *best = fix;
        double start = api_number(fix, "array_start");
        table_append_wrapped(text, api_text(fix, "array", ""));
        buffer_append_text(text, ":");
        for (; fix && api_number(fix, "array_start") == start; fix = fix->next) {
            append_fix(text, fix);
            best = api_number(fix, "degree") < api_number(best, "degree") ? fix : best;
        }
        if ((*drawn)++ < MOST_DRAWN)
            draw_request(text, best);
    }
}

static void append_name(struct buffer *text, const cJSON *shape)
{
    const char *name = api_text(shape, "name", "");
    struct buffer *short_name = short_names_of_kernels(&name, 1, NAME_COLUMNS);
    text->failed |= !short_name;
    if (!short_name)
        return;
    buffer_format(text, "\n%s", buffer_text(short_name));
    short_names_free(short_name, 1);
}

void fix_report_append(struct buffer *text, const cJSON *shapes)
{
    const cJSON *shape, *race;
    int drawn = 0;
    cJSON_ArrayForEach(shape, shapes)
    {
        const cJSON *fixes = api_member(shape, "fixes"), *races = api_member(shape, "races");
        const cJSON *obstacles = api_member(shape, "obstacles");
        if (cJSON_IsTrue(api_member(shape, "vendor")) ||
            cJSON_GetArraySize(fixes) + cJSON_GetArraySize(obstacles) + cJSON_GetArraySize(races) ==
                0)
            continue;
        append_name(text, shape);
        cJSON_ArrayForEach(race, races) table_append_wrapped(text, api_text(race, "text", ""));
        append_arrays(text, fixes, &drawn);
        append_arrays(text, obstacles, &drawn);
        buffer_append_text(text, "\n");
    }
}

#include "cells.h"

#include <math.h>
#include <string.h>

#include "closed_kernels.h"
#include "json_values.h"

#define FULL_HASH_DIGITS 40
#define SHORT_HASH_DIGITS 10

void cell_text(struct buffer *cell, const cJSON *row, const char *name)
{
    buffer_append_text(cell, api_text(row, name, ""));
}

void cell_commit(struct buffer *cell, const cJSON *row, const char *name)
{
    const char *commit = api_text(row, name, "");
    size_t digits = strspn(commit, "0123456789abcdef");
    if (digits >= FULL_HASH_DIGITS)
        buffer_format(cell, "%.*s%s", SHORT_HASH_DIGITS, commit, commit + digits);
    else
        buffer_append_text(cell, commit);
}

void cell_time(struct buffer *cell, const cJSON *row, const char *name)
{
    const char *time = api_text(row, name, "");
    if (*time)
        buffer_format(cell, "%.*sZ", (int)strcspn(time, ".Z"), time);
}

void cell_count(struct buffer *cell, const cJSON *row, const char *name)
{
    double count = api_number(row, name);
    if (!isnan(count))
        buffer_format(cell, "%.0f", count);
}

void cell_degree(struct buffer *cell, const cJSON *row, const char *name)
{
    double degree = api_number(row, name);
    if (isnan(degree))
        degree = api_number(row, "all_degree");
    if (!isnan(degree))
        buffer_format(cell, "%.2f", degree);
}

void cell_all_degree(struct buffer *cell, const cJSON *row, const char *name)
{
    double degree = api_number(row, name);
    if (degree > 1.05 * api_number(row, "degree"))
        buffer_format(cell, "%.2f", degree);
}

void cell_dimensions(struct buffer *cell, const cJSON *row, const char *name)
{
    const cJSON *sizes = api_member(row, name);
    int count = cJSON_GetArraySize(sizes);
    while (count > 1 && cJSON_GetNumberValue(cJSON_GetArrayItem(sizes, count - 1)) == 1)
        count--;
    for (int i = 0; i < count; i++)
        buffer_format(cell, "%s%.0f", i > 0 ? "x" : "",
                      cJSON_GetNumberValue(cJSON_GetArrayItem(sizes, i)));
}

void cell_vendor(struct buffer *cell, const cJSON *row, const char *name)
{
    if (kernel_is_closed(api_text(row, name, "")))
        buffer_append_text(cell, "closed");
}

static void append_seconds(struct buffer *cell, double seconds, double (*to_whole)(double))
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"h", 3600}, {"s", 1}, {"ms", 1e-3}, {"us", 1e-6}, {"ns", 1e-9}};
    if (isnan(seconds))
        return;
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) && seconds < units[unit].seconds)
        unit++;
    double value = seconds / units[unit].seconds;
    int decimals = value >= 100 || value == 0 ? 0 : value >= 10 ? 1 : 2;
    /* The factor keeps a rounding error of the division from adding one to the last digit. */
    double steps = to_whole(value * pow(10, decimals) * (1 - 1e-11));
    buffer_format(cell, "%.*f %s", decimals, steps / pow(10, decimals), units[unit].name);
}

void cell_append_seconds(struct buffer *cell, double seconds)
{
    append_seconds(cell, seconds, ceil);
}

void cell_seconds(struct buffer *cell, const cJSON *row, const char *name)
{
    append_seconds(cell, api_number(row, name), round);
}

void cell_per_launch(struct buffer *cell, const cJSON *row, const char *name)
{
    double launches = api_number(row, "timed_launches");
    if (launches > 0)
        append_seconds(cell, api_number(row, name) / launches / 1e9, round);
}

void cell_share(struct buffer *cell, const cJSON *row, const char *name)
{
    double share = api_number(row, name);
    if (!isnan(share))
        buffer_format(cell, "%.1f%%", share * 100);
}

void cell_share_at_least(struct buffer *cell, const cJSON *row, const char *name)
{
    double share = api_number(row, name);
    if (!isnan(share))
        buffer_format(cell, "%.0f%%", floor(share * 100 * (1 + 1e-11)));
}

void cell_seconds_at_most(struct buffer *cell, const cJSON *row, const char *name)
{
    cell_append_seconds(cell, api_number(row, name));
}

void cell_share_at_most(struct buffer *cell, const cJSON *row, const char *name)
{
    verdict_append_at_most(cell, api_number(row, name));
}

void cell_signed_share(struct buffer *cell, const cJSON *row, const char *name)
{
    double share = api_number(row, name);
    if (!isnan(share))
        buffer_format(cell, "%+.1f%%", round(share * 1000) / 10 + 0.0); /* never -0.0 */
}

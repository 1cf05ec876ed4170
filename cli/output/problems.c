#include "problems.h"

#include <string.h>

#include "text.h"

void problems_append(struct buffer *text, const cJSON *problems)
{
    const cJSON *problem;
    cJSON_ArrayForEach(problem, problems)
    {
        buffer_append_text(text, "problem (");
        text_append_printable(text, api_text(problem, "code", ""));
        if (api_number(problem, "count") > 1)
            buffer_format(text, ", %.0f times", api_number(problem, "count"));
        buffer_append_text(text, "): ");
        text_append_printable(text, api_text(problem, "message", "no details"));
        buffer_append_text(text, "\n");
    }
}

bool problems_lack_traffic(const cJSON *problems)
{
    const cJSON *problem;
    cJSON_ArrayForEach(problem, problems)
    {
        if (strcmp(api_text(problem, "code", ""), "other_traffic") == 0)
            return true;
    }
    return false;
}

#include "environment.h"

#include <string.h>

#include "field.h"
#include "text.h"

static const char *lookup_one(const char *const *environment, const char *name, size_t length)
{
    for (; *environment; environment++) {
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=') {
            const char *value = *environment + length + 1;
            return value[strspn(value, BLANKS)] ? value : NULL;
        }
    }
    return NULL;
}

const char *environment_text(const char *const *environment, const char *names)
{
    while (names && *names) {
        size_t length = strcspn(names, " ");
        const char *value = lookup_one(environment, names, length);
        if (value)
            return value;
        names += length + (names[length] == ' ');
    }
    return NULL;
}

int64_t environment_count(const char *const *environment, const char *names)
{
    const char *value = environment_text(environment, names);
    int64_t count;
    return value && text_parse_count(value, &count) ? count : NOT_MEASURED;
}

bool environment_equals(const char *const *environment, const char *names, const char *wanted)
{
    const char *value = environment_text(environment, names);
    return value && strcmp(value, wanted) == 0;
}

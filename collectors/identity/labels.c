#include "labels.h"

#include <stdlib.h>
#include <string.h>

#define VARIABLE "BANKWATCH_LABELS"

static bool is_quote(char character)
{
    return character == '"' || character == '\'';
}

/* Where the pair that starts at `text` ends: a comma inside a quoted value is part of it. */
static char *end_of_pair(char *text)
{
    char *at = text + strcspn(text, "=,");
    if (*at == '=') {
        at += 1 + strspn(at + 1, BLANKS);
        char *closing = is_quote(*at) ? strchr(at + 1, *at) : NULL;
        if (closing)
            at = closing;
    }
    return at + strcspn(at, ",");
}

/* Removes blanks and quotes around `text` and makes it a valid field. It can only get shorter. */
static char *clean_in_place(char *text, char complaint[FIELD_BYTES])
{
    char field[FIELD_BYTES];
    if (!field_copy(field, text))
        field_complain(complaint, VARIABLE, text, "is too long and was shortened");
    size_t length = strlen(field);
    size_t quotes = length >= 2 && is_quote(field[0]) && field[length - 1] == field[0];
    length -= 2 * quotes;
    memcpy(text, field + quotes, length);
    text[length] = '\0';
    return text;
}

static void add_pair(struct labels *labels, char *pair, char complaint[FIELD_BYTES])
{
    pair += strspn(pair, BLANKS);
    if (!*pair)
        return;
    char *equals = strchr(pair, '=');
    if (!equals || equals == pair) {
        field_complain(complaint, VARIABLE, pair, "is not name=value and was left out");
        return;
    }
    *equals = '\0';
    const char *name = clean_in_place(pair, complaint);
    const char *value = clean_in_place(equals + 1, complaint);
    if (!*name || !*value)
        return;
    size_t place = 0;
    while (place < labels->count && strcmp(labels->items[place].name, name) != 0)
        place++;
    if (place == BATCH_MAX_LABELS) {
        field_complain(complaint, VARIABLE, name, "is one label too many and was left out");
        return;
    }
    labels->items[place] = (struct batch_label){name, value};
    labels->count += place == labels->count;
}

bool labels_parse(struct labels *labels, const char *text, char complaint[FIELD_BYTES])
{
    labels->text = strdup(text);
    if (!labels->text)
        return false;
    for (char *pair = labels->text; pair;) {
        char *end = end_of_pair(pair);
        char *next = *end ? end + 1 : NULL;
        *end = '\0';
        add_pair(labels, pair, complaint);
        pair = next;
    }
    return true;
}

void labels_free(struct labels *labels)
{
    free(labels->text);
    *labels = (struct labels){0};
}

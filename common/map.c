#include "map.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* One allocation: this, the value, and then the key's bytes and text. */
struct map_entry {
    struct map_key key; /* first, as the tree takes an entry for its key */
    struct map_entry *older, *newer;
    max_align_t value[];
};

static struct map_entry *entry_of(const void *value)
{
    return (struct map_entry *)((const char *)value - offsetof(struct map_entry, value));
}

static int compare_keys(const void *left_key, const void *right_key)
{
    const struct map_key *left = left_key, *right = right_key;
    if (left->length != right->length)
        return left->length < right->length ? -1 : 1;
    int order = left->length > 0 ? memcmp(left->bytes, right->bytes, left->length) : 0;
    return order ? order : strcmp(left->text, right->text);
}

void *map_find(const struct map *map, struct map_key key)
{
    key.text = key.text ? key.text : "";
    struct map_entry **node = tfind(&key, &map->root, compare_keys);
    return node ? (*node)->value : NULL;
}

void *map_add(struct map *map, struct map_key key, size_t value_bytes, bool *is_new)
{
    void *found = map_find(map, key);
    if (is_new)
        *is_new = !found;
    if (found)
        return found;

    const char *text = key.text ? key.text : "";
    size_t text_bytes = strlen(text) + 1;
    struct map_entry *entry = calloc(1, sizeof *entry + value_bytes + key.length + text_bytes);
    if (!entry)
        return NULL;
    char *bytes = (char *)entry->value + value_bytes;
    if (key.length > 0)
        memcpy(bytes, key.bytes, key.length);
    entry->key = (struct map_key){bytes, key.length, memcpy(bytes + key.length, text, text_bytes)};
    if (!tsearch(entry, &map->root, compare_keys)) {
        free(entry);
        return NULL;
    }
    entry->older = map->newest;
    *(map->newest ? &map->newest->newer : &map->oldest) = entry;
    map->newest = entry;
    map->count++;
    return entry->value;
}

struct map_key map_key_of(const void *value)
{
    return entry_of(value)->key;
}

void *map_next(const struct map *map, const void *value)
{
    struct map_entry *next = value ? entry_of(value)->newer : map->oldest;
    return next ? next->value : NULL;
}

void map_remove(struct map *map, void *value)
{
    struct map_entry *entry = entry_of(value);
    tdelete(entry, &map->root, compare_keys);
    *(entry->older ? &entry->older->newer : &map->oldest) = entry->newer;
    *(entry->newer ? &entry->newer->older : &map->newest) = entry->older;
    map->count--;
    free(entry);
}

void map_free(struct map *map)
{
    tdestroy(map->root, free);
    *map = (struct map){0};
}

/* Values found by their keys: the one lookup table of the project.
 *
 * It is the C library's balanced tree (tsearch), so no choice of keys makes it slow, and a failed
 * allocation is only a return value. A map is for one thread at a time, unless all only read. */
#ifndef BANKWATCH_MAP_H
#define BANKWATCH_MAP_H

#include <stdbool.h>
#include <stddef.h>

/* Some bytes and a text, such as a kernel's grid and its symbol. Either may be left out. */
struct map_key {
    const void *bytes; /* compared as they are, so a struct must have no padding */
    size_t length;
    const char *text;
};

#define MAP_TEXT(key_text) ((struct map_key){.text = (key_text)})
#define MAP_BYTES(object) ((struct map_key){.bytes = &(object), .length = sizeof(object)})

/* Zero-initialised is empty. Owns the values, which never move, and copies of the keys. */
struct map {
    size_t count;
    void *root;
    struct map_entry *oldest, *newest;
};

/* NULL if the key is not there. */
void *map_find(const struct map *map, struct map_key key);

/* Finds the key's value, or else adds one of `value_bytes` zeros. `is_new` may be NULL. Returns
 * NULL without memory. */
void *map_add(struct map *map, struct map_key key, size_t value_bytes, bool *is_new);

/* The map's copy of a value's key, whose `text` is never NULL. */
struct map_key map_key_of(const void *value);

/* The values in the order in which they were added: the one after `value`, or for NULL the first.
 * NULL after the last. */
void *map_next(const struct map *map, const void *value);

#define MAP_FOR_EACH(value, map)                                                                   \
    for ((value) = map_next(map, NULL); (value); (value) = map_next(map, value))

void map_remove(struct map *map, void *value);

/* Leaves the map empty. Whatever the values point to stays the caller's to free. */
void map_free(struct map *map);

#endif

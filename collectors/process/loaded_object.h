/* Reads and rewrites the tables of a shared library that is loaded in this process.
 *
 * The driver loads Bankwatch late, when the job has long linked itself to NVIDIA's libraries. So
 * the few calls that Bankwatch must hear of are redirected by rewriting pointers. No code is ever
 * rewritten. */
#ifndef BANKWATCH_LOADED_OBJECT_H
#define BANKWATCH_LOADED_OBJECT_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Everything points into the library, and is valid for as long as that stays loaded. */
struct loaded_object {
    const char *path;
    uintptr_t base;
    const ElfW(Phdr) * segments;
    size_t segment_count;
    const ElfW(Dyn) * dynamic;
    ElfW(Sym) * symbols;
    size_t symbol_count; /* 0 if it has no DT_HASH table to tell it */
    const char *names;
    const char *soname; /* "" if it has none */
};

/* For a handle from dlopen. */
bool loaded_object_open(struct loaded_object *object, void *handle);

/* Calls `visit` for each loaded object that `is_wanted`, which then stays loaded for good. */
void loaded_object_each(bool (*is_wanted)(const struct loaded_object *),
                        void (*visit)(const struct loaded_object *));

/* Whether it is linked to the library of that name. */
bool loaded_object_needs(const struct loaded_object *object, const char *soname);

/* Whether `address` lies in one of its segments that has all of those PF_ flags. */
bool loaded_object_holds(const struct loaded_object *object, uintptr_t address, unsigned flags);

/* Replaces one word in it, also on a page that is read-only. */
bool loaded_object_write(const struct loaded_object *object, uintptr_t *place, uintptr_t value);

/* Makes its own calls of the function `name`, which it imports, go to `replacement`. */
bool loaded_object_redirect_import(const struct loaded_object *object, const char *name,
                                   uintptr_t replacement);

/* Makes whoever looks up its function `name` from now on get `replacement`. */
bool loaded_object_redirect_export(const struct loaded_object *object, const char *name,
                                   uintptr_t replacement);

#endif

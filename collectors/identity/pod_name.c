#include "pod_name.h"

#include <string.h>

/* Kubernetes makes random endings and hashes from these characters. There is no vowel among them,
 * so ordinary words are not mistaken for one. */
#define GENERATED_CHARACTERS "bcdfghjklmnpqrstvwxz2456789"
#define GENERATED_BYTES 5
#define TEMPLATE_HASH_MAX_BYTES 10
#define POD_NAME_MAX_BYTES 63
#define POD_ROLES "master worker workers launcher chief leader node"
#define INDEX_MAX_DIGITS 5

/* Removes the last dash and the word after it, if that word has only `characters` and a length in
 * this range. Never leaves the name empty. */
static bool cut_last_word(char *name, const char *characters, size_t min_bytes, size_t max_bytes)
{
    char *dash = strrchr(name, '-');
    if (!dash || dash == name)
        return false;
    size_t length = strlen(dash + 1);
    if (length < min_bytes || length > max_bytes || strspn(dash + 1, characters) != length)
        return false;
    *dash = '\0';
    return true;
}

bool pod_name_cut_random_ending(char name[FIELD_BYTES])
{
    return cut_last_word(name, GENERATED_CHARACTERS, GENERATED_BYTES, GENERATED_BYTES);
}

void pod_name_cut_to_owner(char name[FIELD_BYTES], bool indexed)
{
    name[strcspn(name, ".")] = '\0';
    bool generated = pod_name_cut_random_ending(name);
    /* Kubernetes shortens a long name to make room for the ending, and so drops the dash. */
    char *ending = name + POD_NAME_MAX_BYTES - GENERATED_BYTES;
    if (!generated && strlen(name) == POD_NAME_MAX_BYTES &&
        strspn(ending, GENERATED_CHARACTERS) == GENERATED_BYTES) {
        *ending = '\0';
        return;
    }
    if ((generated && !indexed) || !cut_last_word(name, DIGITS, 1, INDEX_MAX_DIGITS))
        return;
    /* A JobSet numbers its jobs as well as their pods. */
    if (indexed)
        cut_last_word(name, DIGITS, 1, 2);
    char *dash = strrchr(name, '-');
    if (dash && field_is_one_of(dash + 1, strlen(dash + 1), POD_ROLES))
        *dash = '\0';
}

void pod_name_cut_hashes(char name[FIELD_BYTES])
{
    while (cut_last_word(name, GENERATED_CHARACTERS, GENERATED_BYTES, TEMPLATE_HASH_MAX_BYTES))
        continue;
}

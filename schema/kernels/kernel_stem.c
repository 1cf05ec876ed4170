#include "kernel_stem.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "hash.h"
#include "text.h"

#define DIGITS "0123456789"
#define LEAST_HEX_LETTERS 4 /* of a hash that happens to have no digit */
#define LEAST_HEX_DIGITS 2
#define LEAST_HASH_LENGTH 16
#define MAX_COUNTER_DIGITS 5

/* What is left out goes with the underscores and dots before it, as a first name may have no
 * counter at all. So those wait here until something is added. */
struct stemming {
    uint64_t hash;
    int64_t number;
    bool has_gap;
};

static void add_letter(struct stemming *stemming, char letter)
{
    if (letter == '_' || letter == '.') {
        stemming->has_gap = true;
        return;
    }
    if (stemming->has_gap && isalpha((unsigned char)letter))
        stemming->hash = hash_bytes(stemming->hash, "_", 1);
    stemming->hash = hash_bytes(stemming->hash, &letter, 1);
    stemming->has_gap = false;
}

/* In hexadecimal, or long and in any alphabet with digits here and there. */
static bool is_hash(const char *word, size_t length)
{
    size_t digits = 0, hex = 0, numbers = 0;
    for (size_t i = 0; i < length; i++) {
        bool is_digit = isdigit((unsigned char)word[i]);
        digits += is_digit;
        hex += isxdigit((unsigned char)word[i]) != 0;
        numbers += is_digit && (i == 0 || !isdigit((unsigned char)word[i - 1]));
    }
    if (hex == length)
        return length > MAX_COUNTER_DIGITS ||
               (digits < length && length >= (digits ? LEAST_HEX_DIGITS : LEAST_HEX_LETTERS));
    return length >= LEAST_HASH_LENGTH && numbers >= 2;
}

static void add_word(struct stemming *stemming, const char *word, size_t length)
{
    if (is_hash(word, length))
        return;
    for (size_t at = 0; at < length;) {
        size_t digits = strspn(word + at, DIGITS);
        bool ends_tile = at > 1 && word[at - 1] == 'x' && isdigit((unsigned char)word[at - 2]);
        if (digits > 0 && digits <= MAX_COUNTER_DIGITS) /* but 128x64 counts nothing */
            stemming->number = ends_tile ? -1 : strtol(word + at, NULL, 10);
        if (digits == 0)
            add_letter(stemming, word[at]);
        at += digits > 0 ? digits : 1;
    }
}

/* nvcc numbers a function's device lambdas in a template's last argument, as in "&f, 2u>". */
static bool is_argument(const char *name, const char *word, size_t length, bool has_lambda_tag)
{
    return word > name && strchr("<( -)", word[-1]) && isdigit((unsigned char)*word) &&
           !(has_lambda_tag && word[length - 1] == 'u' && word[length] == '>');
}

struct kernel_stem kernel_stem_of(const char *name)
{
    struct stemming stemming = {HASH_START, -1, false};
    bool has_lambda_tag = strstr(name, "__nv_dl_") || strstr(name, "__nv_hdl_");
    for (const char *at = name; *at;) {
        size_t length = 0;
        while (isalnum((unsigned char)at[length]))
            length++;
        if (text_starts_with(at, "[abi:")) {
            at += strcspn(at, "]");
        } else if (length == 0 || is_argument(name, at, length, has_lambda_tag)) {
            for (const char *end = at + (length ? length : 1); at < end; at++)
                add_letter(&stemming, *at);
        } else {
            add_word(&stemming, at, length);
            at += length;
        }
    }
    return (struct kernel_stem){(int64_t)(hash_mix(stemming.hash) >> 1 | 1), stemming.number};
}

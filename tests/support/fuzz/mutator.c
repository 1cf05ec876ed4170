/* Damages a target's samples at random. The arguments, both optional, are ROUNDS and SEED. */
#include <string.h>

#include "buffer.h"
#include "fuzz.h"
#include "unit.h"

static uint64_t rounds = 30000, first_seed = 1;

static const char *pick(const char *const *texts, uint64_t *seed)
{
    size_t count = 1;
    while (texts[count])
        count++;
    return texts[random_below(seed, count)];
}

/* Replaces a short stretch with nothing, a byte, a word, or a stretch of a sample. */
static void mutate(struct buffer *text, uint64_t *seed)
{
    size_t start = random_below(seed, text->length + 1);
    size_t end = start + random_below(seed, 1 + random_below(seed, 12));
    const char *sample = pick(fuzz_samples, seed);
    const char *stretch = sample + random_below(seed, strlen(sample));
    struct buffer changed = {0};
    buffer_append(&changed, buffer_text(text), start);
    switch (random_below(seed, 5)) {
    case 0:
        break;
    case 1:
        buffer_append(&changed, &(unsigned char){(unsigned char)random_below(seed, 256)}, 1);
        break;
    case 2:
        buffer_append(&changed, stretch, strnlen(stretch, random_below(seed, 64)));
        break;
    default:
        buffer_append_text(&changed, pick(fuzz_words, seed));
    }
    if (end < text->length)
        buffer_append(&changed, text->data + end, text->length - end);
    buffer_free(text);
    *text = changed;
}

static void the_samples_are_accepted(void **state)
{
    (void)state;
    for (const char *const *sample = fuzz_samples; *sample; sample++)
        assert_true(fuzz_one(*sample, strlen(*sample)));
}

static void damaged_samples_break_no_property(void **state)
{
    (void)state;
    uint64_t seed = first_seed, accepted = 0;
    for (uint64_t round = 0; round < rounds; round++) {
        struct buffer text = {0};
        buffer_append_text(&text, pick(fuzz_samples, &seed));
        for (uint64_t left = 1 + random_below(&seed, 3); left > 0; left--)
            mutate(&text, &seed);
        /* With no terminator, so that the sanitizer sees any look past the end. */
        char *exact = malloc(text.length ? text.length : 1);
        REQUIRE(exact);
        memcpy(exact, buffer_text(&text), text.length);
        accepted += fuzz_one(exact, text.length);
        free(exact);
        buffer_free(&text);
    }
    assert_in_range(accepted, rounds / 50, rounds - rounds / 50);
}

int main(int argument_count, char **arguments)
{
    if (argument_count > 1)
        rounds = strtoull(arguments[1], NULL, 10);
    if (argument_count > 2)
        first_seed = strtoull(arguments[2], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_samples_are_accepted),
        cmocka_unit_test(damaged_samples_break_no_property),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

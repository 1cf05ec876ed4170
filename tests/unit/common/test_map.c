#include <stdio.h>

#include "map.h"
#include "unit.h"

#define KEYS 300

/* Keys that differ only in their bytes, only in their texts, or in having none. */
static struct map_key key_for(int number, int *bytes, char text[8])
{
    *bytes = number / 10;
    snprintf(text, 8, "k%d", number % 10);
    return (struct map_key){bytes, *bytes ? sizeof *bytes : 0, number % 10 ? text : NULL};
}

static void it_acts_as_an_array_would(void **state)
{
    (void)state;
    struct map map = {0};
    int added_at[KEYS] = {0}, bytes;
    char text[8];
    uint64_t seed = 1;
    size_t count = 0;
    for (int step = 1; step < 20000; step++) {
        int number = (int)random_below(&seed, KEYS);
        struct map_key key = key_for(number, &bytes, text);
        int *value = map_find(&map, key);
        assert_int_equal(value ? *value : 0, added_at[number]);
        if (value && random_below(&seed, 2)) {
            map_remove(&map, value);
            added_at[number] = 0;
            count--;
            continue;
        }
        bool is_new;
        int *added = map_add(&map, key, sizeof *added, &is_new);
        assert_true(is_new ? !value && *added == 0 : added == value);
        assert_string_equal(map_key_of(added).text, key.text ? key.text : "");
        if (is_new)
            *added = added_at[number] = step;
        count += is_new;
        assert_int_equal(map.count, count);
    }

    int previous = 0, *value;
    MAP_FOR_EACH (value, &map) {
        assert_true(*value > previous);
        previous = *value;
        count--;
    }
    assert_int_equal(count, 0);
    map_free(&map);
    assert_null(map_next(&map, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_acts_as_an_array_would)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
